"""The structure of MLIR text: modules, functions, regions and locations. `mlir_operations` reads each operation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from perfmodel.ir.readers.hlo import unescaped
from perfmodel.ir.readers.mlir_operations import declarations, read_operation, value_names
from perfmodel.ir.readers.reader import Reader
from perfmodel.ir.syntax import (
    STRING,
    Block,
    Module,
    Source,
    Statement,
    closing,
    require_shallow,
    source_file,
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
    places: dict[str, Source] = field(default_factory=dict)

    def source(self, location: str) -> Source:
        """The first place in a file that a location names: of a call stack, the innermost frame."""
        pending: list[str | re.Match[str]] = [location]
        seen: set[str] = set()
        while location not in self.places:
            if not pending:
                self.places[location] = (None, None)
            elif isinstance(item := pending.pop(), str):
                pending += [*_PLACE.finditer(item)][::-1]
            elif item[3] and item[3] not in seen:
                seen.add(item[3])
                pending.append(self.aliases.get(item[3], ""))
            elif item[1] and (name := source_file(unescaped(item[1][1:-1]))):
                self.places[location] = (name, int(item[2]))
        return self.places[location]


def _lines(text: str) -> Iterator[str]:
    for raw in (
        text.partition("{-#")[0].split("\n")
        if "#-}" not in text
        else re.sub(r"(?s)\{-#.*?#-\}", "", text).split("\n")
    ):
        line = (_COMMENT.sub(lambda found: found[1] or "", raw) if "//" in raw else raw).strip()
        if line:
            yield line


def _goes_on(draft: _Draft, line: str) -> bool:
    """Whether the line is more of this operation."""
    last = draft.parts[-1]
    if "dense<" in draft.parts[0] and ">" not in last:  # a literal, a row to a line
        return True
    if line.startswith((":", "->", ">", ")", "{", "loc(")) or last.endswith(
        (",", "(", ":", "->", "=", "[", "<")
    ):
        return True
    return bool(re.match(r"(?:dim_numbers|window|attributes|applies|across)\b", line))


def _outline(text: str) -> list[_File]:
    """Sort the lines into operations and regions. Lines that are neither belong to other output."""
    files = [_File()]
    stack = [files[-1].top]
    early: dict[str, str] = {}
    for line in _lines(text):
        region = stack[-1]
        draft = region.drafts[-1] if region.drafts else None
        owner = stack[-2].drafts[-1] if len(stack) > 1 else None
        if found := _ALIAS.match(line):
            if early or found[1] in files[-1].aliases:  # it opens the next module
                early[found[1]] = line[found.end() :]
            else:
                files[-1].aliases[found[1]] = line[found.end() :]
            continue
        if "module" in line and (found := _MODULE.search(line)) and line.endswith("{"):
            files.append(_File(aliases=early if files[-1].top.drafts else files[-1].aliases))
            stack, early = [files[-1].top], {}
            stack[0].drafts.append(draft := _Draft([line[found.start() :]]))
        elif "func" in line and (found := HEADER.search(line)):
            in_module = len(stack) > 1 and _MODULE.match(stack[0].drafts[-1].parts[0])
            del stack[2 if in_module else 1 :]  # whatever is still open was cut off
            stack[-1].drafts.append(draft := _Draft([line[found.start() :]]))
        elif line.startswith("}") and owner:
            stack.pop().closed = True
            if not region.drafts and len(stack[-1].drafts[-1].parts) > 1 and not region.label:
                owner.regions.pop()  # the braces held attributes
            (draft := owner).parts.append(line)
        elif line.startswith("^"):
            region.label = region.label or line
            continue
        elif _OPERATION.match(line) or _EFFECT.match(line):
            region.drafts.append(draft := _Draft([line]))
        elif draft and (_REGION.fullmatch(line) or _goes_on(draft, line)):
            draft.parts.append(line)
        elif owner and not draft and (re.match(r"[\w.]+ *=|[>\]]", line) or _goes_on(owner, line)):
            (draft := owner).parts.append(line)
        else:
            continue
        if line.endswith("{") and stack[-1].drafts and stack[-1].drafts[-1] is draft:
            draft.regions.append(_Region())
            stack.append(draft.regions[-1])
            require_shallow(len(stack))
    return files


def _block(region: _Region, file: _File, module: Module) -> Block:
    block = Block(parameters=declarations(region.label.partition("(")[2].rpartition(")")[0]))
    symbols: dict[str, str] = {}
    for draft in region.drafts:
        text, _, location = " ".join(draft.parts).rpartition(" loc(")
        if not text or closing("(" + location, 0) != len(location):
            text, location = " ".join(draft.parts), ""
        if _RETURN.match(text):
            if region.closed or " : " in text:
                block.returns = value_names(text)
        elif "torch.symbolic_int" in text and (found := STRING.search(text)):
            symbols[value_names(text)[0]] = found[0][1:-1]
            block.statements.append(
                Statement("", "control", "attribute", value_names(text)[:1], [], [])
            )
        elif found := re.match(
            r"torch\.bind_symbolic_shape (.*)affine_map<\(\)\[(.*)\] -> \((.*)\)>", text
        ):
            target, *bound = value_names(found[1]) or [""]
            given = dict(zip(found[2].split(", "), bound, strict=False))
            for axis, expression in enumerate(found[3].split(", ")):
                if name := symbols.get(given.get(expression, "")):
                    block.symbols[target, axis] = name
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
        block.name, block.parameters = (
            found[2].strip('"'),
            declarations(text[found.end() : end if end > 0 else None]),
        )
        return block, found[1] in (None, "public")
    found = re.search(r'sym_name = "([^"]*)"', text)
    block.name = found[1] if found else ""
    return block, 'sym_visibility = "private"' not in text


def _callees(block: Block) -> set[str]:
    inner = (_callees(region) for statement in block.statements for region in statement.blocks)
    return {name for statement in block.statements for name in statement.callees}.union(*inner)


def parse_mlir(text: str) -> list[Module]:
    """Each module in the text. Its entries are the functions that no other calls, ``main`` and public ones first."""
    modules = []
    for file in _outline(text):
        module = Module()
        ranks: dict[str, tuple[bool, bool]] = {}
        drafts = list(file.top.drafts)
        if drafts and (found := _MODULE.match(head := drafts[0].parts[0])):
            named = re.search(r'(?:torch\.debug_module_name|sym_name) = "([^"]*)"', head)
            module.name = named[1] if named else (found[1] or "").strip('"')
            drafts = [inner for region in drafts[0].regions for inner in region.drafts] + drafts[1:]
        for draft in drafts:
            if HEADER.match(draft.parts[0]):
                block, public = _function(draft, file, module)
                if not draft.regions and not public and "%" not in draft.parts[0]:
                    continue  # only declared
                if (
                    block.name in module.functions
                ):  # a pass dump prints one function again and again
                    modules.append(_with_entries(module, ranks))
                    module, ranks = Module(module.name), {}
                module.functions[block.name], ranks[block.name] = (
                    block,
                    (block.name != "main", not public),
                )
            elif draft.parts[0].startswith("%"):  # its function's first line is lost
                module.unreadable.append(draft.parts[0])
        modules.append(_with_entries(module, ranks))
    return [module for module in modules if module.entries]


def _with_entries(module: Module, ranks: dict[str, tuple[bool, bool]]) -> Module:
    called = set().union(*map(_callees, module.functions.values()))
    names = sorted(set(ranks) - called or ranks, key=lambda name: (ranks[name], name))
    public = [name for name in names if not ranks[name][1]]
    module.entries = [module.functions[name] for name in public or names]
    return module


READER = Reader(
    name="mlir",
    title="MLIR function",
    first_line="func.func …",
    header=HEADER,
    parse=lambda text, sizes_given: parse_mlir(text),
)
