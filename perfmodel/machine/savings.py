"""What a log's matrix products would save in a narrower type, or with requests batched.

For each product, the time model predicts `gemm` on it as logged and as changed. The ratio of the
two is applied to the logged time. So the estimate assumes kernels that gain as much from the
change as ours do on the measured machine. It leaves out the time to quantise activations, and
says nothing of accuracy.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from cochange.common.notes import note
from cochange.common.public import public
from perfmodel.logs.reading import Source, read_calls
from perfmodel.machine.logged import logged_products, on_cpu
from perfmodel.machine.model import Product, predict_seconds
from perfmodel.machine.reading import read_machine
from perfmodel.machine.roofs import Machine

COLUMNS = {
    "change": "str",
    "kind": "str",
    "calls": "int64",
    "logged_seconds": "float64",
    "saved_seconds": "float64",
    "saved_share": "float64",
}
_FEWEST_WEIGHTS = 2**16  # a smaller right operand, or a batch of them, is likelier an activation
_MOST_ROWS_TO_BATCH = 16


def _as_bfloat16(product: Product) -> Product | None:
    if product.precision.b.bytes <= 2:
        return None
    return product._replace(dtype="bfloat16")


def _with_int8_weights(product: Product) -> Product | None:
    if not product.precision.b.is_float or product.dtype == "float64":
        return None
    return product._replace(weight_dtype="int8")


def _as_int8(product: Product) -> Product | None:
    if product.dtype == "int8":
        return None
    return product._replace(dtype="int8", weight_dtype="", fused=False)


def _batched(product: Product, requests: int) -> Product | None:
    if product.m > _MOST_ROWS_TO_BATCH:
        return None
    return product._replace(m=product.m * requests)


_CHANGES: list[tuple[str, str, Callable[[Product], Product | None]]] = [
    ("bfloat16", "type", _as_bfloat16),
    ("int8 weights", "type", _with_int8_weights),
    ("int8", "type", _as_int8),
    ("4 requests at once", "batch", partial(_batched, requests=4)),
    ("16 requests at once", "batch", partial(_batched, requests=16)),
]


@public
def estimate_savings(
    calls: Source | Sequence[Source], machine: Machine | str | os.PathLike[str]
) -> pd.DataFrame:
    """Estimate what a narrower type or a larger batch would save in a log's products with weights.

    Parameters
    ----------
    calls
        A calls table, or anything else that `read_calls` takes. Only calls on the CPU count.
    machine
        A `Machine`, or its file. One that has only float32 and float64 gives no changes of type.

    Returns
    -------
    pandas.DataFrame
        One row for each ``change`` that applies, the largest saving first. Its ``kind`` is type or
        batch. ``calls`` and ``logged_seconds`` are those of the calls that it applies to.
        ``saved_seconds`` is the saving on them, for the same work, and ``saved_share`` is that
        over the time of the whole log, from 0 to 1. The rows are alternatives: do not add them.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.estimate_savings("example:zendnn", "example:reference")["change"].tolist()
    ['16 requests at once', '4 requests at once']
    """
    machine = read_machine(machine)
    calls = read_calls(calls)
    changes = possible_changes(logged_products(on_cpu(calls)))
    ratios = time_ratios(changes, partial(predict_seconds, machine))
    if ratios.isna().any():
        note(
            "The machine file has no rates for bfloat16, float16 or int8, so what needs them is "
            "left out. Measure again with: python -m perfmodel machine"
        )
    if changes.empty:
        note("The log has no product with weights, on the CPU, that a change applies to.")
    return summed_savings(changes, ratios, log_seconds=calls["seconds"].sum())


def possible_changes(logged: pd.DataFrame) -> pd.DataFrame:
    """A row for each change and each of the `logged_products` that it applies to."""
    rows = []
    for product, calls, total in logged[["product", "calls", "total"]].itertuples(index=False):
        if product.batch == 1 and product.n * product.k >= _FEWEST_WEIGHTS:
            for change, kind, apply in _CHANGES:
                changed = apply(product)
                if changed is not None:
                    rows.append((change, kind, product, changed, calls, total))
    return pd.DataFrame(
        rows, columns=["change", "kind", "product", "changed", "calls", "logged_seconds"]
    )


def time_ratios(changes: pd.DataFrame, seconds_of: Callable[[Product], float]) -> pd.Series:
    """For each of the `possible_changes`, the time of a row of A after it over that before."""
    products = {*changes["product"], *changes["changed"]}
    for_a_row = {product: seconds_of(product) / product.m for product in products}
    pairs = zip(changes["product"], changes["changed"], strict=True)
    ratios = [for_a_row[changed] / for_a_row[product] for product, changed in pairs]
    return pd.Series(ratios, index=changes.index, dtype=float)


def summed_savings(changes: pd.DataFrame, ratios: pd.Series, log_seconds: float) -> pd.DataFrame:
    """The table of `estimate_savings`, from the ratios that are known."""
    saved = changes.assign(saved_seconds=changes["logged_seconds"] * (1 - ratios))[ratios.notna()]
    groups = saved.groupby(["change", "kind"], as_index=False)
    table = groups[["calls", "logged_seconds", "saved_seconds"]].sum()
    table["saved_share"] = table["saved_seconds"] / log_seconds
    table = table.sort_values(["saved_seconds", "change"], ascending=[False, True])
    return table.astype(COLUMNS).reset_index(drop=True)
