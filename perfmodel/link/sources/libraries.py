"""Which library a repository is, so that one library's calls never go to another's code.

Many libraries define an ``sgemm`` or a ``softmax``, and only one of them ran.
"""

from __future__ import annotations

import re
from collections.abc import Collection

from cochange import History

# Files that only this library has, from the top of its repository.
_LANDMARKS = {
    "zendnn": ("inc/zendnn.h", "zendnnl/CMakeLists.txt"),
    "onednn": ("include/oneapi/dnnl/dnnl.h", "include/dnnl.h", "include/mkldnn.h"),
    "pytorch": ("aten/src/ATen/native/native_functions.yaml",),
    "numpy": ("numpy/__init__.py",),
}
_REPOSITORY_NAMES = {
    "zendnn": "zendnn",
    "onednn": "onednn|dnnl|mkl-?dnn",
    "pytorch": "(?:py)?torch",
    "numpy": "numpy",
    "mkl": "(?:one)?mkl",
}
_CLOSED = ("mkl",)  # its sources are not published, so a repository is not it unless it says so
_NAMESPACES = {"aten": "pytorch", "prim": "pytorch", "torch": "pytorch", "np": "numpy"}
_ATEN_CODE = re.compile(rb"\bnamespace\s+at\b|\bTORCH_LIBRARY(?:_IMPL)?\(\s*aten\b")


def library_of_call(operator: str, logged: str) -> str:
    """The library that defines an operator, or "" if that is unknown.

    A namespace outranks the log: ``zentorch::mm`` in ZenDNN's log is not ZenDNN's function.
    """
    namespace = re.split(r"::|\.", operator)[0]
    if namespace in _NAMESPACES or (namespace in _LANDMARKS and namespace != operator):
        return _NAMESPACES.get(namespace, namespace)
    if "::" in operator:
        return ""
    return logged if logged in _REPOSITORY_NAMES else ""


def libraries_of(history: History, paths: Collection[str]) -> dict[str, str]:
    """The library that each repository is, by the prefix of its paths; "" if it is none of them."""
    return {
        source.prefix: _library(source.name, source.prefix, paths)
        for source in history.provenance.sources
    }


def _library(name: str, prefix: str, paths: Collection[str]) -> str:
    for library, landmarks in _LANDMARKS.items():
        if any(prefix + landmark in paths for landmark in landmarks):
            return library
    for library, pattern in _REPOSITORY_NAMES.items():
        if re.fullmatch(rf"(?:{pattern})(?:[-_]v?\d.*)?", name, re.IGNORECASE):
            return library
    return ""


def is_aten_code(path: str, content: bytes) -> bool:
    """Whether a file is part of ATen, or replaces some of its operators."""
    return "aten" in path.lower().split("/") or bool(_ATEN_CODE.search(content))


def may_hold(library: str, *, repository: str, in_aten_code: bool) -> bool:
    """Whether a library's code can be in a file of a repository that is the library ``repository``.

    A repository that is not recognised may be a fork or a part of the library. But PyTorch's and
    NumPy's operators have such common names that this needs evidence.
    """
    if not library or library == repository:
        return True
    if repository or library in (*_CLOSED, "numpy"):
        return False
    return in_aten_code if library == "pytorch" else True
