"""Turning the arguments of a printed call into names of values."""

from __future__ import annotations

import ast
import itertools

from perfmodel.cost.aten.promotion import SCALAR_TYPES
from perfmodel.cost.dtypes import dtype_name
from perfmodel.cost.values import Form, number
from perfmodel.ir.syntax import Block, Statement, Type, require_shallow

_TYPE_NUMBERS = {dtype: code for code, dtype in reversed(SCALAR_TYPES.items())}


def dotted(node: ast.expr) -> str | None:
    """``torch.ops.aten.add`` or ``self.layers.0.fc``, however its attributes are written."""
    parts = []
    while not isinstance(node, ast.Name):
        match node:
            case ast.Attribute(value=owner, attr=name):
                parts.append(name)
            case ast.Call(func=ast.Name(id="getattr"), args=[owner, ast.Constant(value=str(name))]):
                parts.append(name)
            case _:
                return None
        node = owner
    return ".".join([node.id, *reversed(parts)])


def dtype_number(node: ast.expr) -> int | None:
    """The number by which PyTorch's operators know ``torch.float16`` and the like."""
    path = dotted(node) or ""
    return _TYPE_NUMBERS.get(dtype_name(path) or "") if path.startswith("torch.") else None


def _literal(node: ast.expr) -> object:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(value) | float(value))):
            return -value
        case ast.UnaryOp(op=ast.USub(), operand=ast.Name(id="inf")):
            return float("-inf")
        case ast.Name(id="inf" | "nan" as name):
            return float(name)
    code = dtype_number(node)
    return ... if code is None else code


class Arguments:
    """Adds to a block the statements that make constants and lists, and knows each name's form."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.forms: dict[str, Form] = {name: kind.form for name, kind in block.parameters}
        self.tensor_lists: set[str] = set()
        self._numbers = itertools.count()

    def add(self, statement: Statement) -> None:
        """Append a statement."""
        self.block.statements.append(statement)
        for name, kind in zip(statement.results, statement.types, strict=True):
            self.forms[name] = kind.form
            if kind.form == "sequence" and kind.dtype is None:
                self.tensor_lists.add(name)

    def made(self, rule: str, kind: Type, operands: list[str], constant: object = None) -> str:
        """The name of a new value that is no operator's result."""
        name = f"{rule}.{next(self._numbers)}"
        self.add(Statement(rule, "control", rule, [name], [kind], operands, constant=constant))
        return name

    def form(self, node: ast.expr) -> Form:
        """Whether the argument is a tensor, a number or a list."""
        if isinstance(node, ast.Name) and node.id in self.forms:
            return self.forms[node.id]
        return "sequence" if isinstance(node, ast.List | ast.Tuple) else "other"

    def _packed(self, items: list[ast.expr], depth: int) -> str:
        require_shallow(depth)
        operands = [self.name_of(item, depth + 1) for item in items]
        holds_tensors = any(self.form(item) == "tensor" for item in items)
        return self.made("pack", Type("sequence", None if holds_tensors else "int64"), operands)

    def name_of(self, node: ast.expr, depth: int = 0) -> str:
        """The name of the argument's value."""
        match node:
            case ast.Name(id=name) if name in self.forms or name not in ("inf", "nan", "Ellipsis"):
                return name
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return self._packed(items, depth)
            case ast.Call(func=ast.Name(id="slice"), args=items):
                return self._packed(items, depth)
            case ast.Slice(lower=lower, upper=upper, step=step):
                return self._packed(
                    [at or ast.Constant(None) for at in (lower, upper, step)], depth
                )
        value = _literal(node)
        if value is None:
            return self.made("constant", Type("none"), [])
        if isinstance(value, int | float):
            return self.made("constant", Type("scalar", number(value).dtype), [], value)
        return self.made("constant", Type("other"), [], value if isinstance(value, str) else None)
