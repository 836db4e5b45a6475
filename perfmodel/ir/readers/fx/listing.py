"""The listing that ``print(graph)`` gives, rewritten as the code that says the same."""

from __future__ import annotations

import re

NODE = r"%(\w+) : [^=\n]*\[(?:#|num_)users=\d+\] = "
_NODE = re.compile(
    NODE + r"(\w+)\[target=([^\]]*)\](?:\(args = \((.*)\), kwargs = \{(.*)\}\)|\(default=.*\))?"
)
_KEYWORD = re.compile(r"(^|, )(\w+): ")
_WORD = re.compile(
    r"(?<![%\w.'\"])(?!(?:True|False|None|Ellipsis|inf|nan)\b)[A-Za-z_][\w>-]*(?=,|$)"
)
_FIRST_ARGUMENT = re.compile(r"(\w+),? ?(.*)")


def _attribute(path: str) -> str:
    """A path's parts can be numbers."""
    code = "self"
    for part in path.split("."):
        code = f"{code}.{part}" if part.isidentifier() else f"getattr({code}, {part!r})"
    return code


def _call(kind: str, target: str, args: str, keywords: str) -> str:
    # Strings are printed without their quotes.
    args = _WORD.sub(r"'\g<0>'", args).replace("%", "").rstrip(",")
    keywords = _KEYWORD.sub(r"\1\2=", _WORD.sub(r"'\g<0>'", keywords)).replace("%", "")
    first = _FIRST_ARGUMENT.fullmatch(args)
    if first and target == "operator.getitem":
        return f"{first[1]}[{first[2]}]"
    if first and kind == "call_method":
        target, args = f"{first[1]}.{target}", first[2]
    elif kind == "call_module":
        target = _attribute(target)
    return f"{target.removeprefix('builtins.')}({', '.join(filter(None, [args, keywords]))})"


def as_code(line: str) -> str:
    """A node as an assignment, and an input as a declaration. Other lines stay as they are."""
    found = _NODE.fullmatch(line)
    if not found:
        return line
    name, kind, target, args, keywords = found.groups()
    if kind == "placeholder":
        return f"{name}: ''"
    if kind == "get_attr":
        return f"{name} = {_attribute(target)}"
    return f"{name} = {_call(kind, target, args or '', keywords or '')}"
