"""Lines of source text that define or register a name. These are patterns, not a parser, so any dialect will do."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Role = Literal["definition", "registration", "macro"]

_COMMENT_OR_STRING = re.compile(
    r'"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S
)
_HASH_COMMENT_OR_STRING = re.compile(
    r'""".*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'|#[^\n]*', re.S
)
_HASH_LANGUAGES = (".py", ".pyx", ".jl", ".yaml", ".yml")
_VARIANTS = r"(?:(?:_|(?-i:(?<=[a-z])(?=[A-Z])))(?:out|cpu|cuda|gpu|impl|kernel|forward|fwd|op|t|ref)){0,3}_?"
_KEYWORD = re.compile(r"\b(?:def|cdef|cpdef|fn|func|function|subroutine)\b[\w \t*]*$", re.I)
_TYPE_KEYWORD = re.compile(
    r"^\s*(?:template\s*<.*>\s*)?(?:pub\s+)?(?:class|struct)\s+(?:[A-Z_]+\s+)?$"
)
_RETURN_TYPE = re.compile(r'(?:[\w\s:<>,*&\[\]"]*[\s*&:])?')
_STATEMENT = re.compile(r"\b(?:return|if|else|while|for|switch|case|new|throw|await|co_return)\b")
_BODY = re.compile(r"[\s\w\\:&*<>-]*(?:\([^;{}]*\)[\s\w\\]*)?\{")
_DEFINING_MACRO = re.compile(r"\s*[A-Z][A-Z0-9_]*(?:FUNC|DEFINE|KERNEL|IMPL)[A-Z0-9_]*\(\s*")
_REGISTERS = re.compile(
    r"(?i:regist|declare|custom_op|impl_name|selective_name)|\b(?:def|define|impl|Name|name)\s*\("
)
_HANDED = re.compile(
    r'[\w.]*",\s*&?(?:[A-Z_]+\()?([\w:]+)\s*[<)]'
)  # the function in impl("name", function)
_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)\s+$")
_CLASS = re.compile(r"\b(?:struct|class)\s+(?!pd_t\b)(\w+)[^;{]{0,400}\{")
_MAX_LINE = 400
_MAX_PARAMETERS = 4000


class Clue(NamedTuple):
    """One line of evidence."""

    role: Role
    line: int
    text: str  # the line itself
    symbol: str  # the function, class or macro that it is about; "" if it names none
    exact: bool  # the very name, not a variant such as name_out_cpu or a prefix of it


class SourceText:
    """A file with its comments blanked out, so that every position and line number stays."""

    def __init__(self, path: str, text: str) -> None:
        self._scripted = path.endswith(_HASH_LANGUAGES)
        pattern = _HASH_COMMENT_OR_STRING if self._scripted else _COMMENT_OR_STRING
        self.text = pattern.sub(_blank_comment, text)

    def _before(self, at: int) -> str:
        start = max(0, at - _MAX_LINE)
        return self.text[start:at].rpartition("\n")[2]

    def _clue(self, role: Role, at: int, symbol: str, *, exact: bool) -> Clue:
        line = self._before(at) + self.text[at : at + _MAX_LINE].partition("\n")[0]
        return Clue(
            role, self.text.count("\n", 0, at) + 1, " ".join(line.split())[:160], symbol, exact
        )

    def _registers(self, at: int) -> bool:
        """Whether the statement that holds this position hands a name to a registry."""
        statement = re.split(r"[;{}]", self.text[max(0, at - 160) : at].replace("{ return", ""))[-1]
        lines = statement.split("\n")
        lead = " ".join(lines[-2:]) if lines[-2:][0].rstrip().endswith(("(", ",")) else lines[-1]
        return bool(_REGISTERS.search(lead))

    def _has_body(self, opening: int) -> bool:
        depth = 0
        for bracket in re.finditer(r"[();]", self.text[opening : opening + _MAX_PARAMETERS]):
            depth += {"(": 1, ")": -1, ";": -1000}[bracket[0]]
            if depth <= 0:
                end = opening + bracket.end()
                return depth == 0 and bool(_BODY.match(self.text[end : end + _MAX_PARAMETERS]))
        return False

    def _defines(self, start: int, end: int) -> bool:
        before, after = self._before(start), self.text[end : end + _MAX_LINE]
        if _TYPE_KEYWORD.match(before):
            return bool(re.match(r"[^;]*\{" if not self._scripted else r"\s*[(:]", after))
        if _KEYWORD.search(before):
            return bool(re.match(r"\s*[(<\[]", after))
        if self._scripted:
            return False
        if _DEFINING_MACRO.fullmatch(before):
            return self._has_body(start - len(before) + before.index("("))
        opening = re.match(r"(?:<[^;(){}]*>)?(?:::~?\w+)?\s*\(", after)
        plain = _RETURN_TYPE.fullmatch(before) and not _STATEMENT.search(before)
        return bool(opening and plain and self._has_body(end + opening.end() - 1))

    def about_name(self, name: str) -> Iterator[Clue]:
        """Where an operator of this name is defined or registered, as snake_case or CamelCase."""
        spelling = "_?".join(map(re.escape, name.strip("_").split("_")))
        for found in re.finditer(rf"(?<![^\W_])(?:{spelling})({_VARIANTS})\b", self.text, re.I):
            start, end = found.span()
            before, after = self._before(start), self.text[end : end + 1]
            if re.search(r"""["'](?:\w+::)?$""", before):
                if not found[1].strip("_") and after in "\"'(." and self._registers(start):
                    handed = _HANDED.match(self.text[end : end + _MAX_LINE])
                    yield self._clue("registration", start, handed[1] if handed else "", exact=True)
            elif re.fullmatch(r"- func: ", before):
                yield self._clue("registration", start, "", exact=True)
            elif prefix := re.search(r"(?:^|(?<=\W))(_*|cblas_)$", before):
                start -= len(prefix[1])
                if self._defines(start, end):
                    yield self._clue(
                        "definition", start, self.text[start:end], exact=not found[1].strip("_")
                    )

    def about_implementation(self, name: str) -> Iterator[Clue]:
        """Where a library declares this implementation's name, whole or as the part before its instruction set."""
        for literal in literals_of(name):
            for found in re.finditer(re.escape(f'"{literal}"'), self.text):
                if macro := _DEFINE.match(self._before(found.start())):
                    if literal == name:
                        yield self._clue("macro", found.start(), macro[1], exact=True)
                elif self._registers(found.start()):
                    yield self._clue(
                        "registration",
                        found.start(),
                        self._class_at(found.end()),
                        exact=literal == name,
                    )

    def about_macro(self, macro: str) -> Iterator[Clue]:
        """Where a macro that stands for an implementation's name is handed to a registry."""
        for found in re.finditer(rf"\b{macro}\b", self.text):
            if self._registers(found.start()):
                yield self._clue(
                    "registration", found.start(), self._class_at(found.end()), exact=True
                )

    def _class_at(self, at: int) -> str:
        """The class that a registration names after the literal, else the one that it stands in."""
        statement = self.text[at : at + _MAX_LINE].partition(";")[0]
        classes = _CLASS.findall(self.text, 0, at)
        return next(
            (word for word in re.findall(r"\w+", statement) if word in classes),
            classes[-1] if classes else "",
        )


def literals_of(implementation: str) -> list[str]:
    """The name itself, and its start up to an instruction set: ``brg_matmul:avx2`` is built from ``brg_matmul:``."""
    colons = re.finditer(r":(?=avx|sse|amx|sve|asimd|rvv|uni|any)", implementation)
    return [implementation, *(implementation[: colon.end()] for colon in colons)]


def _blank_comment(found: re.Match[str]) -> str:
    text = found[0]
    return text if text[0] in "\"'" and not text.startswith('"""') else re.sub(r"[^\n]", " ", text)
