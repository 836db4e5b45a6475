"""Which products of a log are replayed, with a note on each kind of call that is not."""

from __future__ import annotations

from collections import Counter

import pandas as pd

from cochange.common.errors import counted
from perfmodel.kernels.codegen.dtypes import DTYPES
from perfmodel.machine.model import Product
from perfmodel.replay.timing import memory_needed
from perfmodel.units import duration

MOST_FLOPS = 10**12
"""A single call of more FLOPs than this is left out: with its repeats it would run for minutes."""

_SIZES = ["batch", "m", "n", "k"]
_BATCH_AXES = r"^(?P<left>[\dx]*?)\d+x\d+:(?P<right>[\dx]*?)\d+x\d+(?: |$)"


def logged_products(calls: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """One row for each distinct product and device, the most time first.

    The columns are product, device, calls, and the median and total seconds.
    """
    kept = _without(calls, calls["kind"] != "matmul", "not a matrix product", notes)
    kept = _without(kept, ~kept["dtype"].isin(list(DTYPES)), "neither float32 nor float64", notes)
    is_sized = (kept[_SIZES].fillna(0) > 0).all(axis=1)
    kept = _without(kept, ~is_sized, "of unknown or zero size", notes)

    post_ops = kept["shape"].str.replace(r"^[^+]*", "", regex=True)
    is_fused = post_ops.str.contains("swish|silu") & post_ops.str.contains("mul")
    notes += _simplifications(kept, has_other_post_ops=(post_ops != "") & ~is_fused)
    layout = kept["code_path"].str.contains(r"\btransb\b").map({True: "nk", False: "kn"})

    groups = kept.assign(layout=layout, fused=is_fused).groupby([*Product._fields, "device"])
    logged = groups["seconds"].agg(calls="size", median="median", total="sum").reset_index()
    products = [Product(**fields) for fields in logged[list(Product._fields)].to_dict("records")]
    logged["product"] = pd.Series(products, dtype=object)
    return logged.sort_values("total", ascending=False, kind="stable")


def _without(calls: pd.DataFrame, unfit: pd.Series, why: str, notes: list[str]) -> pd.DataFrame:
    if unfit.any():
        notes.append(_left_out(why, int(unfit.sum()), calls.loc[unfit, "seconds"].sum()))
    return calls[~unfit]


def _left_out(why: str, calls: int, seconds: float) -> str:
    return f"Left out {counted(calls, 'call')} ({duration(seconds)} in the log): {why}."


def _simplifications(calls: pd.DataFrame, has_other_post_ops: pd.Series) -> list[str]:
    """Notes on the calls that run in a simpler form than the logged one."""
    is_transposed = calls["code_path"].str.contains(r"\btransa\b") & (calls["m"] > 1)
    batch_axes = calls["shape"].str.extract(_BATCH_AXES).dropna()
    is_broadcast = batch_axes["left"] != batch_axes["right"]
    affected = {
        "had a bias or post-ops other than SiLU·multiply, and ran without them": has_other_post_ops,
        "had a transposed left operand, and ran with a plain one": is_transposed,
        "shared an operand across a batch, and ran with one for each product": is_broadcast,
    }
    return [
        f"{counted(int(rows.sum()), 'call')} {what}."
        for what, rows in affected.items()
        if rows.any()
    ]


def within_limits(
    logged: pd.DataFrame, *, budget: int, shapes: int, notes: list[str]
) -> pd.DataFrame:
    """The rows of `logged_products` that fit the memory budget, up to this many shapes."""
    chosen: dict[int, Product] = {}
    calls: Counter[str] = Counter()
    seconds: Counter[str] = Counter()
    for index, product, count, total in logged[["product", "calls", "total"]].itertuples():
        if len(chosen) >= shapes:
            why = f"beyond the {counted(shapes, 'shape')} with the most time (raise --shapes)"
        elif memory_needed([*chosen.values(), product]) > budget:
            why = f"too large for the memory budget of {budget / 1e9:.3g} GB (raise --memory)"
        elif product.flops > MOST_FLOPS:
            why = f"over {MOST_FLOPS:.0e} FLOPs each"
        else:
            chosen[index] = product
            continue
        calls[why] += count
        seconds[why] += total
    notes += [_left_out(why, calls[why], seconds[why]) for why in calls]
    return logged.loc[list(chosen)].reset_index(drop=True)
