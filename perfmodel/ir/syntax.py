"""What a reader makes of its text: blocks of statements that refer to each other by name."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cochange.common.errors import CochangeError
from cochange.common.textfiles import to_text
from perfmodel.cost.formulas import Shape, elements
from perfmodel.cost.values import Form, Value
from perfmodel.ir.graph import Family

MAX_NESTING = 100
_MAX_LITERAL_CHARACTERS = 30 * 2**16
STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"')
_BRACKET = re.compile(rf"{STRING.pattern}|->|<=|[][(){{}}<>,]")
_INTEGER = re.compile(r"(?<![\w.])-?\d{1,19}(?![\w.])")
_NUMBER = re.compile(r"0x[0-9A-Fa-f]+|-?(?:\d+\.?\d*(?:[eE][-+]?\d+)?|inf|nan)|true|false")

SourceLine = tuple[str | None, int | None]


class Type(NamedTuple):
    """A declared type. A sequence of numbers has a ``dtype``, and a tuple has ``items``."""

    form: Form = "tensor"
    dtype: str | None = None
    shape: Shape | None = None
    items: tuple[Type, ...] | None = None

    def value(self, name: str) -> Value:
        """A value of which only this is known."""
        items = None
        if self.items is not None:
            items = tuple(item.value(f"{name}#{n}") for n, item in enumerate(self.items))
        return Value(name, self.form, self.dtype, self.shape, None, items)


@dataclass(slots=True)
class Statement:
    """One operation. In the ``control`` family, ``rule`` is a structure that `flatten` resolves."""

    operator: str
    family: Family
    rule: str
    results: list[str]
    types: list[Type]
    operands: list[str]
    attributes: dict[str, Any] = field(default_factory=dict)
    source: SourceLine = (None, None)
    blocks: list[Block] = field(default_factory=list)
    callees: list[str] = field(default_factory=list)
    constant: Any = None


@dataclass(slots=True, eq=False)
class Block:
    """A function or a region.

    It is cut off if ``returns`` is None. ``symbols`` names the parameters' dynamic axes.
    """

    name: str = ""
    parameters: list[tuple[str, Type]] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    returns: list[str] | None = None
    symbols: dict[tuple[str, int], str] = field(default_factory=dict)


@dataclass(eq=False)
class Module:
    """Functions that can call each other, of which ``entries`` are the programs.

    ``unreadable`` has the lines that were left out, and ``faults`` says what else shows damage.
    """

    name: str = ""
    functions: dict[str, Block] = field(default_factory=dict)
    entries: list[Block] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    has_bounds: bool = False  # some sizes are only upper bounds

    def drop_repeats(self) -> None:
        """Leave out each statement that defines a name again, which no compiler prints."""
        pending = list(dict.fromkeys([*self.entries, *self.functions.values()]))
        while pending:
            block = pending.pop()
            defined: set[str] = set()
            kept = []
            for statement in block.statements:
                if defined.isdisjoint(statement.results):
                    kept.append(statement)
                    pending += statement.blocks
                else:
                    self.faults.append(f"{statement.results[0]} is defined twice")
                defined.update(statement.results)
            block.statements = kept


def require_shallow(depth: int) -> None:
    """Refuse brackets or regions that nest deeper than any compiler writes them."""
    if depth > MAX_NESTING:
        raise CochangeError(
            f"The IR nests over {MAX_NESTING} levels deep, which is the limit. Check that it is IR."
        )


def split_list(text: str) -> list[str]:
    """The parts between the commas that stand outside all brackets and strings."""
    parts, start, depth = [], 0, 0
    for mark in _BRACKET.finditer(text):
        token = mark[0]
        if token == "," and not depth:
            parts.append(text[start : mark.start()].strip())
            start = mark.end()
        elif token in "([{<":
            depth += 1
            require_shallow(depth)
        elif token in ")]}>":
            depth -= 1
    last = text[start:].strip()
    return [*parts, last] if last else parts


def closing(text: str, start: int) -> int:
    """Where the bracket at ``start`` closes, or -1."""
    depth = 0
    for mark in _BRACKET.finditer(text, start):
        token = mark[0]
        if token in "([{<":
            depth += 1
        elif token in ")]}>":
            depth -= 1
        if not depth:
            return mark.start()
    return -1


def integers(text: str) -> list[int]:
    """The integers that stand alone in the text."""
    return [int(found) for found in _INTEGER.findall(text)]


def size(text: str) -> int | None:
    """One axis of a shape. Anything but a plain number is dynamic."""
    text = text.strip()
    return int(text) if text.isdecimal() and len(text) < 20 else None


def source_file(name: str) -> str | None:
    """A path less PyTorch/XLA's ``function@``. None for no file, such as ``<string>``."""
    name = re.sub(r"^(?:\w+|<\w+>)@", "", name.strip())
    return None if not name or name == "-" or (name[0] == "<" and name[-1] == ">") else name


def from_bits(raw: bytes, dtype: str) -> np.ndarray:
    """Little-endian elements. bfloat16 comes as float32."""
    if dtype == "bfloat16":
        return (np.frombuffer(raw, "<u2").astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(raw, np.dtype(dtype).newbyteorder("<"))


def _number(token: str, dtype: str) -> bool | int | float:
    if token in ("true", "false") or dtype == "bool":
        return token not in ("false", "0")
    if "float" not in dtype:
        return int(token, 0)
    # The bits of an infinity, a NaN, or a number that decimals would not give back.
    if token.startswith("0x"):
        width = 2 if dtype == "bfloat16" else np.dtype(dtype).itemsize
        return float(from_bits(int(token, 16).to_bytes(width, "little"), dtype)[0])
    return float(token)


def literal(text: str, kind: Type) -> Any:
    """A constant's one number or its array. None if elided, large or of a type that NumPy lacks."""
    dtype = kind.dtype
    count = 1 if kind.form == "scalar" else elements(kind.shape)
    if dtype is None or "complex" in dtype:
        return None
    if "..." in text or len(text) > _MAX_LITERAL_CHARACTERS:
        return None
    try:
        if text.startswith('"0x'):
            numbers = from_bits(bytes.fromhex(text[3:-1]), dtype).tolist()
        else:
            numbers = [_number(token, dtype) for token in _NUMBER.findall(text)]
        if len(numbers) == 1:
            return numbers[0]
        if not numbers or len(numbers) != count:
            return None
        array = np.array(numbers, "float32" if dtype == "bfloat16" else dtype)
        return array.reshape(kind.shape)  # type: ignore[arg-type]
    except (ValueError, TypeError, OverflowError):
        return None


def _escaped_byte(found: re.Match[bytes]) -> bytes:
    octal, hexadecimal, character = found.groups()
    return character or bytes([int(octal, 8) if octal else int(hexadecimal, 16)])


def unescaped(text: str) -> str:
    """A string as XLA (octal) or MLIR (hexadecimal) escapes it."""
    if "\\" not in text:
        return text
    raw = re.sub(rb"\\(?:([23][0-7]{2})|([0-9A-F]{2})|(.))", _escaped_byte, text.encode())
    return to_text(raw)
