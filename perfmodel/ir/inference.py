"""The results of one statement: what the file declares, completed from the operands."""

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
    if value.form != "tensor" or known.form != "tensor":
        return value
    value.dtype = value.dtype or known.dtype
    if value.shape is None:
        value.shape = known.shape
    elif None in value.shape and known.shape is not None and len(known.shape) == len(value.shape):
        pairs = zip(value.shape, known.shape, strict=True)
        value.shape = tuple(other if size is None else size for size, other in pairs)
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


def _keep_constant(name: str, args: Sequence[Value], result: Value, folded: Value) -> None:
    """Tracing computes sizes on tensors without axes. Keep such a tensor's value, if exact."""
    if name != "NumToTensor":
        if any(arg.shape or arg.dtype == "float64" for arg in args):
            return
        if not isinstance(folded.constant, int):
            return
    if result.dtype in (None, folded.dtype):
        result.constant = folded.constant


def _complete_aten_types(name: str, args: Sequence[Value], results: list[Value]) -> None:
    if any(arg.form == "sequence" or (arg.form == "tensor" and arg.shape is None) for arg in args):
        type_weights(name, args, results)
    if any(map(_is_open, results)):
        for value, found in zip(results, aten_results(name, args), strict=False):
            refine(value, found)
            if value.form == "sequence" and not value.items:
                value.items = found.items


def _infer_aten(name: str, args: Sequence[Value], results: list[Value]) -> bool:
    """Complete the results in place, and tell whether the statement is an operator."""
    folded = fold_aten(name, args) if args and len(results) == 1 else None
    if folded and (name == "__getitem__" or folded.form == "sequence"):
        results[0] = refine(folded, results[0])
        return False
    if name == "__getitem__" or next(tensors(results), None) is None:
        if folded:
            results[0].constant = folded.constant
        return False
    if folded:
        _keep_constant(name, args, results[0], folded)
    if name == "NumToTensor":
        refine(results[0], Value(dtype=args[0].dtype if args else None, shape=()))
        if results[0].constant is not None or results[0].dtype == "int64":
            return False
    _complete_aten_types(name, args, results)
    if args and is_view(name, args, results):
        _share(args[0], results)
    return True


def _infer_xla(statement: Statement, args: Sequence[Value], results: list[Value]) -> bool:
    """Complete the results in place, and tell whether the statement is an operator."""
    name, attributes = statement.rule, statement.attributes
    for value in tensors(results):
        if _is_open(value):
            refine(value, Value(shape=xla_shape(name, args, value.shape, attributes)))
    if results:
        results[0].constant = fold_xla(name, args, results[0], attributes)
    if args and results and name in ("reshape", "dynamic_reshape") and args[0].size is None:
        # A reshape keeps the count of elements, so its result can tell its operand's size.
        refine(args[0], Value(shape=xla_shape("reshape", results, args[0].shape, {})))
    if args and name in VIEWS:
        _share(args[0], results)
    return name != "get_dimension_size"


def infer(statement: Statement, args: Sequence[Value]) -> tuple[list[Value], bool]:
    """The results, and whether the statement is an operator: work on sizes and lists is not."""
    results = declared(statement)
    if statement.family == "aten":
        return results, _infer_aten(statement.rule, args, results)
    if statement.family == "xla":
        return results, _infer_xla(statement, args, results)
    return results, True
