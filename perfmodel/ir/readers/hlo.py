"""XLA's HLO text: plain, optimised, and as PyTorch/XLA dumps it.

A module is a list of computations, each a list of ``name = type opcode(operands), attributes``.
``%`` and operand types are optional. Source lines stand in ``metadata``, or in tables at the top.
"""

from __future__ import annotations

import functools
import re
from dataclasses import dataclass, field
from typing import Any

from perfmodel.cost.dtypes import dtype_name
from perfmodel.ir.graph import Family
from perfmodel.ir.readers.custom_calls import ANNOTATIONS, library_rule
from perfmodel.ir.readers.reader import GraphReader, holding
from perfmodel.ir.syntax import (
    STRING,
    Block,
    Module,
    SourceLine,
    Statement,
    Type,
    closing,
    integers,
    literal,
    size,
    source_file,
    split_list,
    unescaped,
)

_ID = r"[A-Za-z_][\w.\-]*"
HEADER = re.compile(rf"\bHloModule +[\w.\-]|^[ \t]*ENTRY +%?{_ID}.*\{{[ \t]*$", re.MULTILINE)
_MODULE = re.compile(r"\bHloModule +([\w.\-]+)")
_COMPUTATION = re.compile(rf"(ENTRY +)?%?({_ID}) *(?:\(.*\) *-> *.*)?\{{")
_INSTRUCTION = re.compile(r"(ROOT +)?%?([\w.\-]+) += +(?=\(|[a-z]\w*\[)")
_ARRAY = re.compile(r"([a-z]\w*)\[([^\]]*)\](?:\{[^{}]*(?:\{[^{}]*\}[^{}]*)*\})?")
_OPCODE = re.compile(r" +([a-z][\w\-]*)\(")
_COMMENT = re.compile(r"/\*[^*]{0,200}\*/")
_LIST = re.compile(
    r"\b(dimensions|fft_length|offset_dims|[lr]hs_(?:contracting|batch))(?:_dims)?=\{([^{}]*)\}"
)
_COUNT = re.compile(r"\b(index|index_vector_dim|iota_dimension|batch_group_count)=(\d{1,19})")
_WINDOW = re.compile(r"\b(size|stride|pad|lhs_dilate|rhs_dilate)=([-\d_x]+)")
_JSON_LIST = re.compile(r'([lr]hs_(?:contracting|batch))_dimensions\\?"?: ?\[([^\]]*)\]')
_CALLEE = re.compile(
    rf"\b(calls|to_apply|condition|body|true_computation|false_computation)=%?({_ID})"
)
_TABLE_ROW = re.compile(r'(\d{1,9}) +(?:"(.*)"|\{(.*)\})')
_BOUNDED_SIZE = re.compile(r"(?<=[\[,])<=\d+(?=[\],])")
_TABLES = ("FileNames", "FunctionNames", "FileLocations", "StackFrames")
_STRUCTURES = {
    "tuple": "pack",
    "get_tuple_element": "item",
    "conditional": "case",
    **{name: name for name in ("constant", "call", "fusion", "while")},
    **dict.fromkeys(["opt_barrier", "add_dependency", "domain"], "same"),
    **dict.fromkeys(["after_all", "rng_get_and_update_state"], "attribute"),
}


@functools.lru_cache(maxsize=4096)
def _type(text: str) -> Type:
    if text.startswith("("):
        return Type("sequence", items=tuple(map(_type, split_list(text[1:-1]))))
    found = _ARRAY.match(text)
    if not found or found[1] in ("token", "opaque"):
        return Type("other")
    axes = found[2].split(",") if found[2].strip() else []
    return Type(
        "tensor", dtype_name(found[1]), tuple(size(axis.replace("<=", "")) for axis in axes)
    )


def _attributes(text: str) -> dict[str, Any]:
    attributes: dict[str, Any] = {key: integers(numbers) for key, numbers in _LIST.findall(text)}
    attributes |= {key: [int(number)] for key, number in _COUNT.findall(text)}
    if found := re.search(r"\bwindow=\{([^{}]*)\}", text):
        attributes |= {
            key: integers(re.sub("[x_]", " ", sizes)) for key, sizes in _WINDOW.findall(found[1])
        }
    if found := re.search(r"\bdim_labels=(\w+)_(\w+)->(\w+)", text):
        attributes["labels"] = found.groups()
    if found := re.search(r"\bdirection=(\w+)", text):
        attributes["direction"] = found[1]
        attributes["total_order"] = "TOTALORDER" in text
    return attributes


def _library_call(statement: Statement, text: str) -> None:
    """Recognise the products and convolutions that a backend has handed to a library."""
    found = re.search(r'custom_call_target="([^"]*)"', text)
    target = found[1] if found else ""
    statement.operator = f"custom-call {target}".strip()
    if target in ANNOTATIONS:
        statement.family, statement.rule = "control", "same"
    elif target.startswith(("__cublas$gemm", "__cublas$lt$matmul")):
        statement.rule = "dot"
        statement.attributes |= {
            key: integers(numbers) for key, numbers in _JSON_LIST.findall(text)
        }
    elif target == "__onednn$matmul":
        statement.rule = "dot"
        flipped = {side: bool(re.search(rf'transpose_{side}\\?":true', text)) for side in "ab"}
        statement.attributes["transposed"] = (flipped["a"], flipped["b"])
    elif target.startswith("__cudnn$conv"):
        statement.rule = "convolution"
        statement.attributes["gradient"] = target.partition("Backward")[2].lower()
    elif rule := library_rule(target):
        statement.rule = rule
    else:
        statement.family = "unknown"


def _control(statement: Statement, text: str) -> None:
    named = dict(_CALLEE.findall(text))
    order = ("calls", "to_apply", "condition", "body", "false_computation", "true_computation")
    statement.callees = [named[key] for key in order if key in named]
    if found := re.search(r"branch_computations=\{([^{}]*)\}", text):
        statement.callees = re.findall(_ID, found[1])
    elif statement.rule == "case":  # true picks the second callee, whose operand stands first
        statement.operands[1:] = statement.operands[:0:-1]
    if found := re.search(r'known_trip_count\\?"?[:=] ?\{\\?"?n\\?"?[:=] ?\\?"?(\d{1,19})', text):
        statement.attributes["trips"] = int(found[1])


def _field(key: str, row: str) -> str:
    """The digits after ``key=``."""
    found = re.search(rf"\b{key}=(\d{{1,9}})", row)
    return found[1] if found else ""


@dataclass
class _ModuleReader:
    """One module, line by line."""

    module: Module
    block: Block | None = None
    root: str | None = None
    rootless: list[str] = field(default_factory=list)  # the computations that had no ROOT
    table: str = ""
    tables: dict[tuple[str, str], str] = field(default_factory=dict)
    layouts: dict[str, str] = field(default_factory=dict)
    parameters: dict[int, tuple[str, Type]] = field(default_factory=dict)

    def source(self, text: str) -> SourceLine:
        """The source line in an instruction's metadata, or in the tables that it points into."""
        if found := re.search(rf"source_file=({STRING.pattern})", text):
            name, line = found[1][1:-1], _field("source_line", text)
        else:
            frame = self.tables.get(("StackFrames", _field("stack_frame_id", text)), "")
            place = self.tables.get(("FileLocations", _field("file_location_id", frame)), "")
            name = self.tables.get(("FileNames", _field("file_name_id", place)), "")
            line = _field("line", place)
        path = source_file(unescaped(name))
        return path, int(line) if path and line else None

    def instruction(self, block: Block, line: str, start: re.Match[str]) -> bool:
        """Add an instruction to the block. False if it cannot be read."""
        array = _ARRAY.match(line, start.end())
        type_end = array.end() if array else closing(line, start.end()) + 1
        opcode = _OPCODE.match(line, type_end) if type_end else None
        stop = closing(line, opcode.end() - 1) if opcode else -1
        if not opcode or stop < 0:
            return False
        name = start[2]
        kind = _type(line[start.end() : type_end])
        inside, rest = line[opcode.end() : stop], line[stop + 1 :]
        rule = opcode[1].replace("-", "_")
        self.layouts[name] = line[array.end(2) + 1 : type_end] if array else ""
        if start[1]:
            if self.root not in (None, name):
                self.module.faults.append(f"{block.name} has two ROOT instructions")
            self.root = name
        if rule == "parameter":
            stated = integers(inside)
            self.parameters[stated[0] if stated else len(self.parameters)] = (name, kind)
            return True
        family: Family = "control" if rule in _STRUCTURES else "xla"
        statement = Statement(opcode[1], family, _STRUCTURES.get(rule, rule), [name], [kind], [])
        if rule == "constant":
            statement.constant = literal(inside, kind)
        else:
            statement.operands = [
                part.rpartition(" ")[2].removeprefix("%") for part in split_list(inside)
            ]
        if rest:
            statement.attributes = _attributes(STRING.sub('""', rest))
            statement.source = self.source(rest) if "metadata=" in rest else (None, None)
        self.add_details(statement, rule, rest)
        block.statements.append(statement)
        return True

    def add_details(self, statement: Statement, rule: str, rest: str) -> None:
        """Read what only some opcodes have. ``rest`` is the text after the operands."""
        if rule == "dot":
            statement.attributes.setdefault("lhs_contracting", [])
            statement.attributes.setdefault("rhs_contracting", [])
        elif rule == "bitcast":  # with another layout, it is a transposition
            names = statement.operands[:1] + statement.results
            layouts = [self.layouts.get(name, "") for name in names]
            statement.attributes["layouts"] = [
                integers(layout.partition(":")[0]) for layout in layouts
            ]
        elif rule == "custom_call":
            _library_call(statement, rest)
        elif rule.endswith("_done"):
            statement.family, statement.rule = "control", "done"
        elif rule == "async_start":
            statement.family, statement.rule = "control", "call"
        if statement.family == "control":
            _control(statement, rest)

    def close(self, *, whole: bool) -> None:
        """End the open computation. Without a ROOT, it returns its last instruction."""
        if block := self.block:
            block.parameters = [self.parameters[number] for number in sorted(self.parameters)]
            if whole and not self.root:
                self.rootless.append(block.name)
            if not whole:
                block.returns = None
            elif self.root:
                block.returns = [self.root]
            elif block.statements:
                block.returns = block.statements[-1].results
            else:
                block.returns = [name for name, _ in block.parameters[-1:]]
        self.block, self.root, self.parameters = None, None, {}

    def read(self, line: str) -> None:
        if self.block and (start := _INSTRUCTION.match(line)):
            if not self.instruction(self.block, line, start):
                self.module.unreadable.append(line)
        elif self.block and line.startswith("}"):
            self.close(whole=True)
        elif line.endswith("{") and (found := _COMPUTATION.fullmatch(line)):
            self.close(whole=False)
            self.block = self.module.functions[found[2]] = Block(found[2])
            if found[1]:
                self.module.entries.append(self.block)
        elif line in _TABLES:
            self.table = line
        elif not self.block and (found := _TABLE_ROW.fullmatch(line)):
            self.tables[self.table, found[1]] = found[2] or found[3] or ""


def _instructions(text: str) -> list[str]:
    """The lines, with an instruction that runs over several joined into one."""
    lines: list[list[str]] = [[""]]
    for raw in _COMMENT.sub("", text).split("\n"):
        line = raw.strip()
        goes_on = lines[-1][-1].endswith((",", "(", "=")) and " = " in lines[-1][0] + " "
        if goes_on and line != "}" and not _INSTRUCTION.match(line):
            lines[-1].append(line)
        elif line and not line.startswith("//"):
            lines.append([line])
    return [" ".join(parts) for parts in lines]


def parse_hlo(text: str, *, bounds: bool = True) -> list[Module]:
    """Each module in the text. A dimension ``<=N`` is N if ``bounds``, and otherwise unknown."""
    readers = [_ModuleReader(Module())]
    for line in _instructions(text if bounds else _BOUNDED_SIZE.sub("?", text)):
        if "HloModule" in line and (found := _MODULE.search(line)):
            readers.append(_ModuleReader(Module(found[1])))
        else:
            readers[-1].read(line)
    has_bounds = bounds and _BOUNDED_SIZE.search(text)
    is_printed_by_xla = "ROOT " in text or "entry_computation_layout" in text
    for reader in readers:
        reader.close(whole=False)
        module = reader.module
        if is_printed_by_xla:
            module.faults += [f"{name} has no ROOT instruction" for name in reader.rootless]
        if module.name and not module.entries:
            # XLA marks the entry of each module that it prints, so this is by hand or cut off.
            if len(module.functions) == 1 and "entry_comp" not in text:
                module.entries = list(module.functions.values())
            else:
                module.entries = [Block(module.name)]
        module.has_bounds = bool(has_bounds)
    return [reader.module for reader in readers if reader.module.entries]


READER = GraphReader(
    name="an HLO module",
    how_to_record="as text, from HloModule … on",
    recognises=holding(HEADER),
    read=lambda file, given: parse_hlo(file.text(), bounds=not given),
    format="hlo",
    header=HEADER,
    has_numbered_rows=True,
)
