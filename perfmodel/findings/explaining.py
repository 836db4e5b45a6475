"""Gives each call's lost time to exactly one finding, so that the findings add up to the loss.

Advice claims the shapes whose loss it would mostly save, and the rules claim the rest by their
usual time. Single calls are then taken from those claims: the ones that stalled, and the ones that
are paid for once.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from cochange.common.wording import counted
from perfmodel.findings.advice import DESCHEDULED, Subject, advise
from perfmodel.findings.claims import Claim, cache_caveat, span
from perfmodel.findings.peers import neighbour_efficiency, taller_peers
from perfmodel.findings.rules import FAR_SLOWER, NEAR_TITLE, RULES
from perfmodel.roofline.ceilings import NEAR_THE_ROOF
from perfmodel.roofline.fitted import Roofline, ceilings_of, machine_of, rated_shapes
from perfmodel.roofline.workload import Workload, workload_of
from perfmodel.units import duration

NO_CLAIM = -1
ONE_OFF_CAUSES = ("warm-up", "load")
_NEAR_TITLE_WITHOUT_MACHINE = "Ordinary scatter near the log's best"
_CALLS_FOR_A_MEDIAN = 3
_VERY_SLOW = 4.0  # times the attainable time
_MOST_STALLING = 10.0  # times the usual loss; beyond that, the stalls are the story
_STALLING_TOLD = 0.1  # of a finding's loss


class Explanation(NamedTuple):
    """The claims, and for each call its place among them and its lost seconds (NaN if unknown)."""

    workload: Workload
    rated: pd.DataFrame
    claims: list[Claim]
    claim_of_call: np.ndarray
    lost: np.ndarray


def explain(calls: pd.DataFrame, roof: Roofline, workload: Workload | None = None) -> Explanation:
    """Apply the rules to a finished calls table."""
    workload = workload or workload_of(calls)
    rated = rated_shapes(roof, workload.shapes)
    lost = np.maximum(workload.seconds - rated["attainable"].to_numpy()[workload.shape_of_call], 0)
    excess = _excess_of_stalls(workload)
    excess_of_shape = np.bincount(workload.shape_of_call, excess, len(rated))
    keeps_if_slow = _keeps_its_stalls(rated, excess_of_shape, most=_MOST_STALLING)
    keeps_if_brief = _keeps_its_stalls(rated, excess_of_shape, most=1)
    claims: list[Claim] = []
    if ceilings := ceilings_of(roof):
        stalls = np.where(keeps_if_slow[workload.shape_of_call], 0, excess)
        claims = _claims_of_advice(Subject(calls, workload, ceilings, stalls), lost - stalls)
    advised = [shape for claim in claims for shape in claim.shapes]
    stalling = np.bincount(workload.shape_of_call[(excess > 0) & (lost > 0)], minlength=len(rated))
    with_counts = rated.assign(
        kept=rated["steady"] - stalling * ~keeps_if_slow,
        kept_if_brief=rated["steady"] - stalling * ~keeps_if_brief,
    )
    claims += _claims_on_shapes(with_counts, advised)
    claim_of_shape = np.full(len(rated), NO_CLAIM, np.int32)
    for place, claim in enumerate(claims):
        claim_of_shape[claim.shapes] = place
    claim_of_call = claim_of_shape[workload.shape_of_call]
    claim_of_call[workload.one_off] = NO_CLAIM

    of_overhead = [place for place, claim in enumerate(claims) if claim.cause == "overhead"]
    keeps = np.where(np.isin(claim_of_shape, of_overhead), keeps_if_brief, keeps_if_slow)
    stalled = (excess > 0) & ~keeps[workload.shape_of_call]
    claims = [
        _with_stalls_told(claim, excess=np.where(keeps, excess_of_shape, 0), lost=claim_lost)
        for claim, claim_lost in zip(
            claims, _lost_by_claim(claim_of_call, lost, len(claims)), strict=True
        )
    ]

    near = [place for place, claim in enumerate(claims) if claim.title == NEAR_TITLE]
    falls_short = np.isin(claim_of_call, near) & (lost > (1 - NEAR_THE_ROOF) * workload.seconds)
    for chosen, describe in [
        (falls_short & ~stalled, _uneven),
        (stalled, _stalls),
        (workload.warm_up, _warm_up),
        (workload.loading, _loading),
    ]:
        losing = chosen & (lost > 0)
        if losing.any():
            claim_of_call[losing] = len(claims)
            claims.append(describe(calls, workload, losing))

    # A claim that loses nothing is dropped, but a fallback on reference code always shows.
    for place in np.flatnonzero(_lost_by_claim(claim_of_call, lost, len(claims)) == 0).tolist():
        if claims[place].cause != "reference" and claims[place].saved is None:
            claim_of_call[claim_of_call == place] = NO_CLAIM
    titled = _with_final_titles(claims, has_machine=machine_of(roof) is not None)
    return Explanation(workload, rated, titled, claim_of_call, lost)


def _claims_of_advice(subject: Subject, lost: np.ndarray) -> list[Claim]:
    def by_shape(seconds: np.ndarray) -> np.ndarray:
        return np.bincount(subject.workload.shape_of_call, seconds, len(subject.shapes))

    recurring_loss = by_shape(np.where(subject.workload.one_off, 0, np.nan_to_num(lost)))
    needed = np.maximum(recurring_loss, by_shape(subject.seconds) / 2) / 2
    is_free = (subject.shapes["steady"] > 0).to_numpy()
    claims = []
    for advice in advise(subject):
        is_its = is_free & (by_shape(advice.saved) > needed) & (advice.cause != DESCHEDULED)
        is_free = is_free & ~is_its
        claims.append(Claim(shapes=subject.shapes.index[is_its], **advice._asdict()))
    return claims


def _claims_on_shapes(rated: pd.DataFrame, advised: list[int]) -> list[Claim]:
    shapes = rated[rated["steady"] > 0]
    median = shapes["median"].where(shapes["median"] > 0)
    shapes = shapes.assign(
        efficiency=(shapes["attainable"] / median).clip(upper=1),
        lost=shapes["steady"] * (shapes["median"] - shapes["attainable"]),
    )
    left = shapes.join([taller_peers(shapes), neighbour_efficiency(shapes)]).drop(advised)
    claims = []
    for rule in RULES:
        for claim in list(rule(left)):
            caveat = cache_caveat(left.loc[claim.shapes])
            claims.append(claim.with_amount(caveat))
            left = left.drop(claim.shapes)
    return claims


def _lost_by_claim(claim_of_call: np.ndarray, lost: np.ndarray, count: int) -> np.ndarray:
    return np.bincount(claim_of_call + 1, np.nan_to_num(lost), minlength=count + 1)[1:]


def _excess_of_stalls(workload: Workload) -> np.ndarray:
    """For each call far over its shape's median, by how many seconds. 0 for the others."""
    shapes = workload.shapes
    has_median = (shapes["steady"] >= _CALLS_FOR_A_MEDIAN) & (shapes["median"] > 0)
    median = shapes["median"].where(has_median & (shapes["kind"] != "reorder"))
    usual = median.to_numpy()[workload.shape_of_call]
    stalled = (workload.seconds > FAR_SLOWER * usual) & ~workload.one_off
    return np.where(stalled, workload.seconds - usual, 0)


def _keeps_its_stalls(rated: pd.DataFrame, excess: np.ndarray, *, most: float) -> np.ndarray:
    """For each shape, whether its stalled calls stay in its own finding.

    They do if it loses more by being slow anyway. A very slow shape may keep ``most`` times as
    much, since a call is the more often interrupted the longer it runs.
    """
    slowness = rated["median"] / rated["attainable"]
    usual_loss = rated["steady"] * (rated["median"] - rated["attainable"])
    allowed = np.where(slowness > _VERY_SLOW, most, 1) * usual_loss
    return ((slowness > FAR_SLOWER) & (excess < allowed)).to_numpy()


def _with_stalls_told(claim: Claim, *, excess: np.ndarray, lost: float) -> Claim:
    """``excess`` is that of the stalled calls which each shape kept."""
    stalling = excess[claim.shapes].sum()
    if stalling < _STALLING_TOLD * lost or not stalling:
        return claim
    told = f" Of the loss, {duration(stalling)} is in calls that also stalled."
    return claim.with_amount(told)


def _longest(calls: pd.DataFrame, workload: Workload, chosen: np.ndarray) -> str:
    row = int(np.argmax(np.where(chosen, workload.seconds, -1)))
    call = calls.iloc[row]
    text = f"{call['operator']} {call['shape']}, call {row + 1:,}: {duration(call['seconds'])}"
    if pd.notna(call["flops"]) and call["flops"]:
        text += f" for {counted(int(call['flops']), 'FLOP')}"
    usual = workload.shapes["median"].iloc[workload.shape_of_call[row]]
    if usual > 0:
        text += f", against a usual {duration(usual)}"
    return text


def _stalls(calls: pd.DataFrame, workload: Workload, chosen: np.ndarray) -> Claim:
    usual = workload.shapes["median"].to_numpy()[workload.shape_of_call[chosen]]
    factors = span(pd.Series(workload.seconds[chosen] / usual))
    evidence = (
        f"In {counted(int(chosen.sum()), 'call')} a shape takes {factors} times its median, as "
        f"when the machine is shared. The longest is {_longest(calls, workload, chosen)}."
    )
    return Claim("outliers", "Stalled calls", pd.Index([]), evidence)


def _uneven(calls: pd.DataFrame, workload: Workload, chosen: np.ndarray) -> Claim:
    evidence = (
        f"Their shapes usually run near the roof, but {counted(int(chosen.sum()), 'call')} fell "
        f"short of it. The longest is {_longest(calls, workload, chosen)}."
    )
    return Claim("outliers", "Uneven calls", pd.Index([]), evidence)


def _warm_up(calls: pd.DataFrame, workload: Workload, chosen: np.ndarray) -> Claim:
    evidence = (
        "The first use of a shape or path is far slower than later ones "
        f"({counted(int(chosen.sum()), 'call')}), as code is compiled and caches fill. The "
        f"longest is {_longest(calls, workload, chosen)}."
    )
    return Claim("warm-up", "Warm-up calls", pd.Index([]), evidence)


def _loading(calls: pd.DataFrame, workload: Workload, chosen: np.ndarray) -> Claim:
    is_reorder = (workload.shapes["kind"] == "reorder").to_numpy()[workload.shape_of_call[chosen]]
    title = "Weights reordered once, at load" if is_reorder.all() else "Loading"
    evidence = (
        f"This work ({counted(int(chosen.sum()), 'call')}) prepares data for the steps and is not "
        f"done again in them. The longest is {_longest(calls, workload, chosen)}."
    )
    return Claim("load", title, pd.Index([]), evidence)


def _with_final_titles(claims: list[Claim], *, has_machine: bool) -> list[Claim]:
    """Titles are made distinct, and speak of "the roof" only if a machine's was measured."""
    seen: Counter[str] = Counter()
    titled = []
    for claim in claims:
        title = claim.title
        if title == NEAR_TITLE and not has_machine:
            title = _NEAR_TITLE_WITHOUT_MACHINE
        seen[title] += 1
        if seen[title] > 1:
            title += f" ({seen[title]})"
        titled.append(claim._replace(title=title))
    return titled
