"""Whether the top finding names a fault that was planted in a real log, and gets its size right.

Usage: python benchmarks/planted_faults.py [SEED [LOG...]]

Without logs it records those of the scoring models in `record_logs`. A fault makes the calls of one
shape, dtype or code path, or all calls, 2, 5 or 20 times slower. Which one is drawn in proportion
to its time, and none is too small to be tried.

- A fault is *hidden* if the best FLOP/s and bytes/s of the untouched shapes put under half of the
  added time down as lost. That is worked out here, and owes nothing to the rules under test.
- A fault that is not hidden passes if the top finding names it, holds mostly its calls' loss, and
  has a lost time within 20% of the time added.
- A hidden fault passes in the same way, or if a sentence that asks for a machine file names it.
  If every call is slowed, the log is that of a slower machine, and any such sentence will do.

Two easier questions are scored apart. One takes only the *large* faults, which add more than the
log's top finding already loses: a smaller one has no claim to the top. The other holds the lost
time against the calls' *whole loss*, which includes what they lost before the fault.
"""

from __future__ import annotations

import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from record_logs import logs as recorded_logs
from turns import verdict

import perfmodel as pm
from perfmodel.findings import explain_calls

FACTORS = (2, 5, 20)
FAULTS_OF_A_KIND = 3  # for each log, each tried with every factor
TOLERANCE = 0.2
HIDDEN_UNDER = 0.5
SHORTEST_TIMED = 2e-6  # seconds
TARGET = 0.95


class Fault(NamedTuple):
    """The calls with this value in this column are slowed."""

    column: str
    value: str
    factor: int


def faults(clean: pd.DataFrame, random: np.random.Generator) -> Iterator[Fault]:
    """The faults to try in a log's explained calls."""
    recurring = clean[~clean["one_off"]]
    targets = [("device", "cpu")]
    for column in ("shape", "dtype", "code_path"):
        seconds = recurring[recurring[column] != ""].groupby(column)["seconds"].sum()
        seconds = seconds[seconds > 0]
        count = min(FAULTS_OF_A_KIND, len(seconds))
        drawn = random.choice(seconds.index, count, replace=False, p=seconds / seconds.sum())
        targets += [(column, value) for value in drawn]
    for column, value in targets:
        for factor in FACTORS:
            yield Fault(column, value, factor)


def is_hidden(recurring: pd.DataFrame, fault: Fault) -> bool:
    """Whether the untouched shapes' best rates put too little of the added time down as lost."""
    costed = recurring.astype({"flops": float, "bytes": float}).fillna({"flops": 0.0})
    keys = ["device", "dtype", "code_path", "shape", "flops", "bytes"]
    shapes = costed.groupby(keys, as_index=False)["seconds"].agg(["median", "size"])
    is_planted = shapes[fault.column] == fault.value
    rest, planted = shapes[~is_planted & (shapes["median"] >= SHORTEST_TIMED)], shapes[is_planted]
    if rest.empty or planted.empty:
        return True
    allowed = planted["median"]
    for cost in ("flops", "bytes"):
        allowed = np.fmax(allowed, planted[cost] / (rest[cost] / rest["median"]).max())
    shown = (fault.factor * planted["median"] - allowed).clip(lower=0)
    added = (fault.factor - 1) * planted["median"]
    return bool(shown @ planted["size"] < HIDDEN_UNDER * (added @ planted["size"]))


def names(text: str, value: str) -> bool:
    """Whether the text holds the value, and not just as a part of a longer name or shape."""
    return (
        re.search(rf"(?<![\w:]){re.escape(value)}(?!\w|:\w| trans[ab]| \+bias)", text) is not None
    )


def trial(calls: pd.DataFrame, clean: pd.DataFrame, fault: Fault) -> dict[str, object]:
    """Plant one fault, and record what the findings make of it."""
    planted = calls[fault.column] == fault.value
    slowed = calls.assign(seconds=calls["seconds"].mask(planted, fault.factor * calls["seconds"]))
    recurring = clean[~clean["one_off"]]
    counted = recurring[recurring[fault.column] == fault.value]
    added = (fault.factor - 1) * counted["seconds"].sum()

    roof = pm.fit_roofline(slowed, resamples=0)
    losses, explained = pm.find_losses(slowed, roof), explain_calls(slowed, roof)
    top = losses.iloc[0]
    of_planted = explained["seconds_lost"][planted & (explained["finding"] == top["finding"])].sum()
    text = top["finding"]
    if fault.column == "code_path" and top["cause"] != "outliers":
        text += " " + top["evidence"]
    sentences = re.split(r"(?<=\.) ", " ".join(losses.attrs["notes"]))
    requests = [sentence for sentence in sentences if "machine file" in sentence]
    slows_every_call = len(counted) == len(recurring)
    return {
        "fault": "every call" if slows_every_call else fault.column,
        "value": fault.value,
        "factor": fault.factor,
        "hidden": is_hidden(recurring, fault),
        "large": added > recurring.groupby("finding")["seconds_lost"].sum().max(),
        "asks": any(slows_every_call or names(request, fault.value) for request in requests),
        "named": names(text, fault.value) and of_planted > top["seconds_lost"] / 2,
        "of_added": top["seconds_lost"] / added,
        "of_whole_loss": top["seconds_lost"] / (added + counted["seconds_lost"].sum()),
        "top": top["finding"],
    }


def trials(logs: list[Path], seed: int) -> pd.DataFrame:
    """A row for each fault in each log."""
    rows = []
    for log in logs:
        random = np.random.default_rng([seed, *log.name.encode()])  # whatever other logs are given
        calls = pm.read_calls(log)
        clean = explain_calls(calls)
        for fault in faults(clean, random):
            rows.append({"log": log.name} | trial(calls, clean, fault))
    return pd.DataFrame(rows)


def show(results: pd.DataFrame) -> None:
    """Print the shares beside their targets."""
    results = results.assign(
        sized=results["named"] & ((results["of_added"] - 1).abs() <= TOLERANCE),
        sized_as_whole=results["named"] & ((results["of_whole_loss"] - 1).abs() <= TOLERANCE),
    )
    visible, hidden = results[~results["hidden"]], results[results["hidden"]]
    scores = ["named", "sized", "sized_as_whole"]
    for keys in (["fault", "factor"], ["large"]):
        groups = visible.groupby(keys)
        print(groups[scores].mean().round(2).assign(trials=groups.size()).to_string())
    print(f"{len(visible)} faults that the log can show, and {len(hidden)} hidden ones")
    verdict("Named by the top finding", visible["named"].mean(), at_least=TARGET)
    verdict("And within 20% of the time added", visible["sized"].mean(), at_least=TARGET)
    for is_every_call, some in hidden.groupby(hidden["fault"] == "every call"):
        which = "in every call" if is_every_call else "in some calls"
        passed = (some["asks"] | some["sized"]).mean()
        verdict(f"Hidden {which} ({len(some)}), and the output says so", passed, at_least=TARGET)
    print(f"Asking for a machine file names {visible['asks'].mean():.0%} of the visible faults too")


def main() -> None:
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 2
    with tempfile.TemporaryDirectory() as scratch:
        logs = [Path(name) for name in sys.argv[2:]] or recorded_logs(Path(scratch), "scoring")
        show(trials(logs, seed))


if __name__ == "__main__":
    main()
