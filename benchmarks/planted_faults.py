"""Whether the top finding names a fault that was planted in a real log, and gets its size right.

Usage: python benchmarks/planted_faults.py [SEED [LOG...]]

Without logs it takes three sample logs and two PyTorch traces that it records. A fault
makes the calls of one shape, dtype or code path, or all calls, 2, 5 or 20 times slower.

- A fault is tried only if it adds more time than the log's own top finding loses, and than a tenth
  of the log. A smaller one should not be on top.
- It is *hidden* if the best rates of the untouched calls put under 80% of the added time down as
  lost. The log alone then cannot give its size, and the notes must ask for a machine profile.
- Otherwise the top finding must name it, in its title or for a code path in its evidence.
- That finding's lost time is held against the time added, and against the calls' whole loss: the
  time added and what they lost before, which is what a finding reports.
"""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from record_traces import traces
from turns import verdict

import perfmodel as pm
from perfmodel.findings import explain_calls
from perfmodel.roofline.ceilings import Ceilings
from perfmodel.roofline.workload import workload_of

SAMPLES = Path(__file__).resolve().parent.parent / "tests" / "samples"
# The rules were tuned with the seeds 0 and 1, mostly on other logs, and on other recordings.
LOGS = ["onednn_v1_3.13_matmul.log", "zendnn_new.log", "verdict/int8_onednn.log.gz"]
FACTORS = (2, 5, 20)
FAULTS_OF_A_KIND = 2  # for each log and factor
TOLERANCE = 0.2


def faults(clean: pd.DataFrame, random: np.random.Generator) -> Iterator[tuple[str, str, int]]:
    """The column, the value and the factor of each fault to try in a log's explained calls."""
    recurring = clean[~clean["one_off"]]
    top_loss = recurring.groupby("finding")["seconds_lost"].sum().max()
    least_added = max(top_loss, 0.1 * recurring["seconds"].sum())
    # A reorder is all loss already, and a call without a cost has no roof to fall under.
    useful = recurring[(recurring["kind"] != "reorder") & (recurring["bytes"] > 0).fillna(False)]
    for factor in FACTORS:
        for column in ("shape", "dtype", "code_path"):
            added = useful.groupby(column)["seconds"].sum() * (factor - 1)
            large = added.index[added > least_added].to_numpy()
            for value in random.permutation(large)[:FAULTS_OF_A_KIND]:
                yield column, value, factor
        yield "device", "cpu", factor


def is_hidden(calls: pd.DataFrame, planted: pd.Series, factor: int) -> bool:
    """Whether the rates of the untouched calls put too little of the added time down as lost."""
    if planted.all():
        return True
    rest = Ceilings(workload_of(calls[~planted]).works)
    works = workload_of(calls[planted]).works
    slowed = works.assign(median=factor * works["median"], seconds=factor * works["seconds"])
    attainable = np.maximum(rest.limits(slowed).attainable, works["median"])
    shown = (works["steady"] * (slowed["median"] - attainable).clip(lower=0)).sum()
    return shown < (factor - 1) * (works["steady"] * works["median"]).sum() * (1 - TOLERANCE)


def trial(calls: pd.DataFrame, clean: pd.DataFrame, column: str, value: str, factor: int) -> dict:
    """Plant one fault, and record what the findings make of it."""
    planted = calls[column] == value
    slowed = calls.assign(seconds=calls["seconds"].mask(planted, factor * calls["seconds"]))
    counted = planted & ~clean["one_off"]
    added = (factor - 1) * calls["seconds"][counted].sum()
    lost_before = clean["seconds_lost"][counted].sum()
    losses = pm.find_losses(slowed)
    top = losses.iloc[0]
    text = top["finding"]
    if column == "code_path" and top["cause"] != "outliers":
        text += top["evidence"]
    return {
        "fault": "every call" if column == "device" else column,
        "value": value,
        "factor": factor,
        "hidden": is_hidden(calls, planted, factor),
        "asks_for_machine": any(
            "needs a machine profile" in note for note in losses.attrs["notes"]
        ),
        "named": value in text,
        "of_added": top["seconds_lost"] / added,
        "of_whole_loss": top["seconds_lost"] / (added + lost_before),
        "top": top["finding"],
    }


def trials(logs: list[str | Path], seed: int) -> pd.DataFrame:
    """A row for each fault in each log."""
    random = np.random.default_rng(seed)
    rows = []
    for log in logs:
        calls = pm.read_calls(log)
        clean = explain_calls(calls)
        for fault in faults(clean, random):
            rows.append({"log": Path(log).name} | trial(calls, clean, *fault))
    return pd.DataFrame(rows)


def show(results: pd.DataFrame) -> None:
    """Print the shares beside their targets."""
    visible, hidden = results[~results["hidden"]], results[results["hidden"]]
    scores = pd.DataFrame({"named": visible["named"]})
    for basis in ("of_whole_loss", "of_added"):
        scores[basis] = visible["named"] & ((visible[basis] - 1).abs() <= TOLERANCE)
    by_kind = scores.groupby([visible["fault"], visible["factor"]])
    print(by_kind.mean().round(2).assign(trials=by_kind.size()).to_string())
    print(f"{len(visible)} faults that the log can show, and {len(hidden)} hidden ones")
    verdict("Named by the top finding", scores["named"].mean(), at_least=0.95)
    verdict(
        "And within 20% of the calls' whole loss", scores["of_whole_loss"].mean(), at_least=0.95
    )
    verdict("And within 20% of the time added", scores["of_added"].mean(), at_least=0.95)
    verdict("Hidden, and a profile is asked for", hidden["asks_for_machine"].mean(), at_least=1)


def main() -> None:
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 2
    with tempfile.TemporaryDirectory() as scratch:
        logs: list[str | Path] = [*sys.argv[2:]]
        if not logs:
            recorded = [runs[0] for runs in traces(Path(scratch), 1).values()]
            logs = [*(SAMPLES / name for name in LOGS), *recorded]
        show(trials(logs, seed))


if __name__ == "__main__":
    main()
