"""The work that one row of a table describes."""

from __future__ import annotations

import re

from perfmodel.cost.formulas import Shape
from perfmodel.logs.products import known_dtype, operands, product
from perfmodel.logs.readers.tables.columns import COUNTS, PRODUCT_SIZES
from perfmodel.logs.readers.tables.numerals import whole_number
from perfmodel.logs.work import Work, path_name

_SHAPES = re.compile(r"\d{1,18}(?:x\d{1,18})+(?::\d{1,18}(?:x\d{1,18})+){0,2}")
_TRANSPOSED = ("t", "c", "1", "true", "yes")


def row_work(cells: dict[str, str], *, decimal_mark: str, has_costs: bool) -> Work | None:
    """The work of a row, given as its filled cells by column. None if it cannot be read.

    A table that ``has_costs`` is a saved calls table: an empty cost there is an unknown one, and is
    not worked out.
    """
    counts = {name: whole_number(cells[name], decimal_mark) for name in COUNTS if name in cells}
    if None in counts.values():
        return None
    dtype = known_dtype(cells.get("dtype", "" if has_costs else "float32"))
    weight_dtype = known_dtype(cells.get("weight_dtype", ""))
    kind = cells.get("kind", "").lower()
    shapes = [] if has_costs else _operand_shapes(cells, counts, kind)
    has_shape_alone = "shape" in cells and not counts.keys() & PRODUCT_SIZES
    if shapes:
        result_dtype = "int32" if dtype in ("int8", "uint8") else dtype
        result_dtype = cells.get("result_dtype", result_dtype)
        work = product("matmul", shapes[0], shapes[1], [dtype, weight_dtype or dtype, result_dtype])
    elif has_costs or "flops" in counts or "bytes" in counts or has_shape_alone:
        shape = " ".join(f"{name}={count}" for name, count in counts.items())
        work = Work(operator=kind or "call", kind="other", dtype=dtype, shape=shape)
    else:
        return None

    # What the row itself says overrides what was worked out.
    fields = work._asdict()
    fields.update({name: cell for name, cell in cells.items() if name in fields})
    fields.update(counts, dtype=dtype, kind=kind or work.kind)
    fields["weight_dtype"] = weight_dtype or work.weight_dtype
    work = Work(**fields)
    route = path_name(
        work.implementation or work.operator,
        transa=cells.get("transa", "").lower() in _TRANSPOSED,
        transb=cells.get("transb", "").lower() in _TRANSPOSED,
    )
    device = re.sub(r"^cuda", "gpu", work.device.lower())
    return work._replace(code_path=work.code_path or route, device=device)


def _operand_shapes(cells: dict[str, str], counts: dict[str, int | None], kind: str) -> list[Shape]:
    """The two inputs, if the row is a matrix product."""
    if counts.keys() >= PRODUCT_SIZES:
        batch = counts.get("batch", 1)
        return operands(counts["m"], counts["n"], counts["k"], left=batch, right=batch)
    if kind not in ("", "matmul") or "flops" in counts:
        return []
    shapes = _parsed_shapes(cells.get("shape", ""))
    if "batch" in counts:
        return [(counts["batch"], *shape) if len(shape) == 2 else shape for shape in shapes]
    return shapes


def _parsed_shapes(cell: str) -> list[Shape]:
    """The operands that ``8x64:64x32`` or ``MxNxK`` names."""
    without_post_ops = cell.partition(" +")[0]
    text = re.sub(r"[×X*]", "x", without_post_ops).replace(" ", "").replace("@", ":")
    if not _SHAPES.fullmatch(text):
        return []
    shapes: list[Shape] = [tuple(map(int, part.split("x"))) for part in text.split(":")]
    if len(shapes) > 1:
        return shapes[:2]
    return operands(*shapes[0]) if len(shapes[0]) == 3 else []
