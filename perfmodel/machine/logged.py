"""A log's matrix products as `gemm` would run them, with a note on each kind that it cannot."""

from __future__ import annotations

import pandas as pd

from cochange.common.notes import note
from cochange.common.wording import counted
from perfmodel.kernels.codegen.dtypes import MOST_INT8_DEPTH, PRECISIONS
from perfmodel.machine.model import Product
from perfmodel.units import duration

_MOST_TYPES_NAMED = 5
_SIZES = ["batch", "m", "n", "k"]
_BATCH_AXES = r"^(?P<left>[\dx]*?)\d+x\d+:(?P<right>[\dx]*?)\d+x\d+(?: |$)"


def logged_products(calls: pd.DataFrame) -> pd.DataFrame:
    """One row for each distinct product and device, the most time first.

    The columns are product, device, calls, and the median and total seconds.
    """
    kept = _without(calls, calls["kind"] != "matmul", "not a matrix product")
    is_grouped = kept["shape"].str.contains(" grouped")
    kept = _without(kept, is_grouped, "grouped, with weights for each expert")
    kept = _in_known_types(kept)
    is_sized = (kept[_SIZES].fillna(0) > 0).all(axis=1)
    kept = _without(kept, ~is_sized, "of unknown or zero size")

    is_too_deep = (kept["dtype"] == "int8") & (kept["k"] > MOST_INT8_DEPTH)
    kept = _without(kept, is_too_deep, "so deep that an int32 sum may overflow")

    post_ops = kept["shape"].str.replace(r"^[^+]*", "", regex=True)
    is_fused = post_ops.str.contains("swish|silu") & post_ops.str.contains("mul")
    is_fused &= kept["dtype"] != "int8"
    _note_simplifications(kept, has_other_post_ops=(post_ops != "") & ~is_fused)
    layout = kept["code_path"].str.contains(r"\btransb\b").map({True: "nk", False: "kn"})

    groups = kept.assign(layout=layout, fused=is_fused).groupby([*Product._fields, "device"])
    logged = groups["seconds"].agg(calls="size", median="median", total="sum").reset_index()
    products = [Product(**fields) for fields in logged[list(Product._fields)].to_dict("records")]
    logged["product"] = pd.Series(products, dtype=object)
    return logged.sort_values("total", ascending=False, kind="stable")


def on_cpu(calls: pd.DataFrame) -> pd.DataFrame:
    """The calls that a CPU's roofs say something about."""
    return _without(calls, calls["device"] != "cpu", "not on the CPU")


def _in_known_types(calls: pd.DataFrame) -> pd.DataFrame:
    """The calls that `gemm` has kernels for, with ``weight_dtype`` as a `Product` has it."""
    logged = calls.reindex(columns=["dtype", "weight_dtype"]).fillna("").astype(str)
    left = logged["dtype"].replace("uint8", "int8")
    right = logged["weight_dtype"].replace("uint8", "int8")
    right = right.where(right != left, "")
    names = left.where(right == "", left + "*" + right)
    is_known = names.isin(list(PRECISIONS))
    others = ", ".join(sorted(set(names[~is_known].replace("", "unknown")))[:_MOST_TYPES_NAMED])
    unsigned = int((is_known & (logged == "uint8").any(axis=1)).sum())
    if unsigned:
        note(f"{counted(unsigned, 'call')} had a uint8 operand, which is taken as int8.")
    typed = calls.assign(dtype=left, weight_dtype=right)
    return _without(typed, ~is_known, f"in a type that gemm lacks ({others})")


def _without(calls: pd.DataFrame, unfit: pd.Series, why: str) -> pd.DataFrame:
    if unfit.any():
        note_left_out(why, int(unfit.sum()), calls.loc[unfit, "seconds"].sum())
    return calls[~unfit]


def note_left_out(why: str, calls: int, seconds: float) -> None:
    """Say that some calls are not used."""
    note(f"Left out {counted(calls, 'call')} ({duration(seconds)} in the log): {why}.")


def _note_simplifications(calls: pd.DataFrame, has_other_post_ops: pd.Series) -> None:
    """Note the calls that are taken in a simpler form than the logged one."""
    is_transposed = calls["code_path"].str.contains(r"\btransa\b") & (calls["m"] > 1)
    batch_axes = calls["shape"].str.extract(_BATCH_AXES).dropna()
    is_broadcast = batch_axes["left"] != batch_axes["right"]
    affected = {
        "had a bias or post-ops other than SiLU·multiply, which are left out": has_other_post_ops,
        "had a transposed left operand, which is taken as a plain one": is_transposed,
        "shared an operand across a batch, which is taken as one for each product": is_broadcast,
    }
    for what, rows in affected.items():
        if rows.any():
            note(f"{counted(int(rows.sum()), 'call')} {what}.")
