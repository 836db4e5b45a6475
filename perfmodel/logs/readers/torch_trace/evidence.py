"""What the profiler leaves out of an operator's event, found in the events in and around it.

- **The result's shape**, where the inputs do not tell it (packed weights, unrecorded indices), is
  that of the tensor which the operator allocates.
- **The element type of a list of tensors** is that of a tensor of the same shape: one that the
  operator's children take, or else the latest that was made or used before it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TypeAlias

from perfmodel.cost.formulas import Shape, elements
from perfmodel.logs.readers.torch_trace.counting import Event
from perfmodel.logs.readers.torch_trace.work import Evidence, Operator, traced_operator

Dtypes: TypeAlias = dict[Shape | None, str | None]


def _result_shape(operator: Operator, children: Sequence[Operator]) -> Shape | None:
    """The first shape that a child lays out and that can be the result's."""
    source = operator.typed[0].shape if operator.typed else None
    for child in children:
        shape = child.laid_out
        if shape is None or source is None:
            continue
        if operator.work.kind == "matmul":
            fits = len(shape) > 1 and elements(shape[:-1]) == elements(source[:-1])
        elif operator.work.kind == "convolution":
            fits = len(shape) == len(source) and shape[0] == source[0]
        else:
            fits = child.work.operator == "aten::as_strided"
        if fits:
            return shape
    return None


def _list_dtype(operator: Operator, children: Sequence[Operator], latest: Dtypes) -> str | None:
    shapes = operator.listed_shapes
    for child in children:
        for value in child.typed:
            if value.shape in shapes or (value.shape and value.shape == operator.result.shape):
                return value.dtype
    dtypes = [latest[shape] for shape in shapes if shape in latest and shape != (0,)]
    return dtypes[0] if len(set(dtypes)) == 1 else None


def with_evidence(operator: Operator, evidence: Evidence) -> Operator:
    """The operator, costed again."""
    return traced_operator(operator.work.operator, operator.inputs, evidence)


def complete(
    events: Sequence[Event], latest: Dtypes, cost: Callable[[Operator, Evidence], Operator]
) -> None:
    """Cost again each of some nested events for which the others hold evidence.

    ``latest`` is the last type of each shape on their thread, and is brought up to date.
    """
    children: dict[Event, list[Operator]] = defaultdict(list)
    for event in events:
        outer = event.parent.operator if event.parent else None
        if event.operator and event.parent and outer and outer.lacks_evidence:
            children[event.parent].append(event.operator)
    for event in events:
        operator = event.operator
        if operator is None:
            continue
        if operator.lacks_evidence:
            inner = children.get(event, [])
            evidence = Evidence(
                result=_result_shape(operator, inner) if operator.lacks_result else None,
                list_dtype=_list_dtype(operator, inner, latest),
            )
            operator = cost(operator, evidence)
            event.work = operator.work
        latest.update(operator.dtype_by_shape)
