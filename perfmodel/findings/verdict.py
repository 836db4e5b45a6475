"""The headline: how much of a log's time could be judged, and how much of that is lost."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cochange.common.wording import listing, worded
from perfmodel.findings.claims import path_of, usual_seconds
from perfmodel.roofline.ceilings import NEAR_THE_ROOF
from perfmodel.roofline.descriptions import best_text
from perfmodel.roofline.fitted import Roofline, ceilings_of, machine_of
from perfmodel.roofline.workload import has_cost
from perfmodel.units import duration, percent, rate

_OPERATORS_NAMED = 3
_DTYPES_NAMED = 3
_PATHS_NAMED = 3
_SHARE_WORTH_NAMING = 0.02  # of the time
_NEGLIGIBLE = 0.005  # of the time


@dataclass(frozen=True, kw_only=True)
class Unjudged:
    """Recurring time of which nothing can be said, and the operators that hold most of it."""

    seconds: float
    operators: tuple[str, ...]

    def in_words(self, total: float) -> str:
        """``184 ms (58%) in a, b``."""
        names = listing(self.operators, limit=_OPERATORS_NAMED)
        return f"{duration(self.seconds)} ({percent(self.seconds / total)}) in {names}"


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """A log's seconds, split so that ``recurring`` is ``judged`` and three unjudged parts.

    ``lost`` is a part of ``judged``, and is NaN if nothing was judged. It ``is_least`` unless
    measured roofs served. ``waiting`` for a processor is in none of these. ``doubtful`` time may
    be waiting too. So may the part of the loss that is ``lost_or_waiting``.
    """

    one_off: float
    recurring: float
    judged: float
    lost: float
    is_least: bool
    waiting: float
    lost_or_waiting: float
    doubtful: float
    uncosted: Unjudged
    without_peer: Unjudged
    yardstick: str

    @property
    def judged_share(self) -> float:
        """Of the recurring time, from 0 to 1."""
        return self.judged / self.recurring if self.recurring else 0.0

    @property
    def may_be_waiting(self) -> bool:
        """Whether enough of the loss may be waiting for that to be said."""
        return self.lost_or_waiting > _SHARE_WORTH_NAMING * self.lost

    def coverage(self) -> str:
        """How much could be judged, and why not the rest."""
        if not self.recurring:
            return "No time could be judged, since none recurs."
        whole = f"the {duration(self.recurring)}" + (" that recurs" if self.one_off else "")
        share = percent(self.judged_share) if self.judged else "no part"
        sentences = [f"{share[0].upper()}{share[1:]} of {whole} could be judged."]
        if self.uncosted.seconds:
            what = self.uncosted.in_words(self.recurring)
            sentences.append(f"Unjudged, since the cost is unknown: {what}.")
        if self.without_peer.seconds:
            what = self.without_peer.in_words(self.recurring)
            sentences.append(
                f"Unjudged, since no other shape shows what to expect: {what}; that needs a "
                "machine file."
            )
        if self.doubtful > _NEGLIGIBLE * self.recurring:
            sentences.append(
                "Unjudged, since in long calls a wait for a processor looks like work: "
                f"{duration(self.doubtful)} ({percent(self.doubtful / self.recurring)}) beyond "
                "what the fastest repeats show."
            )
        return " ".join(sentences)

    def loss(self) -> str:
        """How much of the recurring time is lost."""
        if not self.judged:
            return "So nothing can be said of lost time: it is unknown."
        share = percent(self.lost / self.judged)
        lost = ("at least " if self.is_least else "") + duration(self.lost)
        end = "."
        if self.may_be_waiting:
            part = percent(self.lost_or_waiting / self.lost)
            end = (
                f", unless calls waited for a processor: {part} of that loss is in long calls, and "
                "the log has too few short ones to show waiting."
            )
        if self.judged_share > 1 - _NEGLIGIBLE:
            return (
                f"{lost[0].upper()}{lost[1:]} of {duration(self.recurring)} is lost ({share}){end}"
            )
        return (
            f"Of the {duration(self.judged)} judged, {lost} is lost ({share}){end} "
            "What the rest loses is unknown."
        )

    def descheduled(self) -> str:
        """The time that the process did not get, or "" if that is next to none."""
        if self.waiting <= _SHARE_WORTH_NAMING * self.recurring:
            return ""
        return f"The process was descheduled for another {duration(self.waiting)}."

    def paid_once(self) -> str:
        """The time that does not recur, or "" if there is none."""
        if not self.one_off:
            return ""
        return f"Another {duration(self.one_off)} is paid once, for loading or warm-up."

    def sentences(self) -> list[str]:
        """All of the above, and what the calls were held against."""
        told = [self.coverage(), self.loss(), self.descheduled(), self.paid_once(), self.yardstick]
        return [sentence for sentence in told if sentence]


def verdict_of(calls: pd.DataFrame, roof: Roofline, rated: pd.DataFrame) -> Verdict:
    """The verdict on assessed calls.

    It takes their ``operator``, ``kind``, ``flops``, ``bytes``, own ``seconds``,
    ``seconds_waiting``, ``seconds_doubtful`` (NaN where no wait can hide), ``seconds_lost``
    and ``one_off``. ``rated`` holds the `rated_shapes` of the whole log.
    """
    seconds = calls["seconds"].to_numpy()
    lost = calls["seconds_lost"].to_numpy()
    recurs = ~calls["one_off"].to_numpy()
    costed = has_cost(calls).to_numpy()
    judged = recurs & ~np.isnan(lost)
    judged_seconds = float(seconds[judged].sum())
    doubt = calls["seconds_doubtful"].fillna(0).to_numpy()
    calls = calls.assign(seconds=seconds + doubt)
    return Verdict(
        one_off=float(seconds[~recurs].sum()),
        recurring=float((seconds + doubt)[recurs].sum()),
        judged=judged_seconds,
        lost=float(lost[judged].sum()) if judged_seconds else np.nan,
        is_least=machine_of(roof) is None or bool((rated["device"] != "cpu").any()),
        waiting=float(calls["seconds_waiting"].sum()),
        lost_or_waiting=float(lost[judged & calls["seconds_doubtful"].notna().to_numpy()].sum()),
        doubtful=float(doubt[judged].sum()),
        uncosted=_unjudged(calls, recurs & ~judged & ~costed),
        without_peer=_unjudged(calls, recurs & ~judged & costed),
        yardstick=_yardstick(roof, rated) if judged_seconds else "",
    )


def _unjudged(calls: pd.DataFrame, chosen: np.ndarray) -> Unjudged:
    by_operator = calls["seconds"][chosen].groupby(calls["operator"][chosen], observed=True).sum()
    longest_first = by_operator.sort_values(ascending=False, kind="stable")
    return Unjudged(seconds=float(by_operator.sum()), operators=tuple(longest_first.index))


def _yardstick(roof: Roofline, rated: pd.DataFrame) -> str:
    machine = machine_of(roof)
    if machine is not None:
        told = f"Calls are held against the roofs of {machine.label}."
        if any("too noisy" in note for note in machine.notes):
            told += " The measurement of those roofs was too noisy to trust."
        return told
    parameter = worded(command="--machine", python="machine=")
    suspects = "all calls"
    if paths := _paths_that_set_the_pace(rated):
        suspects += f", or of those that set these rates, on {' or '.join(paths)},"
    ceilings = ceilings_of(roof)
    if ceilings and (floor := ceilings.floor) and (rated["device"] == floor.device).any():
        return (
            f"The hardware was judged only by the least that {floor.label} can do "
            f"({rate(floor.bandwidth, 'B/s')}, {rate(floor.float32_flops, 'FLOP/s')} in float32), "
            f"and calls by the log's own best rates where higher{_best_rates(roof, rated)}. A "
            f"smaller slowdown of {suspects} cannot show: that needs a machine file ({parameter})."
        )
    return (
        "The hardware was not judged. "
        f"Calls are held only against the log's own best rates{_best_rates(roof, rated)}. A "
        f"slowdown of {suspects} cannot show: that needs a machine file ({parameter})."
    )


def _best_rates(roof: Roofline, rated: pd.DataFrame) -> str:
    """`` (float32: 150 GB/s, 597 GFLOP/s)``, for the dtypes that hold most of the time."""
    dtypes = _worth_naming(rated["seconds"].groupby(rated["dtype"]).sum(), rated["seconds"].sum())
    ceilings = roof.ceilings[roof.ceilings["dtype"].isin(dtypes.drop("", errors="ignore"))]
    rows = ceilings.head(_DTYPES_NAMED).to_dict("records")
    best = "; ".join(f"{row['dtype']}: {best_text(row, at_least='')}" for row in rows)
    return f" ({best})" if best else ""


def _paths_that_set_the_pace(rated: pd.DataFrame) -> list[str]:
    """The code paths that look fine only because nothing in the log is much faster."""
    seconds = usual_seconds(rated)
    is_near_the_best = rated["attainable"] >= NEAR_THE_ROOF * rated["median"]
    by_path = seconds[is_near_the_best].groupby(rated["path"]).sum()
    paths = _worth_naming(by_path, seconds.sum())[:_PATHS_NAMED]
    return [path_of(rated[rated["path"] == path]) for path in paths]


def _worth_naming(seconds: pd.Series, total: float) -> pd.Index:
    """The labels of the times that are not negligible, the longest first."""
    longest_first = seconds.sort_values(ascending=False, kind="stable")
    return longest_first.index[longest_first >= _SHARE_WORTH_NAMING * total]
