"""The table of findings."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from cochange.common.arguments import texts_in
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from cochange.common.public import public
from perfmodel.findings.cuts import CUTS, chosen_calls, cut_in_words, require_names
from perfmodel.findings.explaining import NO_CLAIM, ONE_OFF_CAUSES, Explanation, explain
from perfmodel.findings.verdict import Verdict, verdict_of
from perfmodel.logs.reading import Source, read_calls
from perfmodel.logs.recorded import recording_of
from perfmodel.roofline import Roofline
from perfmodel.roofline.fitted import assessed_calls, roof_for
from perfmodel.roofline.pauses import SHORTEST_PAUSE
from perfmodel.roofline.workload import Workload, numbered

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
    "advice": "str",
    "seconds_saved": "float64",
    "modules": "str",
}
_ANOMALIES = ("reference", "slow dtype", "slow path", "slow shape")
_LAYER_NUMBER = r"(?<=\.)\d+(?=\.)"

Cut = Literal["phase", "module"]


class Judgement(NamedTuple):
    """The findings, and the verdict that heads them."""

    losses: pd.DataFrame
    verdict: Verdict
    recurs: np.ndarray  # by call: whether it is counted, and not paid for only once


@public
def explain_calls(
    calls: Source | Sequence[Source],
    roof: Roofline | None = None,
    *,
    finding: str | pd.Series | pd.DataFrame | None = None,
    phase: str | None = None,
    module: str | None = None,
) -> pd.DataFrame:
    """The calls behind the findings of `find_losses`.

    Parameters
    ----------
    calls, roof, phase, module
        As they were given to `find_losses`.
    finding
        Keep only the calls of this finding: its title, or one or more rows of `find_losses`.
        Advice that holds no call's loss leads to the calls that it would speed up.

    Returns
    -------
    pandas.DataFrame
        `Roofline.assess`, with the title of the ``finding`` that each call belongs to, or "".

    Examples
    --------
    >>> import perfmodel as pm
    >>> worst = pm.find_losses("example:zendnn").iloc[0]
    >>> pm.explain_calls("example:zendnn", finding=worst)["m"].unique().tolist()
    [1]
    """
    wanted = None if finding is None else _as_rows(finding)
    calls = read_calls(calls)
    explanation = explain(calls, roof_for(calls, roof))
    explained = explained_calls(calls, explanation)
    chosen = chosen_calls(calls, phase=phase, module=module)
    if wanted is not None:
        behind = np.zeros(len(calls), bool)
        for row in wanted.to_dict("records"):
            behind |= _is_behind(row, calls, explanation, chosen)
        chosen = behind
    return explained if chosen.all() else explained[chosen]


def explained_calls(calls: pd.DataFrame, explanation: Explanation) -> pd.DataFrame:
    """`explain_calls` of a whole log, from its parts."""
    titles = pd.array(["", *(claim.title for claim in explanation.claims)], "str")
    assessed = assessed_calls(calls, explanation.workload, explanation.rated)
    return assessed.assign(finding=titles.take(explanation.claim_of_call + 1))


def _as_rows(finding: str | pd.Series | pd.DataFrame) -> pd.DataFrame:
    titles = texts_in(finding, "findings", "finding")
    if isinstance(finding, pd.DataFrame | pd.Series) and "finding" in finding:
        rows = finding.to_frame().T if isinstance(finding, pd.Series) else finding
        return rows.filter(["finding", "calls", *CUTS]).drop_duplicates()
    return pd.DataFrame({"finding": titles})


def _is_behind(
    row: dict, calls: pd.DataFrame, explanation: Explanation, chosen: np.ndarray
) -> np.ndarray:
    """A finding's own calls, or for advice that has none, those that it would speed up."""
    for cut in row.keys() & set(CUTS):
        chosen = chosen & (calls[cut] == row[cut]).to_numpy()
    own, sped_up = np.zeros((2, len(calls)), bool)
    for place, claim in enumerate(explanation.claims):
        if claim.title == row["finding"]:
            own |= chosen & (explanation.claim_of_call == place)
            if claim.saved is not None:
                sped_up |= chosen & (claim.saved > 0)
    if not (own | sped_up).any() or row.get("calls", own.sum()) != own.sum():
        raise CochangeError(
            "This finding is not one of these calls. "
            "Give the calls, roof, phase and module that find_losses was given."
        )
    return own if own.any() else sped_up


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
        ``calls``, ``one_off`` and ``modules``. Where a change is known to help, ``advice`` says
        which, and ``seconds_saved`` what it should save. Advice comes first, then the largest
        losses, and then what is paid once. No lost time is counted twice, but savings overlap.
        ``attrs["notes"]`` opens with how much of the time could be judged, and
        ``attrs["judged_share"]`` holds that from 0 to 1.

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
    roof = roof_for(calls, roof, machine)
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
    explanation: Explanation | None = None,
) -> Judgement:
    """`find_losses` of a finished calls table, with the verdict apart."""
    if by is not None:
        if by not in CUTS:
            raise CochangeError(f"by must be 'phase' or 'module', not {by!r}.")
        require_names(calls, by)
    chosen = chosen_calls(calls, phase=phase, module=module)
    explanation = explanation or explain(calls, roof)
    essentials = calls[["operator", "kind", "flops", "bytes"]].assign(
        seconds=explanation.workload.seconds,
        seconds_waiting=explanation.workload.waiting,
        seconds_doubtful=_doubtful_seconds(calls, explanation.workload),
        seconds_lost=explanation.lost,
        one_off=explanation.workload.one_off,
    )
    if not chosen.all():
        essentials = essentials[chosen]
        note(f"Only {cut_in_words(phase=phase, module=module)} is counted.")
    table = _findings_table(calls, explanation, chosen, by)
    verdict = verdict_of(essentials, roof, explanation.rated)
    return Judgement(table, verdict, recurs=chosen & ~explanation.workload.one_off)


def _doubtful_seconds(calls: pd.DataFrame, workload: Workload) -> pd.Series | float:
    """NaN for a call in which no wait can hide: the log would show it, or the call is too short."""
    if workload.doubtful is None:
        return np.nan
    can_wait = (calls["device"] == "cpu") & (calls["seconds"] >= SHORTEST_PAUSE)
    return pd.Series(workload.doubtful, calls.index).where(can_wait)


def _sums_by(keys: pd.DataFrame, seconds: np.ndarray) -> pd.DataFrame:
    """Each distinct row of ``keys``, with its ``calls`` and any known ``seconds``, most first."""
    group, firsts = numbered(keys, list(keys))
    is_known = np.bincount(group[~np.isnan(seconds)], minlength=len(firsts)) > 0
    sums = np.where(is_known, np.bincount(group, np.nan_to_num(seconds)), np.nan)
    table = keys.iloc[firsts].assign(seconds=sums, calls=np.bincount(group))
    return table.sort_values("seconds", ascending=False, kind="stable")


def _most_first(names: pd.Series, seconds: pd.Series) -> str:
    sums = seconds.groupby(names.astype("str"), sort=False).sum().drop("", errors="ignore")
    return ", ".join(sums.sort_values(ascending=False, kind="stable").index)


def _places(sums: pd.DataFrame) -> dict[str, str]:
    """The operators and modules of some `_sums_by`. Like modules of all layers are named once."""
    modules = sums["module"].astype("str").str.replace(_LAYER_NUMBER, "*", regex=True)
    return {
        "operators": _most_first(sums["operator"], sums["seconds"]),
        "modules": _most_first(modules, sums["seconds"]),
    }


def _findings_table(
    calls: pd.DataFrame, explanation: Explanation, chosen: np.ndarray, by: Cut | None
) -> pd.DataFrame:
    if by is None:
        part_of_call, parts = np.zeros(len(calls), np.int8), pd.Index([""])
    else:
        part_of_call, parts = pd.factorize(calls[by], use_na_sentinel=False)
    keys = calls[["operator", "module"]].assign(part=part_of_call)
    keys.attrs = {}
    claim_of_call = np.where(chosen, explanation.claim_of_call, NO_CLAIM)
    losses = _sums_by(keys.assign(claim=claim_of_call), explanation.lost)
    figures: dict[tuple[int, int], dict[str, object]] = defaultdict(dict)
    for key, sums in losses[losses["claim"] != NO_CLAIM].groupby(["part", "claim"]):
        lost = sums["seconds"].sum(min_count=1)
        figures[key] = {"seconds_lost": lost, "calls": sums["calls"].sum(), **_places(sums)}
    for place, claim in enumerate(explanation.claims):
        if claim.saved is not None:
            savings = _sums_by(keys, np.where(chosen, claim.saved, 0))
            for part, sums in savings.groupby("part"):
                if (saved := sums["seconds"].sum()) > 0:
                    places = _places(sums[sums["seconds"] > 0])
                    figures[part, place] |= {
                        "seconds_saved": saved,
                        "advice": claim.change,
                    } | places
    rows = []
    for (part, place), found in figures.items():
        claim = explanation.claims[place]
        is_whole = by is None and chosen.all()
        evidence = claim.evidence if is_whole else claim.evidence_for_a_part()
        told = {"finding": claim.title, "evidence": evidence, "cause": claim.cause}
        is_one_off = claim.cause in ONE_OFF_CAUSES
        rows.append(
            {"part": parts[part], "one_off": is_one_off, "calls": 0, "advice": ""} | told | found
        )
    columns = {"part": "str"} | FINDINGS
    table = pd.DataFrame(rows, columns=list(columns)).astype(columns)
    table = _in_order(table, is_measured=recording_of(calls) is not None)
    return table.drop(columns="part") if by is None else table.rename(columns={"part": by})


def _in_order(table: pd.DataFrame, *, is_measured: bool) -> pd.DataFrame:
    """Advice leads. Unless its saving was measured, so does an anomaly that loses more."""
    size = table["seconds_saved"].fillna(table["seconds_lost"])
    is_advice = table["advice"] != ""
    outweighs = table["cause"].isin(_ANOMALIES) & (size > size[is_advice].max())
    leads = is_advice if is_measured else is_advice | outweighs
    order = ["one_off", "leads", "size", "finding", "part"]
    ranked = table.assign(leads=leads, size=size).sort_values(
        order, ascending=[True, False, False, True, True], ignore_index=True
    )
    return ranked.drop(columns=["leads", "size"])
