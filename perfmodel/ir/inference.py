"""The results of one statement: what the file declares, completed by what follows from the operands."""

from __future__ import annotations

from collections.abc import Sequence

from perfmodel.cost.aten.costs import is_view
from perfmodel.cost.aten.shapes import aten_results
from perfmodel.cost.aten.weights import type_weights
from perfmodel.cost.values import Value, tensors
from perfmodel.cost.xla.costs import VIEWS
from perfmodel.cost.xla.shapes import xla_shape
from perfmodel.ir.folding import fold_aten, fold_xla, numbers
from perfmodel.ir.syntax import Statement, Type


def refine(value: Value, known: Value | Type) -> Value:
    """Fill in what the value's type leaves open, and return the value."""
    if value.form == "tensor" == known.form:
        value.dtype = value.dtype or known.dtype
        if value.shape is None:
            value.shape = known.shape
        elif (
            known.shape is not None and None in value.shape and len(known.shape) == len(value.shape)
        ):
            value.shape = tuple(
                b if a is None else a for a, b in zip(value.shape, known.shape, strict=True)
            )
    return value


def declared(statement: Statement) -> list[Value]:
    """The statement's results, of which only their declared types are known."""
    types = statement.types or [Type("scalar")] * len(statement.results)
    return [kind.value(name) for name, kind in zip(statement.results, types, strict=False)]


def constant(statement: Statement) -> list[Value]:
    """The result of a statement that states one."""
    results = declared(statement)
    for value in results:
        if isinstance(statement.constant, list):
            value.items = numbers(statement.constant).items
        else:
            value.constant = statement.constant
    return results


def _share(source: Value, results: Sequence[Value]) -> None:
    for value in tensors(results):
        value.base, value.span = source.base or source, source.bytes


def _is_open(value: Value) -> bool:
    return (
        value.form != "tensor" or value.dtype is None or value.shape is None or None in value.shape
    )


def _aten(name: str, args: Sequence[Value], results: list[Value]) -> bool:
    folded = fold_aten(name, args) if args and len(results) == 1 else None
    if folded and (name == "__getitem__" or folded.form == "sequence"):
        results[0] = refine(folded, results[0])
        return False
    if name == "__getitem__" or not any(True for _ in tensors(results)):
        if folded:
            results[0].constant = folded.constant
        return False
    if folded and (
        name == "NumToTensor"
        or all(arg.shape in (None, ()) and arg.dtype != "float64" for arg in args)
    ):
        integral = isinstance(folded.constant, int) or name == "NumToTensor"
        results[0].constant = (
            folded.constant if integral and results[0].dtype in (None, folded.dtype) else None
        )
    if name == "NumToTensor":
        refine(results[0], Value(dtype=args[0].dtype if args else None, shape=()))
        if results[0].constant is not None or results[0].dtype == "int64":
            return False
    if any(arg.form == "sequence" or (arg.form == "tensor" and arg.shape is None) for arg in args):
        type_weights(name, args, results)
    if any(map(_is_open, results)):
        for value, found in zip(results, aten_results(name, args), strict=False):
            refine(value, found)
            value.items = value.items or (found.items if value.form == "sequence" else None)
    if args and is_view(name, args, results):
        _share(args[0], results)
    return True


def _xla(statement: Statement, args: Sequence[Value], results: list[Value]) -> bool:
    name, attributes = statement.rule, statement.attributes
    for value in tensors(results):
        if _is_open(value):
            refine(value, Value(shape=xla_shape(name, args, value.shape, attributes)))
    if results:
        results[0].constant = fold_xla(name, args, results[0], attributes)
    if args and results and name in ("reshape", "dynamic_reshape") and args[0].size is None:
        refine(
            args[0], Value(shape=xla_shape("reshape", results, args[0].shape, {}))
        )  # it keeps the count of elements
    if args and name in VIEWS:
        _share(args[0], results)
    return name != "get_dimension_size"


def infer(statement: Statement, args: Sequence[Value]) -> tuple[list[Value], bool]:
    """The results, and whether the statement is an operator at all: work on sizes and lists is not."""
    results = declared(statement)
    if statement.family == "aten":
        return results, _aten(statement.rule, args, results)
    return results, _xla(statement, args, results) if statement.family == "xla" else True
