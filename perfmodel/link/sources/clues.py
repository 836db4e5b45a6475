"""Lines of source text that define or register a name.

These are patterns and not a parser, so any dialect will do. Each occurrence of a name is judged by
the text just before and after it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from cochange.code.languages import WITH_HASH_COMMENTS

Role = Literal["definition", "registration", "macro"]

# How many characters around a name are looked at, so that a huge line cannot make a search slow.
_MAX_LINE = 400
_MAX_PARAMETERS = 4000
_MAX_STATEMENT = 160
_MAX_EVIDENCE = 160

# Strings are matched too, since what looks like a comment inside one is none.
_COMMENT_OR_STRING = re.compile(
    r'"(?:\\.|[^"\\\n])*"'
    r"|'(?:\\.|[^'\\\n])'"
    r"|//[^\n]*"
    r"|/\*.*?(?:\*/|\Z)",
    re.DOTALL,
)
_HASH_COMMENT_OR_STRING = re.compile(
    r'""".*?(?:"""|\Z)'
    r'|"(?:\\.|[^"\\\n])*"'
    r"|'(?:\\.|[^'\\\n])*'"
    r"|#[^\n]*",
    re.DOTALL,
)

# A name may be followed by up to three suffixes, as in name_out_cpu or NameOp.
_NEXT_WORD = r"(?:_|(?-i:(?<=[a-z])(?=[A-Z])))"
_SUFFIX = r"(?:out|cpu|cuda|gpu|impl|kernel|forward|fwd|op|t|ref)"
_SUFFIXES = rf"(?:{_NEXT_WORD}{_SUFFIX}){{0,3}}_?"

# What stands before a name, on its line.
_OPEN_QUOTE = re.compile(r"""["'](?:\w+::)?$""")
_YAML_FUNCTION = "- func: "  # an entry of PyTorch's native_functions.yaml
_NAME_PREFIX = re.compile(r"(?:^|(?<=\W))(_*|cblas_)$")
_FUNCTION_KEYWORD = re.compile(
    r"\b(?:def|cdef|cpdef|fn|func|function|subroutine)\b[\w \t*]*$", re.IGNORECASE
)
_TYPE_KEYWORD = re.compile(
    r"^\s*(?:template\s*<.*>\s*)?(?:pub\s+)?(?:class|struct)\s+(?:[A-Z_]+\s+)?$"
)
_RETURN_TYPE = re.compile(r'(?:[\w\s:<>,*&\[\]"]*[\s*&:])?')
_STATEMENT_KEYWORD = re.compile(
    r"\b(?:return|if|else|while|for|switch|case|new|throw|await|co_return)\b"
)
_DEFINING_MACRO = re.compile(r"\s*[A-Z][A-Z0-9_]*(?:FUNC|DEFINE|KERNEL|IMPL)[A-Z0-9_]*\(\s*")
_HASH_DEFINE = re.compile(r"\s*#\s*define\s+(\w+)\s+$")
_REGISTRY = re.compile(
    r"(?i:regist|declare|custom_op|impl_name|selective_name)"
    r"|\b(?:def|define|impl|Name|name)\s*\("
)
_CLASS = re.compile(r"\b(?:struct|class)\s+(?!pd_t\b)(\w+)[^;{]{0,400}\{")  # pd_t: oneDNN nests it

# What stands after a name.
_SCRIPT_CLASS_BODY = re.compile(r"\s*[(:]")
_CLASS_BODY = re.compile(r"[^;]*\{")
_OPEN_BRACKET = re.compile(r"\s*[(<\[]")
_PARAMETER_LIST = re.compile(r"(?:<[^;(){}]*>)?(?:::~?\w+)?\s*\(")
_FUNCTION_BODY = re.compile(r"[\s\w\\:&*<>-]*(?:\([^;{}]*\)[\s\w\\]*)?\{")
_REGISTERED_FUNCTION = re.compile(r'[\w.]*",\s*&?(?:[A-Z_]+\()?([\w:]+)\s*[<)]')  # impl("name", f)

_COLON_BEFORE_INSTRUCTION_SET = re.compile(r":(?=avx|sse|amx|sve|asimd|rvv|uni|any)")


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
        self._is_script = path.endswith(WITH_HASH_COMMENTS)
        pattern = _HASH_COMMENT_OR_STRING if self._is_script else _COMMENT_OR_STRING
        self.text = pattern.sub(_blank_comment, text)
        self._lowered = self.text.encode("ascii", "replace").lower().decode()  # as long as the text

    def about_name(self, name: str) -> Iterator[Clue]:
        """Where an operator of this name is defined or registered, as snake_case or CamelCase."""
        spelling = "_?".join(re.escape(word) for word in name.strip("_").split("_"))
        pattern = re.compile(rf"(?<![^\W_])(?:{spelling})({_SUFFIXES})\b", re.IGNORECASE)
        places = re.finditer(spelling.lower(), self._lowered)  # far quicker than the pattern
        for found in filter(None, (pattern.match(self.text, place.start()) for place in places)):
            start, end = found.span()
            exact = not found[1].strip("_")
            before = self._line_before(start)
            if _OPEN_QUOTE.search(before):
                if exact and self._is_registered_string(start, end):
                    function = self._registered_function(end)
                    yield self._clue("registration", start, function, exact=True)
            elif before == _YAML_FUNCTION:
                yield self._clue("registration", start, "", exact=True)
            elif prefix := _NAME_PREFIX.search(before):
                start -= len(prefix[1])
                if self._defines(start, end):
                    yield self._clue("definition", start, self.text[start:end], exact=exact)

    def about_implementation(self, name: str) -> Iterator[Clue]:
        """Where a library declares an implementation's name, whole or up to its instruction set."""
        for literal in literals_of(name):
            exact = literal == name
            for found in re.finditer(re.escape(f'"{literal}"'), self.text):
                start, end = found.span()
                if macro := _HASH_DEFINE.match(self._line_before(start)):
                    if exact:
                        yield self._clue("macro", start, macro[1], exact=True)
                elif self._registers(start):
                    yield self._clue("registration", start, self._class_at(end), exact=exact)

    def about_macro(self, macro: str) -> Iterator[Clue]:
        """Where a macro that stands for an implementation's name is handed to a registry."""
        for found in re.finditer(rf"\b{macro}\b", self.text):
            start, end = found.span()
            if self._registers(start):
                yield self._clue("registration", start, self._class_at(end), exact=True)

    def _line_before(self, at: int) -> str:
        start = max(0, at - _MAX_LINE)
        return self.text[start:at].rpartition("\n")[2]

    def _text_after(self, at: int, length: int = _MAX_LINE) -> str:
        return self.text[at : at + length]

    def _clue(self, role: Role, at: int, symbol: str, *, exact: bool) -> Clue:
        line = self._line_before(at) + self._text_after(at).partition("\n")[0]
        return Clue(
            role,
            line=self.text.count("\n", 0, at) + 1,
            text=" ".join(line.split())[:_MAX_EVIDENCE],
            symbol=symbol,
            exact=exact,
        )

    def _is_registered_string(self, start: int, end: int) -> bool:
        """Whether a quoted name ends here, or goes on with a schema, and is given to a registry."""
        return self._text_after(end, 1) in "\"'(." and self._registers(start)

    def _registered_function(self, end: int) -> str:
        """The ``function`` of ``impl("name", function)``, or "" if none follows the name."""
        found = _REGISTERED_FUNCTION.match(self._text_after(end))
        return found[1] if found else ""

    def _registers(self, at: int) -> bool:
        """Whether the statement that holds this position hands a name to a registry."""
        before = self.text[max(0, at - _MAX_STATEMENT) : at]
        before = before.replace("{ return", "")  # name() { return "x"; } reads as one statement
        statement = re.split(r"[;{}]", before)[-1]
        *earlier_lines, lead = statement.split("\n")
        if earlier_lines and earlier_lines[-1].rstrip().endswith(("(", ",")):
            lead = f"{earlier_lines[-1]} {lead}"
        return bool(_REGISTRY.search(lead))

    def _defines(self, start: int, end: int) -> bool:
        """Whether the name between these positions is that of a class or function with a body."""
        before = self._line_before(start)
        after = self._text_after(end)
        if _TYPE_KEYWORD.match(before):
            body = _SCRIPT_CLASS_BODY if self._is_script else _CLASS_BODY
            return bool(body.match(after))
        if _FUNCTION_KEYWORD.search(before):
            return bool(_OPEN_BRACKET.match(after))
        if self._is_script:
            return False
        if _DEFINING_MACRO.fullmatch(before):
            line_start = start - len(before)
            return self._has_body(line_start + before.index("("))
        parameters = _PARAMETER_LIST.match(after)
        if not parameters:
            return False
        if not _RETURN_TYPE.fullmatch(before) or _STATEMENT_KEYWORD.search(before):
            return False
        return self._has_body(end + parameters.end() - 1)

    def _has_body(self, opening: int) -> bool:
        """Whether the bracket at this position closes within its statement, and a body follows."""
        depth = 0
        for mark in re.finditer(r"[();]", self._text_after(opening, _MAX_PARAMETERS)):
            if mark[0] == ";":
                return False
            depth += 1 if mark[0] == "(" else -1
            if depth == 0:
                rest = self._text_after(opening + mark.end(), _MAX_PARAMETERS)
                return bool(_FUNCTION_BODY.match(rest))
        return False

    def _class_at(self, at: int) -> str:
        """The class that a registration names after the literal, else the one that it stands in."""
        classes = _CLASS.findall(self.text, 0, at)
        rest_of_statement = self._text_after(at).partition(";")[0]
        for word in re.findall(r"\w+", rest_of_statement):
            if word in classes:
                return word
        return classes[-1] if classes else ""


def literals_of(implementation: str) -> list[str]:
    """The name itself, and its start up to an instruction set.

    A library builds ``brg_matmul:avx2`` at run time, so its source holds only ``brg_matmul:``.
    """
    colons = _COLON_BEFORE_INSTRUCTION_SET.finditer(implementation)
    return [implementation, *(implementation[: colon.end()] for colon in colons)]


def _blank_comment(found: re.Match[str]) -> str:
    """Spaces for a comment or a docstring. Any other string stays."""
    text = found[0]
    is_string = text[0] in "\"'" and not text.startswith('"""')
    return text if is_string else re.sub(r"[^\n]", " ", text)
