"""The table of findings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.public import public
from perfmodel.findings.cuts import CUTS, chosen_calls, cut_in_words, require_names
from perfmodel.findings.explaining import NO_CLAIM, ONE_OFF_CAUSES, Explanation, explain
from perfmodel.findings.verdict import Verdict, verdict_of
from perfmodel.logs.reading import Source, read_calls
from perfmodel.roofline import Roofline, fit_roofline
from perfmodel.roofline.fitted import assessed_calls
from perfmodel.roofline.workload import numbered

if TYPE_CHECKING:
    from perfmodel.machine import Machine

FINDINGS = {
    "finding": "str",
    "seconds_lost": "float64",
    "evidence": "str",
    "cause": "str",
    "operators": "str",
    "calls": "int64",
    "one_off": "bool",
}

Cut = Literal["phase", "module"]


class Judgement(NamedTuple):
    """The findings, and the verdict that heads them."""

    losses: pd.DataFrame
    verdict: Verdict
    recurs: np.ndarray  # by call: whether it is counted, and not paid for only once


def explain_calls(calls: pd.DataFrame, roof: Roofline | None = None) -> pd.DataFrame:
    """`Roofline.assess`, with the title of the ``finding`` that each call belongs to, or ""."""
    calls = read_calls(calls)
    explanation = explain(calls, roof or fit_roofline(calls, resamples=0))
    titles = pd.array(["", *(claim.title for claim in explanation.claims)], "str")
    assessed = assessed_calls(calls, explanation.workload, explanation.rated)
    return assessed.assign(finding=titles.take(explanation.claim_of_call + 1))


@public
def find_losses(
    calls: Source | Sequence[Source],
    roof: Roofline | None = None,
    *,
    machine: Machine | str | os.PathLike[str] | None = None,
    phase: str | None = None,
    module: str | None = None,
    by: Cut | None = None,
) -> pd.DataFrame:
    """Find where time is lost against the best that is attainable, and why.

    Parameters
    ----------
    calls
        A calls table, or anything that `read_calls` reads.
    roof
        The roofs to measure against. By default they are fitted to ``calls``.
    machine
        In place of ``roof``: the machine that wrote the log, or its file. Only its roofs can show a
        slowdown that all calls share.
    phase, module
        Count only the calls of this phase, or in or under this module. They are still held against
        the whole log.
    by
        ``"phase"`` or ``"module"``: a row for each finding in each of them, named in a first
        column.

    Returns
    -------
    pandas.DataFrame
        ``finding``, ``seconds_lost``, ``evidence``, ``cause``, ``operators`` (most lost first),
        ``calls`` and ``one_off``. What recurs in every step comes first, the largest loss on top,
        and then what is paid once. No time is counted twice. ``attrs["notes"]`` opens with how much
        of the time could be judged, and ``attrs["judged_share"]`` holds that from 0 to 1.

    Examples
    --------
    >>> import perfmodel as pm
    >>> losses = pm.find_losses("example:zendnn")
    >>> losses.loc[0, "finding"]
    'm=1 calls take longer than m=8 on the same weights'
    >>> losses.attrs["notes"][0]
    '100% of the 1 s that recurs could be judged.'
    """
    if roof is not None and machine is not None:
        raise CochangeError("Give roof or machine, not both. fit_roofline takes a machine too.")
    calls = read_calls(calls)
    roof = roof or fit_roofline(calls, machine=machine, resamples=0)
    losses, verdict, _ = judge(calls, roof, phase=phase, module=module, by=by)
    losses.attrs["judged_share"] = verdict.judged_share
    note(*verdict.sentences(), first=True)
    return losses


def judge(
    calls: pd.DataFrame,
    roof: Roofline,
    *,
    phase: str | None = None,
    module: str | None = None,
    by: Cut | None = None,
) -> Judgement:
    """`find_losses` of a finished calls table, with the verdict apart."""
    if by is not None:
        if by not in CUTS:
            raise CochangeError(f"by must be 'phase' or 'module', not {by!r}.")
        require_names(calls, by)
    chosen = chosen_calls(calls, phase=phase, module=module)
    explanation = explain(calls, roof)
    essentials = calls[["operator", "kind", "flops", "bytes", "seconds"]].assign(
        seconds_lost=explanation.lost, one_off=explanation.workload.one_off
    )
    if not chosen.all():
        essentials = essentials[chosen]
        note(f"Only {cut_in_words(phase=phase, module=module)} is counted.")
    if by is not None or not chosen.all():
        note("A finding's evidence describes its calls in the whole log.")
    table = _findings_table(calls, explanation, chosen, by)
    verdict = verdict_of(essentials, roof, explanation.rated)
    return Judgement(table, verdict, recurs=chosen & ~explanation.workload.one_off)


def _sums_by(keys: pd.DataFrame, lost: np.ndarray) -> pd.DataFrame:
    """Each distinct row of ``keys``, with its ``calls`` and any seconds known to be ``lost``."""
    group, firsts = numbered(keys, list(keys))
    is_known = np.bincount(group[~np.isnan(lost)], minlength=len(firsts)) > 0
    sums = np.bincount(group, np.nan_to_num(lost))
    return keys.iloc[firsts].assign(lost=np.where(is_known, sums, np.nan), calls=np.bincount(group))


def _findings_table(
    calls: pd.DataFrame, explanation: Explanation, chosen: np.ndarray, by: Cut | None
) -> pd.DataFrame:
    if by is None:
        part_of_call, parts = np.zeros(len(calls), np.int8), pd.Index([""])
    else:
        part_of_call, parts = pd.factorize(calls[by], use_na_sentinel=False)
    claim_of_call = np.where(chosen, explanation.claim_of_call, NO_CLAIM)
    keys = calls[["operator"]].assign(part=part_of_call, claim=claim_of_call)
    sums = _sums_by(keys, explanation.lost).sort_values("lost", ascending=False, kind="stable")
    rows = []
    for (part, place), by_operator in sums.groupby(["part", "claim"]):
        if place == NO_CLAIM:
            continue
        claim = explanation.claims[place]
        rows.append(
            {
                "part": parts[part],
                "finding": claim.title,
                "seconds_lost": by_operator["lost"].sum(min_count=1),
                "evidence": claim.evidence,
                "cause": claim.cause,
                "operators": ", ".join(by_operator["operator"]),
                "calls": by_operator["calls"].sum(),
                "one_off": claim.cause in ONE_OFF_CAUSES,
            }
        )
    columns = {"part": "str"} | FINDINGS
    table = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    order = ["one_off", "seconds_lost", "finding", "part"]
    table = table.sort_values(order, ascending=[True, False, True, True], ignore_index=True)
    return table.drop(columns="part") if by is None else table.rename(columns={"part": by})
