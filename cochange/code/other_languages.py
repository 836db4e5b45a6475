"""The functions that lizard finds, each named with the types and functions around it.

lizard itself names a method's class in only a few languages.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import redirect_stderr
from typing import TYPE_CHECKING, NamedTuple

from cochange.code.spans import Found, Span

if TYPE_CHECKING:
    from lizard import FunctionInfo
    from lizard_languages.code_reader import CodeReader

_JOINED_BY_COLONS = (".cs", ".groovy", ".java", ".m", ".mm", ".php", ".rs")
_BY_INDENT = (".gd", ".py", ".rb")
_OBJECTIVE_C = (".m", ".mm")
_WITH_PREPROCESSOR = (*_OBJECTIVE_C, ".cs", ".swift")
_WITH_ENUM_BODIES = (".groovy", ".java", ".kt")
_NO_BRANCHES = {".rs": {"?", "where"}}  # nor are they in a file's complexity

_LATER_BRANCHES = re.compile(r"(?ms)^[ \t]*#[ \t]*el(?:(?!^[ \t]*#[ \t]*if).)*?^[ \t]*#[ \t]*endif")
_RECEIVER = re.compile(r"\((?:\w+[ *]+(?=\w)|[ *]*)(\w+)")  # Go's (s *Server)
_ANONYMOUS = re.compile(r"(?:anonymous__\d+)?")  # lizard's numbers change with every edit
_INDENTED_TYPE = re.compile(r"([ \t]*)(?:cdef\s+)?(?:class|module)\s+(\w+(?:::\w+)*)")
_IMPLEMENTATION = re.compile(r"(?ms)^@implementation\s+(\w+).*?^@end")

# These match a heading: the tokens before a brace, with a space between them.
_MAX_HEADING = 200  # tokens
_TYPE_ARGUMENTS = re.compile(r" < [^<>]*>")
_TYPE = re.compile(
    r"(?<![.:] )\b(?:actor|class|contract|enum|extension|interface|library|mixin|mod|namespace"
    r"|object|protocol|record|struct|trait) (?!(?:class|extends|implements|struct)\b)(\w+)"
)
_IMPL = re.compile(r"\bimpl (?:.*?(\w+) for )?(?:[^\w']|mut |dyn |'\w+ |\w+ :: )*(\w+)")
_ASSIGNED = re.compile(r"(\w+) [=:](?: class\b.*| (?:\w+ )?(?:struct|enum|union))?$")
_CONSTANT = re.compile(r"(?:^|, )(?:@ \w+ )*(\w+)(?: \((?:[^()]|\([^()]*\))*\))?$")


class _Scope(NamedTuple):
    name: str
    lines: range


class _Token(NamedTuple):
    text: str
    line: int


def lizard_knows(ending: str) -> bool:
    """Whether lizard reads the files with this ending."""
    import lizard

    return lizard.get_reader_for(f"file{ending}") is not None


def lizard_functions(ending: str, text: str) -> Found:
    """The functions of a text in a language that lizard knows."""
    functions, tokens, is_whole = _run_lizard(ending, text)
    if not is_whole and ending in _WITH_PREPROCESSOR:  # each branch of an #if may open a brace
        text = _LATER_BRANCHES.sub(lambda found: "\n" * found[0].count("\n"), text)
        functions, tokens, is_whole = _run_lizard(ending, text)

    separator = "::" if ending in _JOINED_BY_COLONS else "."
    scopes = sorted(_types(ending, text, tokens), key=_outer_first, reverse=True)
    around: list[_Scope] = []  # each with its whole name
    spans = []
    for function in sorted(functions, key=lambda found: (found.start_line, -found.end_line)):
        lines = range(function.start_line, function.end_line + 1)
        while scopes and scopes[-1].lines.start <= lines.start:
            scope = scopes.pop()
            if scope.lines.stop >= lines.stop:
                _enter(scope, around, separator)
        _enter(_Scope(_own_name(function, ending), lines), around, separator)
        spans.append(Span(around[-1].name, lines, function.nloc, function.cyclomatic_complexity))
    return spans, is_whole


def _outer_first(scope: _Scope) -> tuple[int, int]:
    return scope.lines.start, -scope.lines.stop


def _enter(scope: _Scope, around: list[_Scope], separator: str) -> None:
    """Leave the scopes that end before this one does, and add it under its whole name."""
    while around and around[-1].lines.stop < scope.lines.stop:
        around.pop()
    prefix = around[-1].name + separator if around else ""
    around.append(scope._replace(name=prefix + scope.name))


def _own_name(function: FunctionInfo, ending: str) -> str:
    """A function's name without the scopes that lizard has added, and with Go's receiver."""
    name = function.name.strip()
    if _ANONYMOUS.fullmatch(name):
        return "(anonymous)"
    if ending == ".go" and (receiver := _RECEIVER.match(function.long_name)):
        return f"{receiver[1]}.{name}"
    if ending == ".py":
        return name.rpartition(".")[2]
    if ending in (".cs", ".dart", ".groovy", ".java", ".php"):
        return name.rpartition("::")[2]
    return name


def _run_lizard(ending: str, text: str) -> tuple[list[FunctionInfo], list[_Token], bool]:
    """lizard's functions and tokens, and whether it reached the end with no function open."""
    import lizard

    seen: list[_Token] = []
    ended_in = []

    def watch(tokens: Iterator[str], reader: CodeReader) -> Iterator[str]:
        reader.conditions = set(reader.conditions) - _NO_BRANCHES.get(ending, set())
        for token in tokens:
            seen.append(_Token(token, reader.context.current_line))
            yield token
        ended_in.append(reader.context)

    analyzer = lizard.FileAnalyzer([*lizard.get_extensions([]), watch])
    try:
        with redirect_stderr(io.StringIO()):  # where it reports code that nests too deeply
            found = analyzer.analyze_source_code(f"file{ending}", text).function_list
    except (IndexError, AttributeError, KeyError, TypeError, ValueError):  # on broken code
        return [], [], False
    is_whole = any(end.last_function is None and not end.stacked_functions for end in ended_in)
    return found, seen, is_whole


def _types(ending: str, text: str, tokens: list[_Token]) -> Iterator[_Scope]:
    """The classes, and whatever else a language gathers methods in."""
    if ending in _BY_INDENT:
        yield from _indented_types(text, tokens)
    elif ending in _OBJECTIVE_C:
        for found in _IMPLEMENTATION.finditer(text):
            first = text.count("\n", 0, found.start()) + 1
            yield _Scope(found[1], range(first, first + found[0].count("\n") + 1))
    elif ending != ".go":
        yield from _braced_types(ending, tokens)


def _indented_types(text: str, tokens: list[_Token]) -> Iterator[_Scope]:
    """Each ends before the next line of code that is indented no further."""
    lines = text.split("\n")
    opened: list[tuple[int, str, int]] = []  # indent, name and first line
    starts = {token.line - token.text.count("\n") for token in tokens if token.text.strip()}
    for number, line in enumerate(lines, 1):
        if number not in starts or line.lstrip().startswith(")"):
            continue
        indent = len(line) - len(line.lstrip())
        while opened and opened[-1][0] >= indent:
            _, name, first = opened.pop()
            yield _Scope(name, range(first, number))
        if found := _INDENTED_TYPE.match(line):
            opened.append((indent, found[2], number))
    for _, name, first in opened:
        yield _Scope(name, range(first, len(lines) + 1))


def _braced_types(ending: str, tokens: list[_Token]) -> Iterator[_Scope]:
    opened: list[tuple[str, int]] = []  # for each open brace, the type's name or "", and its line
    heading: list[str] = []
    constants_at = 0  # the depth at which an enum's constants are being listed, or 0
    for text, line in tokens:
        if text in (";", "}") and len(opened) == constants_at:
            constants_at = 0
        if text in ("{", "${"):
            words = " ".join(heading[-_MAX_HEADING:])
            constant = 0 < constants_at == len(opened) and _CONSTANT.search(words)
            opened.append((constant[1] if constant else _type_name(words, ending), line))
            if "enum" in heading and ending in _WITH_ENUM_BODIES:
                constants_at = len(opened)
        elif text == "}" and opened:
            name, first = opened.pop()
            if name:
                yield _Scope(name, range(first, line + 1))
        if text in ("{", "}", ";"):
            heading = []
        elif text in ("def", "fn", "fun", "func", "function"):
            heading = [text]  # a type without a body may stand before it
        elif text.strip():
            heading.append('"' if text[-1] in "\"'`" else text)


def _type_name(heading: str, ending: str) -> str:
    """The name of the type that a heading opens, or of the variable that an object is put in."""
    if ending == ".rs":
        count = 1
        while count:
            heading, count = _TYPE_ARGUMENTS.subn("", heading.replace("->", ""))
        if not heading.startswith("fn ") and (found := _IMPL.search(heading)):
            return f"<{found[2]} as {found[1]}>" if found[1] else found[2]
    if names := _TYPE.findall(heading.partition(" where ")[0]):
        return names[-1]
    assigned = ending != ".scala" and _ASSIGNED.search(heading)  # there, = opens a function
    return assigned[1] if assigned else ""
