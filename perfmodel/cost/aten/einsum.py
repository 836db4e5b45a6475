"""The cost of ``einsum``, contracted from left to right as PyTorch does when given no path."""

from __future__ import annotations

from perfmodel.cost.aten.arguments import Product
from perfmodel.cost.formulas import elements, total
from perfmodel.cost.values import Value, times


def _labels(term: str, rank: int) -> list[str]:
    """One label for each axis. Those under ``...`` are numbered from the right: .02, .01."""
    before, dots, after = term.partition("...")
    hidden = rank - len(before) - len(after) if dots else 0
    return [*before, *(f".{axis:02}" for axis in range(hidden, 0, -1)), *after]


def _result_labels(equation: str, labels: list[str]) -> list[str]:
    sources, arrow, target = equation.partition("->")
    if not arrow:
        target = "..." + "".join(sorted(label for label in labels if sources.count(label) == 1))
    before, dots, after = target.partition("...")
    hidden = [label for label in labels if label.startswith(".")] if dots else []
    return [*before, *sorted(hidden, reverse=True), *after]


def einsum(equation: str, operands: list[Value]) -> Product:
    """A step that sums over an axis of both sides is a matrix product. The rest is other FLOPs."""
    equation = equation.replace(" ", "")
    sizes: dict[str, int | None] = {}
    terms = []  # each operand's labels, less those that it only broadcasts
    for term, operand in zip(equation.partition("->")[0].split(","), operands, strict=True):
        shape = operand.shape or ()
        axes = list(zip(_labels(term, len(shape)), shape, strict=True))
        for label, size in axes:
            if sizes.get(label) in (None, 1):
                sizes[label] = size
        terms.append({label for label, size in axes if size != 1})
    kept = _result_labels(equation, list(sizes))

    def count(labels: set[str]) -> int | None:
        return elements([sizes[label] for label in labels])

    matrix_flops: list[int | None] = []
    other_flops: list[int | None] = []
    left = terms[0]
    for position, right in enumerate(terms[1:], 1):
        needed_later = set(kept).union(*terms[position + 1 :])
        for side, other_side in ((left, right), (right, left)):
            if side - other_side - needed_later:  # summed on its own first
                other_flops.append(count(side))
        contracted = (left & right) - needed_later
        left = (left | right) & needed_later
        if contracted:
            matrix_flops.append(times(2, count(left | contracted)))
        else:
            other_flops.append(count(left))
    if len(terms) == 1 and left - set(kept):
        other_flops.append(count(left))
    return Product([tuple(sizes[label] for label in kept)], total(matrix_flops), total(other_flops))
