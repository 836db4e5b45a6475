"""The functions in C and C++ source, found by its braces.

Outside functions, the text before each ``{`` is a *heading*, which says what the brace opens: a
namespace or class, a function, or something else. Inside a function only the braces are counted.
Each branch of an ``#if`` starts from the same open braces, since the branches often open one each.

lizard, which reads the other languages, is several times slower, and loses its way in such files.
"""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from cochange.code.spans import Found, Span

_MAX_HEADING = 4000

_NOT_CODE = re.compile(
    r'R"(\w{0,16})\(.*?\)\1"'
    r'|"(?:\\.|[^"\\\n])*"'
    r"|'(?:\\.[^'\n]{0,8}|[^'\\\n])'"
    r"|//[^\n]*"
    r"|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)
_BRANCH = re.compile(r"\b(?:(?:el)?if(?:n?def)?|for|while|case|catch)\b|&&|\|\||\?")
_FILLED_LINE = re.compile(r"\S[^\n]*")
_DIRECTIVE = re.compile(r"#[ \t]*(\w*)(?:[^\n\\]|\\.)*", re.DOTALL)
_OUTSIDE_FUNCTIONS = re.compile(r"[{};#]")
_INSIDE_FUNCTIONS = re.compile(r"[{}#]")

_NAMESPACE = re.compile(r"\b(?:namespace\b\s*([\w:]*)|extern\s*\"?)\s*$")
_CLASS = re.compile(r"\b(?:class|struct|union)\s+([\w:\s]*?)\s*(?:\bfinal\s*)?(?:(?<!:):(?!:).*)?$")
_OPERATOR = re.compile(r"\boperator\s*(?:\(\)|[^\w\s(]+)")
_TEMPLATE_ARGUMENTS = re.compile(r"<[^<>]*>")
_ARGUMENTS = re.compile(r"\([^()]*\)")
_NAME_IN_A_MACRO = re.compile(r"\b[A-Z][A-Z0-9_]+\(\s*(\w+)\s*\)\s*(?=\()")  # MACRO(name)(…)
_CALL = re.compile(r"(?<![\w:~])([\w:~]+) ?@")  # @ stands for a list of arguments
_INITIALISERS = re.compile(r"@[\w ]*:(?!:)")
_OLD_STYLE = re.compile(r"\b(\w+)\s*\([\w\s,]+\)(?=\s*\w)")  # f(a, b) int a, b; {
_STATEMENT = re.compile(r"\breturn\b|\)\s*;")
_AFTER_A_VALUE = re.compile(r"\s*[;,(){]|[ \t]*[\w*]")
_MACRO_ARGUMENT = r'(?:[\w:]+|"[^"\n]*")'
_DEFINING_MACRO = re.compile(  # TEST(suite, name)
    rf"\s*([A-Z][A-Z0-9_]+)\s*\(\s*(?!void\b)({_MACRO_ARGUMENT}(?:\s*,\s*{_MACRO_ARGUMENT})*)\s*\)"
)
_NOT_A_NAME = re.compile(r"noexcept|throw|decltype|requires|alignas|__\w+__|__declspec")


class _Brace(NamedTuple):
    opens: Literal["scope", "function", "value"]
    name: str = ""
    line: int = 0
    body: int = 0  # where it is in the text; 0 inside a function or a value


def only_code(text: str) -> str:
    """The text without its comments, and with one quote for each literal. Line numbers stay."""
    return _NOT_CODE.sub(
        lambda found: (" " if found[0][0] == "/" else '"') + "\n" * found[0].count("\n"), text
    )


def measured(name: str, lines: range, body: str) -> Span:
    """A function, given its `only_code` from brace to brace."""
    heading_lines = len(lines) - body.count("\n") - 1
    code_lines = heading_lines + len(_FILLED_LINE.findall(body))
    return Span(name, lines, code_lines, 1 + len(_BRANCH.findall(body)))


def brace_functions(text: str) -> Found:
    """The functions, named with their namespaces and classes; and whether the braces match."""
    written, text = text.split("\n"), only_code(text)
    functions: dict[tuple[str, int], Span] = {}  # several branches of an #if may close one
    is_whole = True
    stack: list[_Brace] = []
    at_each_if: list[list[_Brace]] = []
    position = heading_start = 0
    line = 1
    while True:
        is_in_scope = not stack or stack[-1].opens == "scope"
        mark = (_OUTSIDE_FUNCTIONS if is_in_scope else _INSIDE_FUNCTIONS).search(text, position)
        if mark is None:
            return list(functions.values()), is_whole and not stack
        end = mark.end()
        directive = _DIRECTIVE.match(text, mark.start())
        if directive:
            end = directive.end()
            stack = _after_directive(directive[1], stack, at_each_if)
        line += text.count("\n", position, end)
        position = end

        if mark[0] == "{" and is_in_scope:
            heading = text[max(heading_start, end - _MAX_HEADING) : mark.start()]
            if not heading.strip():
                heading = _old_style_heading(text[max(0, end - _MAX_HEADING) : mark.start()])
            stack.append(_opened_by(heading, line)._replace(body=mark.start()))
        elif mark[0] == "{":
            stack.append(_Brace("value"))
        elif mark[0] == "}" and not stack:
            is_whole = False
        elif mark[0] == "}":
            closed = stack.pop()
            if closed.opens == "function":
                scopes = [brace.name for brace in stack if brace.name]
                own_name = _with_arguments(closed.name, written[closed.line - 1 : closed.line + 2])
                name, lines = "::".join([*scopes, own_name]), range(closed.line, line + 1)
                functions[name, closed.body] = measured(name, lines, text[closed.body : end])
            elif closed.opens == "value":
                if not _is_missed_function(text, closed.body, end):
                    continue  # the heading goes on, as after a default argument
                is_whole = False
        if not directive and (not stack or stack[-1].opens == "scope"):
            heading_start = end


def _with_arguments(name: str, first_lines: list[str]) -> str:
    """A macro defines many functions, which only its arguments tell apart."""
    macro = _DEFINING_MACRO.match("\n".join(first_lines))
    if not macro or macro[1] != name:
        return name
    return f"{name}({', '.join(re.findall(_MACRO_ARGUMENT, macro[2]))})"


def _old_style_heading(before: str) -> str:
    """The heading of a function that declares its parameters after their list, without those."""
    before = before.rpartition("}")[2]
    for found in list(_OLD_STYLE.finditer(before))[-1:]:
        return found[0] + "\n" * before.count("\n", found.end())
    return ""


def _is_missed_function(text: str, body: int, end: int) -> bool:
    """Whether braces outside any function hold statements, and are no lambda's or struct's."""
    return bool(body and _STATEMENT.search(text, body, end) and not _AFTER_A_VALUE.match(text, end))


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
    if last_word == "operator" and (operator := _OPERATOR.search(heading)):
        name += operator[0].removeprefix("operator").strip()
    return _Brace("function", name, line - lines_above)


def _collapsed(text: str, innermost: re.Pattern[str], replacement: str) -> str:
    """The text with each pair of brackets replaced, from the inside out."""
    count = 1
    while count:
        text, count = innermost.subn(replacement, text)
    return text
