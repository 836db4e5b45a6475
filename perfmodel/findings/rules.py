"""The rules. Each takes the works that no earlier rule claimed, and yields those it explains."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.errors import counted
from perfmodel.units import duration, rate

SLOWER = 1.5
"""A path, or a product with fewer rows, is slow at this many times what its peers take."""

FAR_SLOWER = 2.0
"""The same for a single shape or a single call, where there is less evidence."""

_REFERENCE = r"(?i)(?:^|[\W_])ref(?:erence)?(?:$|[\W_])"
_OWN_ROWS = 10  # shapes that get a finding each; the others share one
_UNDER_THE_ROOF = 0.7


class Claim(NamedTuple):
    """Some works, what they have in common, and the figures that show it."""

    cause: str
    title: str
    works: pd.Index
    evidence: str


def span(values: pd.Series) -> str:
    """``"2.3 to 3.9"``, or one number if both ends read the same."""
    return " to ".join(
        dict.fromkeys(f"{v:.1f}" if v < 20 else f"{v:,.0f}" for v in (values.min(), values.max()))
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _calls(works: pd.DataFrame) -> str:
    return counted(int(works["steady"].sum()), "call")


def _efficiency(works: pd.DataFrame) -> float:
    return float(
        np.average(works["efficiency"], weights=works["steady"] * works["median"] + 1e-300)
    )


def _pace(works: pd.DataFrame) -> str:
    """The rate that matters for these works, and how it stands against the ceiling."""
    works = works[works["efficiency"].notna()]
    if works.empty:
        return "an unknown rate"
    spent = works["steady"] * works["median"]
    cost, unit = (
        ("flops", "FLOP/s")
        if spent[works["bound"] == "compute"].sum() > spent.sum() / 2
        else ("bytes", "B/s")
    )
    achieved = rate((works["steady"] * works[cost]).sum() / spent.sum(), unit)
    return f"{achieved}, {_percent(_efficiency(works))} of the attainable rate"


def _path(works: pd.DataFrame) -> str:
    first = works.iloc[0]
    return f"{first['code_path']} ({' '.join(filter(None, [first['dtype'], first['kind']]))})"


def reorders(works: pd.DataFrame) -> Iterator[Claim]:
    """Copies from one layout or type to another do no useful work."""
    moved = works[works["kind"] == "reorder"]
    if len(moved):
        largest = moved.loc[moved["seconds"].idxmax()]
        evidence = (
            f"Changing layout or type takes {counted(int(moved['calls'].sum()), 'call')}, and all "
            f"of that time counts as lost. The costliest is {largest['shape']} "
            f"{largest['dtype']}: {duration(largest['seconds'])} in "
            f"{counted(largest['calls'], 'call')}. Keep tensors in the kernels' layout, and "
            "reorder weights once."
        )
        yield Claim("reorder", "Reorders between layouts", moved.index, evidence)


def reference_fallbacks(works: pd.DataFrame) -> Iterator[Claim]:
    """A library falls back on unoptimised code where no kernel supports a dtype or layout."""
    for _, path in works[works["implementation"].str.contains(_REFERENCE)].groupby("path"):
        evidence = (
            f"The library ran its reference code for {_calls(path)}, such as "
            f"{path['shape'].iloc[0]}, at {_pace(path)}. No optimised kernel took this dtype, "
            "layout or post-op."
        )
        yield Claim("reference", f"Reference fallback: {_path(path)}", path.index, evidence)


def overhead(works: pd.DataFrame) -> Iterator[Claim]:
    """Calls so small that the fixed cost of making one is most of their time."""
    fitted = (works["bound"] == "overhead") & (works["median"] < FAR_SLOWER * works["predicted"])
    brief = (works["median"] < 5e-5) & (
        works["efficiency"] < 0.25
    )  # also where too few sizes allow a fit
    idle = works["attainable"] == 0  # views and dispatch
    small = works[
        ((fitted & (works["median"] < 1e-3)) | brief | idle) & (works["efficiency"] < 0.5)
    ]
    if len(small):
        usual = np.average(small["median"], weights=small["steady"])
        evidence = (
            f"The fixed cost of a call outweighs the work in {_calls(small)} of about "
            f"{duration(usual)}, at {_percent(_efficiency(small))} of the attainable rate. Batch "
            "or fuse them."
        )
        yield Claim("overhead", "Overhead-bound calls", small.index, evidence)


def fewer_rows_take_longer(works: pd.DataFrame) -> Iterator[Claim]:
    """A product that is slower than one with more rows on the same weights took a worse route."""
    works = works.assign(ratio=works["median"] / works["peer_median"])
    slow = works["ratio"] >= SLOWER
    for (path, m), inverted in works[slow].groupby(["path", "m"]):
        alike = works[(works["path"] == path) & (works["m"] == m).fillna(False)]
        sizes = len(inverted[["n", "k"]].drop_duplicates())
        if (
            sizes < 2 or len(inverted) < 0.6 * alike["ratio"].count()
        ):  # then each must be slow beyond doubt
            needed = np.where(inverted["steady"] >= 8, SLOWER, FAR_SLOWER) * inverted["peer_median"]
            inverted = inverted[(inverted["steady"] >= 3) & (inverted["fast"] >= needed)]
            alike = inverted
        if inverted.empty:
            continue
        unmatched = alike[
            alike["ratio"].isna() & (alike["efficiency"] <= 1.25 * inverted["efficiency"].max())
        ]
        peers = " or ".join(f"m={peer:.0f}" for peer in sorted(inverted["peer_m"].unique())[:3])
        saving = (inverted["steady"] * (inverted["median"] - inverted["peer_median"])).sum()
        evidence = (
            f"On the same weights, m={m} takes {span(inverted['ratio'])} times as long as "
            f"{peers}, for less work ({_calls(inverted)}). Matching those times alone would save "
            f"{duration(saving)}. The path, {_path(inverted)}, runs at {_pace(inverted)}."
        )
        if len(unmatched):
            evidence += f" Included: {_calls(unmatched)} as slow, on weights that no larger m used."
        title = f"m={m} calls take longer than {peers} on the same weights"
        yield Claim("slow path", title, inverted.index.union(unmatched.index), evidence)


def slow_paths(works: pd.DataFrame) -> Iterator[Claim]:
    """A code path that is slow on most shapes, beside other paths on shapes of about that cost."""
    works = works.assign(ratio=works["elsewhere"] / works["efficiency"])
    for _, path in works.groupby("path"):
        slow = path[path["ratio"] >= SLOWER]
        if len(slow) >= max(2, 0.75 * path["ratio"].count()):
            rest = path[path["ratio"].isna() & (path["efficiency"] <= slow["efficiency"].max())]
            evidence = (
                f"On {counted(len(slow), 'shape')} ({_calls(slow)}) it takes "
                f"{span(slow['ratio'])} times as long for its work as other paths do on shapes of "
                f"about that cost. It runs at {_pace(slow)}."
            )
            yield Claim(
                "slow path", f"Slow path: {_path(path)}", slow.index.union(rest.index), evidence
            )


def slow_shapes(works: pd.DataFrame) -> Iterator[Claim]:
    """A shape far under the shapes nearest to it in FLOPs and bytes."""
    works = works.assign(ratio=works["nearby"] / works["efficiency"])
    slow = works[works["ratio"] * works["fast"] / works["median"] >= FAR_SLOWER]
    slow = slow.sort_values("lost", ascending=False, kind="stable")
    for index, shape in slow.head(_OWN_ROWS).iterrows():
        one = slow.loc[[index]]
        evidence = (
            f"It takes {duration(shape['median'])} ({_calls(one)}), {span(one['ratio'])} times as "
            "long for its work as its neighbours, the shapes nearest in FLOPs and bytes. On "
            f"{_path(one)} it runs at {_pace(one)}."
        )
        if shape["steady"] < 3:
            evidence += " So few calls may just have been disturbed."
        yield Claim(
            "slow shape", f"Slow shape: {shape['shape']} ({shape['dtype']})", one.index, evidence
        )
    if len(rest := slow.iloc[_OWN_ROWS:]):
        evidence = (
            f"They take {span(rest['ratio'])} times as long for their work "
            f"as their neighbours ({_calls(rest)})."
        )
        yield Claim("slow shape", counted(len(rest), "more slow shape"), rest.index, evidence)


def under_the_roof(works: pd.DataFrame) -> Iterator[Claim]:
    """Whatever is left: by path where that is well under the ceiling, and otherwise together."""
    works = works[works["efficiency"].notna()]
    near, negligible = works.index, 0.01 * (works["steady"] * works["median"]).sum()
    for _, path in works.groupby("path"):
        if _efficiency(path) < _UNDER_THE_ROOF and path["lost"].sum() > negligible:
            near = near.difference(path.index)
            evidence = (
                f"With no cause that the log shows, it runs at {_pace(path)} ({_calls(path)})."
            )
            yield Claim("under roof", f"Under the roof: {_path(path)}", path.index, evidence)
    if len(near):
        rest = works.loc[near]
        evidence = (
            f"The other calls reach {_percent(_efficiency(rest))} of the attainable rate, "
            "and no path stands out."
        )
        yield Claim("under roof", "Ordinary scatter near the roof", near, evidence)


RULES: tuple[Callable[[pd.DataFrame], Iterator[Claim]], ...] = (
    reorders,
    reference_fallbacks,
    overhead,
    fewer_rows_take_longer,
    slow_paths,
    slow_shapes,
    under_the_roof,
)
