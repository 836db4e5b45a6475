"""The rules. Each takes the shapes that no earlier rule claimed, and yields those it explains.

Besides the columns of `rated_shapes`, a shape has its ``efficiency`` (attainable over median time),
the seconds ``lost`` at its median, and the columns of `peers`. Some of its stalled calls may go to
a finding of their own. ``kept`` counts those that stay, and ``kept_if_brief`` under ``overhead``.

The calls that each of these causes takes:

- ``slow dtype``: Are products of a dtype that is never near the roof, while another does 1.5 times
  as well. A dtype whose other operators are slow gets advice instead.
- ``slow path``: Take 1.5 times as long as products with more rows on the same weights, or as other
  paths on three quarters of their shapes.
- ``slow shape``: Take 1.5 times as long for their work as the four shapes nearest in FLOPs and
  bytes (twice, if timed under three times).
- ``under roof``: Are the rest, by code path. Only calls at 70% of the attainable rate or more are
  called near it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from cochange.common.wording import counted
from perfmodel.findings.claims import (
    Claim,
    calls_of,
    efficiency_of,
    pace_of,
    path_of,
    span,
    usual_seconds,
)
from perfmodel.findings.peers import SLOWER
from perfmodel.roofline.ceilings import NEAR_THE_ROOF
from perfmodel.roofline.workload import PRODUCTS
from perfmodel.units import duration, percent

FAR_SLOWER = 2.0
"""In place of `SLOWER` where there is less evidence: for one call, or a shape of few calls."""

NEAR_TITLE = "Ordinary scatter near the roof"

_REFERENCE = r"(?i)(?:^|[\W_])ref(?:erence)?(?:$|[\W_])"
_OWN_ROWS = 10  # shapes that get a finding each; the others share one
_FEW_CALLS = 3
_SHAPES_FOR_A_TYPICAL_ONE = 5
_BRIEF_SECONDS = 5e-5
_LONGEST_OVERHEAD_BOUND = 1e-3
_OVERHEAD_SPREAD = 10.0  # how much longer than the log's brief calls a call's overhead can be
_ENOUGH_CALLS = 5  # for a median that a few disturbed calls do not set
_MOST = 0.75
_FAR_UNDER = 0.5
_NEGLIGIBLE = 0.01


def reference_fallbacks(shapes: pd.DataFrame) -> Iterator[Claim]:
    """A library falls back on unoptimised code where no kernel supports a dtype or layout."""
    for _, path in shapes[shapes["implementation"].str.contains(_REFERENCE)].groupby("path"):
        evidence = (
            f"The library ran its reference code for {calls_of(path)}, such as "
            f"{path['shape'].iloc[0]}, at {pace_of(path)}. No optimised kernel took this dtype, "
            "layout or post-op."
        )
        yield Claim("reference", f"Reference fallback: {path_of(path)}", path.index, evidence)


def overhead(shapes: pd.DataFrame) -> Iterator[Claim]:
    """Calls so small that the fixed cost of making one is most of their time."""
    median, efficiency = shapes["median"], shapes["efficiency"]
    as_fitted = (shapes["bound"] == "overhead") & (median < FAR_SLOWER * shapes["predicted"])
    # A fit calls any time overhead that does not grow with size, but the brief calls show how
    # little a call needs.
    of_brief_calls = median[shapes["bytes"] > 0].quantile(0.1)
    longest = np.clip(_OVERHEAD_SPREAD * of_brief_calls, _BRIEF_SECONDS, _LONGEST_OVERHEAD_BOUND)
    fitted = as_fitted & (median < longest)
    brief = (median < _BRIEF_SECONDS) & (efficiency < 0.25)  # also where too few sizes allow a fit
    idle = shapes["attainable"] == 0  # views and dispatch
    # Overhead fades as calls grow. Where a path's long calls do no better, the path is slow.
    of_long_calls = efficiency.where(median >= FAR_SLOWER * longest)
    fades = ~(of_long_calls.groupby(shapes["path"]).transform("max") < FAR_SLOWER * efficiency)
    small = shapes[((fitted | brief) & fades | idle) & (efficiency < _FAR_UNDER)]
    if small.empty:
        return
    usual = np.average(small["median"], weights=small["steady"])
    calls = counted(int(small["kept_if_brief"].sum()), "call")
    evidence = (
        f"The fixed cost of a call outweighs the work in {calls} of about "
        f"{duration(usual)}, at {percent(efficiency_of(small))} of the attainable rate. Batch or "
        "fuse them."
    )
    yield Claim("overhead", "Overhead-bound calls", small.index, evidence)


def _has_slow_products(typed: pd.DataFrame, others: pd.DataFrame) -> bool:
    """Whether a dtype's products are all under the roof, and well under those of another."""
    own, best = (
        rows["efficiency"][rows["kind"].isin(PRODUCTS) & (rows["efficiency"] > 0)]
        for rows in (typed, others)
    )
    return len(own) > 1 and own.max() < NEAR_THE_ROOF and best.max() >= SLOWER * own.max()


def slow_dtypes(shapes: pd.DataFrame) -> Iterator[Claim]:
    """A dtype in which the products are slower than in the others."""
    for _, on_device in shapes[shapes["dtype"] != ""].groupby("device"):
        for dtype, typed in on_device.groupby("dtype"):
            if not _has_slow_products(typed, on_device[on_device["dtype"] != dtype]):
                continue
            typed = typed[typed["kind"].isin(PRODUCTS)]
            evidence = (
                f"None of its {counted(len(typed), 'shape')} is near the roof, while another "
                f"dtype's are nearer. It runs at {pace_of(typed)} ({calls_of(typed)}). Check that "
                f"the processor and the library have kernels for {dtype}."
            )
            paths = typed["code_path"].unique()
            where = f", on {paths[0]}" if len(paths) == 1 else ""
            yield Claim("slow dtype", f"Slow dtype: {dtype}{where}", typed.index, evidence)


def _stands_out(shapes: pd.DataFrame) -> pd.Series:
    """For each shape, whether it is slow even beside the typical one of these."""
    return SLOWER * shapes["efficiency"] <= shapes["efficiency"].median()


def fewer_rows_take_longer(shapes: pd.DataFrame) -> Iterator[Claim]:
    """A product that is slower than one with more rows on the same weights took a worse route."""
    shapes = shapes.assign(ratio=shapes["median"] / shapes["peer_median"])
    for (path, m), inverted in shapes[shapes["ratio"] >= SLOWER].groupby(["path", "m"]):
        alike = shapes[(shapes["path"] == path) & (shapes["m"] == m).fillna(False)]
        inverted = inverted[~_stands_out(inverted)]
        weight_sizes = len(inverted[["n", "k"]].drop_duplicates())
        has_no_neighbour = (inverted["nearby"].isna() & (inverted["steady"] >= _ENOUGH_CALLS)).any()
        if (
            weight_sizes < (1 if has_no_neighbour else 2)
            or len(inverted) < 0.6 * alike["ratio"].count()
        ):
            continue  # no pattern: a shape by itself is left to `slow_shapes`
        is_as_slow = alike["efficiency"] <= 1.25 * inverted["efficiency"].max()
        unmatched = alike[alike["ratio"].isna() & is_as_slow & ~_stands_out(alike)]
        peers = " or ".join(f"m={peer:.0f}" for peer in sorted(inverted["peer_m"].unique())[:3])
        saving = (inverted["steady"] * (inverted["median"] - inverted["peer_median"])).sum()
        amount = f" Matching those times alone would save {duration(saving)}."
        evidence = (
            f"On the same weights, m={m} takes {span(inverted['ratio'])} times as long as "
            f"{peers}, for less work ({calls_of(inverted)}).{amount} The path, "
            f"{path_of(inverted)}, runs at {pace_of(inverted)}."
        )
        if len(unmatched):
            evidence += (
                f" Included: {calls_of(unmatched)} as slow, on weights that no larger m used."
            )
        title = f"m={m} calls take longer than {peers} on the same weights"
        claimed = inverted.index.union(unmatched.index)
        yield Claim("slow path", title, claimed, evidence, amounts=(amount,))


def _leading_shape(shapes: pd.DataFrame) -> str | None:
    """The shape that holds most of these shapes' loss, if one does."""
    worst = shapes.loc[shapes["lost"].idxmax()]
    return worst["shape"] if worst["lost"] > _MOST * shapes["lost"].sum() else None


def slow_paths(shapes: pd.DataFrame) -> Iterator[Claim]:
    """A code path that is slow on most shapes, beside other paths on shapes of about that cost."""
    shapes = shapes.assign(
        ratio=shapes["elsewhere"] / shapes["efficiency"], is_slow_shape=_is_slow_shape(shapes)
    )
    for _, path in shapes.groupby("path"):
        slow = path[path["ratio"] >= SLOWER]
        if len(slow) < max(2, _MOST * path["ratio"].count()):
            continue
        as_slow = path[path["efficiency"] < max(NEAR_THE_ROOF, slow["efficiency"].max())]
        if len(path) >= _SHAPES_FOR_A_TYPICAL_ONE:  # one that is slow even here is its own story
            is_far_slower = FAR_SLOWER * as_slow["efficiency"] <= path["efficiency"].median()
            as_slow = as_slow[~(is_far_slower & as_slow["is_slow_shape"])]
        slow = slow[slow.index.isin(as_slow.index)]
        if len(slow) < 2:
            continue
        if _leading_shape(as_slow) is not None and _stands_out(path)[as_slow["lost"].idxmax()]:
            continue
        evidence = (
            f"On {counted(len(slow), 'shape')} ({calls_of(slow)}) it takes {span(slow['ratio'])} "
            "times as long for its work as other paths do on shapes of about that cost. It runs "
            f"at {pace_of(slow)}."
        )
        yield Claim("slow path", f"Slow path: {path_of(path)}", as_slow.index, evidence)


def _is_slow_shape(shapes: pd.DataFrame) -> pd.Series:
    """For each shape, whether it is far under its neighbours, and its path is not to blame."""
    ratio = shapes["nearby"] / shapes["efficiency"]
    # With few calls the median may be a disturbed one, so the fast calls must be slow too.
    doubt = (shapes["fast"] / shapes["median"]).where(shapes["steady"] < _ENOUGH_CALLS, 1.0)
    needed = np.where(shapes["steady"] >= _FEW_CALLS, SLOWER, FAR_SLOWER)
    # A path that is slow on all its shapes is not told shape by shape.
    by_path = shapes.groupby("path")["efficiency"]
    stands_out = SLOWER * shapes["efficiency"] <= by_path.transform("quantile", _MOST)
    is_alone = by_path.transform("count") == 1
    lost_of_path = shapes["lost"].clip(lower=0).groupby(shapes["path"]).transform("sum")
    stands_out &= (by_path.transform("max") >= _FAR_UNDER) | (shapes["lost"] > _MOST * lost_of_path)
    return (ratio * doubt >= needed) & (stands_out | is_alone)


def slow_shapes(shapes: pd.DataFrame) -> Iterator[Claim]:
    """A shape far under the shapes nearest to it in FLOPs and bytes."""
    slow = shapes.assign(ratio=shapes["nearby"] / shapes["efficiency"])[_is_slow_shape(shapes)]
    # One shape may be slow in several dtypes or operators.
    worst_first = (
        slow.groupby("shape")["lost"].sum().sort_values(ascending=False, kind="stable").index
    )
    for shape in worst_first[:_OWN_ROWS]:
        yield _slow_shape(slow[slow["shape"] == shape])
    rest = slow[slow["shape"].isin(worst_first[_OWN_ROWS:])]
    if len(rest):
        evidence = (
            f"They take {span(rest['ratio'])} times as long for their work "
            f"as their neighbours ({calls_of(rest)})."
        )
        yield Claim(
            "slow shape",
            counted(len(worst_first) - _OWN_ROWS, "more slow shape"),
            rest.index,
            evidence,
        )


def _slow_shape(shapes: pd.DataFrame) -> Claim:
    shapes = shapes.sort_values("lost", ascending=False, kind="stable")
    first, worst = shapes.head(1), shapes.iloc[0]
    evidence = (
        f"It takes {duration(worst['median'])} ({calls_of(first)}), {span(first['ratio'])} times "
        "as long for its work as its neighbours, the shapes nearest in FLOPs and bytes. On "
        f"{path_of(first)} it runs at {pace_of(first)}."
    )
    if worst["median"] >= SLOWER * worst["peer_median"]:
        taller = f"m={worst['peer_m']:.0f}"
        evidence += f" On the same weights, {taller} takes only {duration(worst['peer_median'])}."
    if len(shapes) > 1:
        evidence += f" It is slow on {counted(len(shapes) - 1, 'other path')} too."
    if worst["steady"] < _FEW_CALLS:
        evidence += " So few calls may just have been disturbed."
    dtypes = ", ".join(shapes["dtype"].unique())
    return Claim("slow shape", f"Slow shape: {worst['shape']} ({dtypes})", shapes.index, evidence)


def under_the_roof(shapes: pd.DataFrame) -> Iterator[Claim]:
    """Whatever is left and not near the roof, by path. Paths that lose little share a finding."""
    under = shapes[shapes["efficiency"] < NEAR_THE_ROOF]
    negligible = _NEGLIGIBLE * usual_seconds(shapes).sum()
    is_small = under.groupby("path")["lost"].transform("sum") <= negligible
    for _, path in under[~is_small].groupby("path"):
        title = f"Under the roof: {path_of(path)}"
        shape = _leading_shape(path)
        if shape is not None:
            title += f", at {shape}" if len(path) == 1 else f", mostly at {shape}"
        evidence = (
            f"With no cause that the log shows, it runs at {pace_of(path)} ({calls_of(path)})."
        )
        yield Claim("under roof", title, path.index, evidence)
    small = under[is_small]
    if len(small):
        evidence = (
            f"They reach {percent(efficiency_of(small))} of the attainable rate "
            f"({calls_of(small)}), but none loses much."
        )
        title = f"Small losses on {counted(small['path'].nunique(), 'code path')}"
        yield Claim("under roof", title, small.index, evidence)


def near_the_roof(shapes: pd.DataFrame) -> Iterator[Claim]:
    """The shapes that reach most of the attainable rate."""
    near = shapes[shapes["efficiency"] >= NEAR_THE_ROOF]
    if len(near):
        evidence = (
            f"Each of these calls reaches {percent(NEAR_THE_ROOF)} of the attainable rate or "
            f"more, and typically {percent(efficiency_of(near))}."
        )
        yield Claim("under roof", NEAR_TITLE, near.index, evidence)


RULES: tuple[Callable[[pd.DataFrame], Iterator[Claim]], ...] = (
    reference_fallbacks,
    slow_dtypes,
    overhead,
    fewer_rows_take_longer,
    slow_paths,
    slow_shapes,
    under_the_roof,
    near_the_roof,
)
