"""The functions in C and C++ source, found by its braces.

Outside functions, the text before each ``{`` is a *heading*, which says what the brace opens: a
namespace or class, a function, or something else. Inside a function only the braces are counted.
Each branch of an ``#if`` starts from the same open braces, since the branches often open one each.

lizard, which reads the other languages, is several times slower, and loses its way in such files.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

_MAX_HEADING = 4000

_NOT_CODE = re.compile(
    r'R"(\w{0,16})\(.*?\)\1"'
    r'|"(?:\\.|[^"\\\n])*"'
    r"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'"
    r"|//[^\n]*"
    r"|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)
_DIRECTIVE = re.compile(r"#[ \t]*(\w*)(?:[^\n\\]|\\.)*", re.DOTALL)
_OUTSIDE_FUNCTIONS = re.compile(r"[{};#]")
_INSIDE_FUNCTIONS = re.compile(r"[{}#]")

_NAMESPACE = re.compile(r"\b(?:namespace\b\s*([\w:]*)|extern)\s*$")
_CLASS = re.compile(r"\b(?:class|struct|union)\s+([\w:\s]*?)\s*(?:\bfinal\s*)?(?:(?<!:):(?!:).*)?$")
_OPERATOR = re.compile(r"\boperator\s*(?:\(\)|[^\w\s(]+)")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_ARGUMENTS = re.compile(r"\([^()]*\)")
_NAME_IN_A_MACRO = re.compile(r"\b[A-Z][A-Z0-9_]+\(\s*(\w+)\s*\)\s*(?=\()")  # MACRO(name)(…)
_CALL = re.compile(r"(?<![\w:~])([\w:~]+) ?@")  # @ stands for a list of arguments
_INITIALISERS = re.compile(r"@[\w ]*:(?!:)")
_NOT_A_NAME = re.compile(r"noexcept|throw|decltype|requires|alignas|__\w+__|__declspec")


class _Brace(NamedTuple):
    opens: Literal["scope", "function", "value"]
    name: str = ""
    line: int = 0


def brace_functions(text: str) -> Iterator[tuple[str, range]]:
    """Each function's name, with its namespaces and classes, and its lines."""
    text = _NOT_CODE.sub(lambda found: " " + "\n" * found[0].count("\n"), text)
    stack: list[_Brace] = []
    at_each_if: list[list[_Brace]] = []
    position = heading_start = 0
    line = 1
    while True:
        is_in_scope = not stack or stack[-1].opens == "scope"
        mark = (_OUTSIDE_FUNCTIONS if is_in_scope else _INSIDE_FUNCTIONS).search(text, position)
        if mark is None:
            return
        end = mark.end()
        directive = _DIRECTIVE.match(text, mark.start())
        if directive:
            end = directive.end()
            stack = _after_directive(directive[1], stack, at_each_if)
        line += text.count("\n", position, end)
        position = end

        if mark[0] == "{" and is_in_scope:
            heading = text[max(heading_start, end - _MAX_HEADING) : mark.start()]
            stack.append(_opened_by(heading, line))
        elif mark[0] == "{":
            stack.append(_Brace("value"))
        elif mark[0] == "}" and stack:
            closed = stack.pop()
            if closed.opens == "function":
                scopes = [brace.name for brace in stack if brace.name]
                yield "::".join([*scopes, closed.name]), range(closed.line, line + 1)
            elif closed.opens == "value":
                continue  # the heading goes on, as after a default argument
        if not directive and (not stack or stack[-1].opens == "scope"):
            heading_start = end


def _after_directive(
    word: str, stack: list[_Brace], at_each_if: list[list[_Brace]]
) -> list[_Brace]:
    if word.startswith("if"):
        at_each_if.append(list(stack))
    elif word.startswith("el") and at_each_if:
        return list(at_each_if[-1])
    elif word == "endif" and at_each_if:
        at_each_if.pop()
    return stack


def _opened_by(heading: str, line: int) -> _Brace:
    """What the brace on this line opens."""
    heading = _DIRECTIVE.sub(lambda found: "\n" * found[0].count("\n"), heading)
    plain = " ".join(heading.split())
    if namespace := _NAMESPACE.search(plain):
        return _Brace("scope", namespace[1] or "")
    plain = _NAME_IN_A_MACRO.sub(r"\1", _OPERATOR.sub("operator", plain))
    plain = _collapsed(_collapsed(plain, _ARGUMENTS, "@"), _TEMPLATE_ARGUMENTS, "")
    if "(" in plain or "=" in plain or re.search(r"\benum\b[^@]*$", plain):
        return _Brace("value")
    if type_name := _CLASS.search(plain.rpartition("@")[2]):
        return _Brace("scope", "".join(type_name[1].split()[-1:]))

    if initialisers := _INITIALISERS.search(plain):
        if plain[-1] not in "@}.":
            return _Brace("value")  # member{value}
        plain = plain[: initialisers.start() + 1]
    names = [name for name in _CALL.findall(plain) if not _NOT_A_NAME.fullmatch(name)]
    names = [name for name in names if not name.isupper()] or names  # the others are macros
    if not names:
        return _Brace("value")
    name = names[-1].lstrip(":")
    last_word = name.rpartition(":")[2]
    written = re.search(rf"(?<!\w){re.escape(last_word)}\b", heading)
    lines_above = heading.count("\n", written.start()) if written else 0
    return _Brace("function", name, line - lines_above)


def _collapsed(text: str, innermost: re.Pattern[str], replacement: str) -> str:
    """The text with each pair of brackets replaced, from the inside out."""
    count = 1
    while count:
        text, count = innermost.subn(replacement, text)
    return text
