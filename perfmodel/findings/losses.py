"""Each call's lost time goes to exactly one finding, so the findings add up to the whole loss."""

from __future__ import annotations

from collections import Counter

import numpy as np
import pandas as pd

from cochange.common.errors import counted, notes_of, with_notes
from perfmodel.findings.peers import neighbour_efficiency, taller_peers
from perfmodel.findings.rules import FAR_SLOWER, RULES, Claim, span
from perfmodel.logs.reading import read_calls
from perfmodel.roofline import Roofline, fit_roofline
from perfmodel.roofline.workload import Workload, workload_of
from perfmodel.units import duration

FINDINGS = {
    "finding": "str",
    "seconds_lost": "float64",
    "evidence": "str",
    "cause": "str",
    "operators": "str",
    "calls": "int64",
}


def _claims_on_works(works: pd.DataFrame) -> list[Claim]:
    timed = works[(works["steady"] > 0) | (works["kind"] == "reorder")]
    timed = timed.assign(
        efficiency=(timed["attainable"] / timed["median"].where(timed["median"] > 0)).clip(upper=1),
        lost=timed["steady"] * (timed["median"] - timed["attainable"]),
    )
    left = timed.join([taller_peers(timed), neighbour_efficiency(timed)])
    claims: list[Claim] = []
    for rule in RULES:
        found = list(rule(left))
        left = left.drop([work for claim in found for work in claim.works])
        claims += found
    return claims


def _worst(calls: pd.DataFrame, workload: Workload, chosen: np.ndarray) -> str:
    row = int(np.argmax(np.where(chosen, workload.seconds, -1)))
    call, usual = calls.iloc[row], workload.works["median"].iloc[workload.work[row]]
    cost = f" for {call['flops']:,} FLOPs" if pd.notna(call["flops"]) and call["flops"] else ""
    later = f", against a usual {duration(usual)}" if usual > 0 else ""
    which = f"{call['operator']} {call['shape']}, call {row + 1:,}"
    return f"{which}: {duration(call['seconds'])}{cost}{later}"


def _claimed(calls: pd.DataFrame, roof: Roofline) -> tuple[list[Claim], np.ndarray, np.ndarray]:
    """The claims, each call's place among them (-1 for none) and each call's lost seconds."""
    workload = workload_of(calls)
    works = roof._rated(workload.works)
    claims = _claims_on_works(works)
    of_work = np.full(len(works), -1, np.int32)
    for place, claim in enumerate(claims):
        of_work[claim.works] = place
    seconds, usual = workload.seconds, works["median"].to_numpy()[workload.work]
    lost = np.maximum(seconds - works["attainable"].to_numpy()[workload.work], 0)
    comparable = (
        (works["steady"] >= 3) & (works["kind"] != "reorder") & (works["median"] > 0)
    ).to_numpy()
    stalled = (
        comparable[workload.work] & (seconds > FAR_SLOWER * usual) & (lost > 0) & ~workload.warm_up
    )
    of_call = of_work[workload.work]
    if stalled.any():
        factors = span(pd.Series(seconds[stalled] / usual[stalled]))
        evidence = (
            f"In {counted(int(stalled.sum()), 'call')} a shape takes {factors} times its median, "
            f"as when the machine is shared. The longest is {_worst(calls, workload, stalled)}."
        )
        of_call[stalled] = len(claims)
        claims.append(Claim("outliers", "Stalled calls", pd.Index([]), evidence))
    if (
        cold := workload.warm_up
        & (lost > 0)
        & (works["kind"] != "reorder").to_numpy()[workload.work]
    ).any():
        evidence = (
            "The first use of a shape or path is far slower than later ones "
            f"({counted(int(cold.sum()), 'call')}), a cost paid once. The longest is "
            f"{_worst(calls, workload, cold)}."
        )
        of_call[cold] = len(claims)
        claims.append(Claim("warm-up", "Warm-up calls", pd.Index([]), evidence))
    # Calls that only shared a cause with a loss, or that have no cost, belong to no finding. A
    # fallback always shows.
    kept = np.bincount(of_call + 1, np.nan_to_num(lost), minlength=len(claims) + 1)[1:] > 0
    kept |= np.array([claim.cause == "reference" for claim in claims], bool)
    of_call[~np.append(kept, False)[of_call]] = -1
    return _distinctly_titled(claims), of_call, lost


def _distinctly_titled(claims: list[Claim]) -> list[Claim]:
    seen: Counter[str] = Counter()
    titled = []
    for claim in claims:
        seen[claim.title] += 1
        titled.append(
            claim._replace(title=f"{claim.title} ({seen[claim.title]})")
            if seen[claim.title] > 1
            else claim
        )
    return titled


def explain_calls(calls: pd.DataFrame, roof: Roofline | None = None) -> pd.DataFrame:
    """`Roofline.assess`, with the title of the ``finding`` that each call belongs to, or ""."""
    calls = read_calls(calls)
    roof = roof or fit_roofline(calls, resamples=0)
    claims, of_call, _ = _claimed(calls, roof)
    return roof.assess(calls).assign(
        finding=pd.array(["", *(claim.title for claim in claims)], "str").take(of_call + 1)
    )


def find_losses(calls: pd.DataFrame, roof: Roofline | None = None) -> pd.DataFrame:
    """Find where time is lost against the best that the log shows attainable, and why.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads.
    roof
        The roofs to measure against. By default they are fitted to ``calls``.

    Returns
    -------
    ``finding``, ``seconds_lost``, ``evidence``, ``cause`` (warm-up, reorder, reference, overhead,
    slow path, slow shape, outliers or under roof), ``operators`` (most lost first) and ``calls``.
    No time is counted twice.
    """
    calls = read_calls(calls)
    roof = roof or fit_roofline(calls, resamples=0)
    claims, of_call, lost = _claimed(calls, roof)
    codes, operators = pd.factorize(calls["operator"])
    sums = (
        pd.Series(lost)
        .groupby([of_call, codes])
        .agg(["sum", "size"])
        .drop(index=-1, level=0, errors="ignore")
    )
    rows = []
    for place, parts in sums.sort_values("sum", ascending=False, kind="stable").groupby(level=0):
        claim, names = claims[place], operators[parts.index.get_level_values(1)]
        rows.append(
            (
                claim.title,
                parts["sum"].sum(),
                claim.evidence,
                claim.cause,
                ", ".join(names),
                parts["size"].sum(),
            )
        )
    table = pd.DataFrame(rows, columns=list(FINDINGS)).astype(FINDINGS)
    table = table.sort_values(
        ["seconds_lost", "finding"], ascending=[False, True], ignore_index=True
    )
    notes = [*notes_of(calls), *roof.notes]
    if table.empty:
        notes.append("No call with a known cost takes longer than the best rates in the log allow.")
    return with_notes(table, *notes)
