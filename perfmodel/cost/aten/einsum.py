"""The cost of ``einsum``, contracted as PyTorch does: by its path, or else from left to right."""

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


def einsum(equation: str, operands: list[Value], path: list[int]) -> Product:
    """A step that sums over an axis of both sides is a matrix product. The rest is other FLOPs.

    ``path`` has the positions of the two terms of each step, whose result then comes last.
    """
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
    if len(terms) == 1 and terms[0] - set(kept):
        other_flops.append(count(terms[0]))
    for step in range(len(terms) - 1):
        first, second = sorted(path[2 * step : 2 * step + 2]) if path else (0, 1)
        right, left = terms.pop(second), terms.pop(first)
        needed_later = set(kept).union(*terms)
        for side, other_side in ((left, right), (right, left)):
            if side - other_side - needed_later:  # summed on its own first
                other_flops.append(count(side))
        contracted = (left & right) - needed_later
        result = (left | right) & needed_later
        if contracted:
            matrix_flops.append(times(2, count(result | contracted)))
        else:
            other_flops.append(count(result))
        terms.insert(len(terms) if path else 0, result)
    return Product([tuple(sizes[label] for label in kept)], total(matrix_flops), total(other_flops))
