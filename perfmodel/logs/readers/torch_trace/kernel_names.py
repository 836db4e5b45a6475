"""A GPU kernel's name, from its C++ signature."""

import functools
import re
import zlib

_MARK = re.compile(r"->|[<>(){}]| ")
_MAX_CHARACTERS = 160


def _without_return_type_and_parameters(signature: str) -> str:
    """Those stand outside all brackets: before the last space, and from the first ``(`` on."""
    start = depth = 0
    for mark in _MARK.finditer(signature):
        token = mark[0]
        if token == "(" and depth == 0:
            return signature[start : mark.start()]
        if token == " " and depth == 0:
            start = mark.end()
        elif token in ("<", "(", "{"):
            depth += 1
        elif token in (">", ")", "}"):
            depth -= 1
    return signature.removeprefix("void ")


@functools.lru_cache(maxsize=4096)
def kernel_name(signature: str) -> str:
    """The function with its template arguments, which tell one tile size from another.

    A long one is cut short, and ends in a checksum of the whole.
    """
    if " (" in signature and "<" not in signature and "::" not in signature:
        return signature.partition(" (")[0]  # no C++, as in "Memcpy HtoD (Pageable -> Device)"
    name = signature.replace("(anonymous namespace)::", "")
    name = _without_return_type_and_parameters(name).strip() or signature
    if len(name) > _MAX_CHARACTERS:
        checksum = zlib.crc32(name.encode(errors="replace"))
        return f"{name[:_MAX_CHARACTERS]}…{checksum:08x}"
    return name
