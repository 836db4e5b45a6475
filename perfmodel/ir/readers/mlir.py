"""The structure of MLIR text: modules, functions, regions and locations.

It is read in two passes. `_Outline` sorts the lines into operations and their regions, going by
braces and by how lines start and end, so that text which is cut off or mixed with other output
still has a structure. `mlir_operations` then reads each operation.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from perfmodel.ir.readers.mlir_operations import declarations, read_operation, value_names
from perfmodel.ir.readers.reader import GraphReader, holding
from perfmodel.ir.syntax import (
    STRING,
    Block,
    Module,
    SourceLine,
    Statement,
    closing,
    require_shallow,
    source_file,
    unescaped,
)

_SYMBOL = rf"@([\w$.\-]+|{STRING.pattern})"
_FUNCTION = re.compile(
    rf"(?:(?:func|util|builtin)\.)?func +(?:(public|private|nested) +)?{_SYMBOL} *\("
)
HEADER = re.compile(rf'\b{_FUNCTION.pattern}|"func\.func"\(')
_MODULE = re.compile(
    rf'(?:builtin\.)?module\b(?: +{_SYMBOL})? *(?:attributes\b|\{{)|"builtin\.module"'
)
_OPERATION = re.compile(
    r'%[\w$.\-]+(?::\d+)?(?:, *%[\w$.\-]+(?::\d+)?)* *= *\S|"\w+\.[\w.]+"\(|(?:return|call)\b'
)
_EFFECT = re.compile(
    r"(?:func|torch|stablehlo|mhlo|util|scf|linalg|tensor|cf|memref|sdy|check)\.[\w.]+(?:$|[ (])"
)
_RETURN = re.compile(r'"?(?:\w+\.)?return\b|"?[\w.]+\.(?:yield|condition)\b')
_REGION = re.compile(r"(?:cond|do|reducer\(.*\)) *\{")
_COMMENT = re.compile(rf"({STRING.pattern})|//.*")
_PLACE = re.compile(rf"({STRING.pattern}):(\d{{1,9}}):\d+|(#loc\w*)")
_SHAPE_BINDING = re.compile(r"torch\.bind_symbolic_shape (.*)affine_map<\(\)\[(.*)\] -> \((.*)\)>")
_ALIAS = re.compile(r"(#loc\w*) *= *loc\(")


@dataclass
class _Draft:
    """An operation whose text may go on: on the next line, or after a region."""

    parts: list[str]
    regions: list[_Region] = field(default_factory=list)


@dataclass
class _Region:
    label: str = ""
    drafts: list[_Draft] = field(default_factory=list)
    closed: bool = False


@dataclass
class _File:
    """A module's operations, and the location aliases that stand before and after it."""

    top: _Region = field(default_factory=_Region)
    aliases: dict[str, str] = field(default_factory=dict)
    places: dict[str, SourceLine] = field(default_factory=dict)

    def source(self, location: str) -> SourceLine:
        """The first place in a file that a location names: of a call stack, the innermost frame."""
        if location not in self.places:
            self.places[location] = self._first_place(location)
        return self.places[location]

    def _first_place(self, location: str) -> SourceLine:
        pending = _PLACE.findall(location)[::-1]
        followed: set[str] = set()
        while pending:
            quoted_file, line, alias = pending.pop()
            if alias and alias not in followed:
                followed.add(alias)
                pending += _PLACE.findall(self.aliases.get(alias, ""))[::-1]
            elif quoted_file and (name := source_file(unescaped(quoted_file[1:-1]))):
                return name, int(line)
        return None, None


def _lines(text: str) -> Iterator[str]:
    """The lines that hold something, without comments and the resources in ``{-# … #-}``."""
    is_closed = "#-}" in text
    text = re.sub(r"(?s)\{-#.*?#-\}", "", text) if is_closed else text.partition("{-#")[0]
    for line in text.split("\n"):
        if "//" in line:
            line = _COMMENT.sub(lambda found: found[1] or "", line)
        if line := line.strip():
            yield line


def _goes_on(draft: _Draft, line: str) -> bool:
    """Whether the line is more of this operation."""
    last = draft.parts[-1]
    if "dense<" in draft.parts[0] and ">" not in last:  # a literal, a row to a line
        return True
    if line.startswith((":", "->", ">", ")", "{", "loc(")):
        return True
    if last.endswith((",", "(", ":", "->", "=", "[", "<")):
        return True
    return bool(re.match(r"(?:dim_numbers|window|attributes|applies|across)\b", line))


class _Outline:
    """Sorts lines into operations and regions. Lines that are neither belong to other output."""

    def __init__(self) -> None:
        self.files = [_File()]
        self._open = [self.files[-1].top]
        self._next_aliases: dict[str, str] = {}

    def read(self, line: str) -> None:
        if found := _ALIAS.match(line):
            self._add_alias(found[1], line[found.end() :])
            return
        draft = self._place(line)
        drafts = self._open[-1].drafts
        if line.endswith("{") and drafts and drafts[-1] is draft:
            region = _Region()
            drafts[-1].regions.append(region)
            self._open.append(region)
            require_shallow(len(self._open))

    def _add_alias(self, name: str, location: str) -> None:
        """A name that comes for the second time belongs to the next module, as do all after it."""
        aliases = self.files[-1].aliases
        if self._next_aliases or name in aliases:
            aliases = self._next_aliases
        aliases[name] = location

    def _start(self, text: str) -> _Draft:
        draft = _Draft([text])
        self._open[-1].drafts.append(draft)
        return draft

    def _start_module(self, text: str) -> _Draft:
        before = self.files[-1]
        self.files.append(
            _File(aliases=self._next_aliases if before.top.drafts else before.aliases)
        )
        self._open = [self.files[-1].top]
        self._next_aliases = {}
        return self._start(text)

    def _start_function(self, text: str) -> _Draft:
        in_module = len(self._open) > 1 and _MODULE.match(self._open[0].drafts[-1].parts[0])
        del self._open[2 if in_module else 1 :]  # whatever is still open was cut off
        return self._start(text)

    def _close_region(self, owner: _Draft) -> None:
        region = self._open.pop()
        region.closed = True
        if not region.drafts and not region.label and len(owner.parts) > 1:
            owner.regions.pop()  # the braces held attributes

    def _place(self, line: str) -> _Draft | None:
        """Add the line to the operation that it starts or goes on with, and give that."""
        if "module" in line and line.endswith("{") and (found := _MODULE.search(line)):
            return self._start_module(line[found.start() :])
        if "func" in line and (found := HEADER.search(line)):
            return self._start_function(line[found.start() :])
        if _OPERATION.match(line) or _EFFECT.match(line):
            return self._start(line)
        region = self._open[-1]
        if line.startswith("^"):
            region.label = region.label or line
            return None
        latest = region.drafts[-1] if region.drafts else None
        owner = self._open[-2].drafts[-1] if len(self._open) > 1 else None
        if owner and line.startswith("}"):
            self._close_region(owner)
            draft = owner
        elif latest and (_REGION.fullmatch(line) or _goes_on(latest, line)):
            draft = latest
        elif owner and not latest and (re.match(r"[\w.]+ *=|[>\]]", line) or _goes_on(owner, line)):
            draft = owner
        else:
            return None
        draft.parts.append(line)
        return draft


def _without_location(draft: _Draft) -> tuple[str, str]:
    """An operation's text, and the location at its end."""
    whole = " ".join(draft.parts)
    text, _, location = whole.rpartition(" loc(")
    if text and closing("(" + location, 0) == len(location):
        return text, location
    return whole, ""


def _bind_symbols(block: Block, binding: re.Match[str], symbols: dict[str, str]) -> None:
    """Name the axes that ``torch.bind_symbolic_shape`` sets to a plain symbol."""
    operands, parameters, expressions = binding.groups()
    target, *bound = value_names(operands) or [""]
    given = dict(zip(parameters.split(", "), bound, strict=False))
    for axis, expression in enumerate(expressions.split(", ")):
        if name := symbols.get(given.get(expression, "")):
            block.symbols[target, axis] = name


def _block(region: _Region, file: _File, module: Module) -> Block:
    block = Block(parameters=declarations(region.label.partition("(")[2].rpartition(")")[0]))
    symbols: dict[str, str] = {}
    for draft in region.drafts:
        text, location = _without_location(draft)
        if _RETURN.match(text):
            if region.closed or " : " in text:
                block.returns = value_names(text)
        elif "torch.symbolic_int" in text and (found := STRING.search(text)):
            name = value_names(text)[0]
            symbols[name] = found[0][1:-1]
            block.statements.append(Statement("", "control", "attribute", [name], [], []))
        elif found := _SHAPE_BINDING.match(text):
            _bind_symbols(block, found, symbols)
        elif statement := read_operation(text):
            statement.source = file.source(location)
            statement.blocks = [_block(inner, file, module) for inner in draft.regions]
            for inner in statement.blocks:
                inner.parameters = statement.attributes.get("carried") or inner.parameters
            block.statements.append(statement)
        else:
            module.unreadable.append(text)
    return block


def _function(draft: _Draft, file: _File, module: Module) -> tuple[Block, bool]:
    """The function, and whether it is public."""
    text = " ".join(draft.parts)
    block = _block(draft.regions[-1], file, module) if draft.regions else Block()
    if found := _FUNCTION.match(text):
        end = closing(text, found.end() - 1)
        block.name = found[2].strip('"')
        block.parameters = declarations(text[found.end() : end if end > 0 else None])
        return block, found[1] in (None, "public")
    found = re.search(r'sym_name = "([^"]*)"', text)
    block.name = found[1] if found else ""
    return block, 'sym_visibility = "private"' not in text


def _callees(block: Block) -> set[str]:
    inner = (_callees(region) for statement in block.statements for region in statement.blocks)
    return {name for statement in block.statements for name in statement.callees}.union(*inner)


def _choose_entries(module: Module, private: set[str]) -> None:
    """The entries are the functions that no other calls: public ones if any, ``main`` first."""
    called = set().union(*map(_callees, module.functions.values()))
    uncalled = set(module.functions) - called or set(module.functions)
    names = sorted(uncalled - private or uncalled, key=lambda name: (name != "main", name))
    module.entries = [module.functions[name] for name in names]


def _name_and_contents(file: _File) -> tuple[str, list[_Draft]]:
    """The module's name, and the operations at its top level and after it."""
    drafts = file.top.drafts
    head = drafts[0].parts[0] if drafts else ""
    found = _MODULE.match(head)
    if not found:
        return "", drafts
    named = re.search(r'(?:torch\.debug_module_name|sym_name) = "([^"]*)"', head)
    name = named[1] if named else (found[1] or "").strip('"')
    return name, [inner for region in drafts[0].regions for inner in region.drafts] + drafts[1:]


def _modules(file: _File) -> Iterator[Module]:
    name, drafts = _name_and_contents(file)
    module = Module(name)
    private: set[str] = set()
    for draft in drafts:
        head = draft.parts[0]
        if head.startswith("%"):  # its function's first line is lost
            module.unreadable.append(head)
        if not HEADER.match(head):
            continue
        block, is_public = _function(draft, file, module)
        if not draft.regions and not is_public and "%" not in head:
            continue  # only declared
        if block.name in module.functions:  # a pass dump prints one function again and again
            _choose_entries(module, private)
            yield module
            module, private = Module(name), set()
        module.functions[block.name] = block
        if not is_public:
            private.add(block.name)
    _choose_entries(module, private)
    yield module


def parse_mlir(text: str) -> list[Module]:
    """Each module in the text that holds a function."""
    outline = _Outline()
    for line in _lines(text):
        outline.read(line)
    return [module for file in outline.files for module in _modules(file) if module.entries]


READER = GraphReader(
    name="an MLIR function",
    how_to_record="as text, from func.func … on",
    recognises=holding(HEADER),
    read=lambda file, given: parse_mlir(file.text()),
    format="mlir",
    header=HEADER,
)
