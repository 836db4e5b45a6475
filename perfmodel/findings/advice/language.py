"""Work on positions that a language model does not need."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cochange.common.wording import counted
from perfmodel.findings.advice.subject import Advice, Subject
from perfmodel.logs.recorded import IF_ONE_ROW

_LEAST_CALL_SECONDS = 5e-6  # what a call takes however little it does
_FEWEST_GROWING_PASSES = 2
_PICKS = r"::(?:argmax|max|multinomial|topk|sort|_?(?:log_)?softmax|detach)$"  # numpy() detaches


def _on_one_position(subject: Subject) -> np.ndarray:
    """Each call's seconds if its pass had one token in each sequence."""
    shapes = subject.shapes
    tokens = np.maximum(subject.of_pass(subject.passes["tokens"]), 1)
    after = np.maximum(subject.seconds / tokens, _LEAST_CALL_SECONDS)
    # The weights must still be read, and a replay may have had them in the cache.
    m, n, k = (shapes[size].astype(float) for size in "mnk")
    has_weights = (shapes["kind"] == "matmul") & (shapes["batch"] == 1).fillna(False)
    weights = (shapes["bytes"] * n * k / (m * k + n * k + m * n)).where(has_weights, 0)
    reading = np.zeros(len(after))
    for device, moved in weights.groupby(shapes["device"]):
        seconds = moved / subject.ceilings.bandwidth(device, moved.max())
        reading = np.fmax(reading, subject.each(seconds.reindex(shapes.index)))
    replayed = subject.replayed(IF_ONE_ROW)
    after = np.fmax(np.where(np.isnan(replayed), after, replayed), reading)
    has_one_row = subject.each(m.where(has_weights)) <= subject.of_pass(subject.passes["sequences"])
    return np.where(has_one_row, subject.seconds, np.minimum(after, subject.seconds))


def _is_causal(subject: Subject) -> bool:
    """Whether the model predicts the next token. One that fills in blanks needs all positions."""
    if subject.recording and subject.recording.is_causal is not None:
        return subject.recording.is_causal
    attention = subject.shapes["shape"][subject.shapes["kind"] == "attention"]
    masks = subject.runs(r"::(?:tri[lu]|masked_fill)_?$")
    return bool(attention.str.contains(" True").any() or masks.any())


def logits_for_every_position(subject: Subject) -> Iterator[Advice]:
    """The output layer runs on the whole prompt, though no loss is computed from it."""
    passes, shapes = subject.passes, subject.shapes
    if passes.empty or subject.trains or subject.runs("nll_loss").any() or not _is_causal(subject):
        return
    rows = subject.each(shapes["m"].astype(float) * shapes["batch"].astype(float))
    is_head = subject.each(shapes["n"].astype(float) == passes["words"].iloc[0])
    is_head = is_head & (rows == subject.of_pass(passes["sequences"] * passes["tokens"]))
    is_head &= subject.of_pass(passes["tokens"]) > 1
    if not is_head.any():
        return
    head = subject.calls[is_head].iloc[-1]
    if head["module"]:  # its bias is copied by a call of its own
        is_head |= (subject.calls["module"] == head["module"]).to_numpy()
    yield Advice(
        "logits",
        "Logits for every position",
        f"If only the next token is wanted, run {head['module'] or 'the output layer'} on the last "
        "position alone (logits_to_keep=1, where a model of transformers takes that).",
        f"It scores {counted(int(head['n']), 'word')} at each of "
        f"{counted(int(head['m']), 'position')}, which takes {subject.spent(is_head)}.",
        np.where(is_head, subject.seconds - _on_one_position(subject), 0),
    )


def _chooses_a_token(subject: Subject) -> np.ndarray:
    """For each pass, whether it picks among the words at one position, or appends a token."""
    passes, shapes = subject.passes, subject.shapes
    is_pick = shapes["operator"].str.contains(_PICKS)
    first_operands = shapes["shape"][is_pick].str.extract(r"^(\d+(?:x\d+)*)")[0].dropna()
    scores = first_operands.map(lambda text: math.prod(map(float, text.split("x"))))
    wanted = subject.of_pass(passes["sequences"] * passes["words"])
    picks = subject.each(scores.reindex(shapes.index)) == wanted
    is_cat = (shapes["operator"] == "aten::cat") & (shapes["dtype"] == "int64")
    appends = subject.each(is_cat & shapes["shape"].str.fullmatch(r"\d+x\d+:\d+x1"))
    return np.logical_or.reduceat(picks | appends, passes["first"])


def _grows(subject: Subject) -> pd.Series:
    """For each pass, whether it is the one before with the token that this chose.

    Batches that are sorted by length grow too, but as often by more tokens, or by none.
    """
    passes = subject.passes
    growth = passes["tokens"].diff().where(passes["sequences"].diff() == 0)
    grows = growth == 1
    if grows.sum() < _FEWEST_GROWING_PASSES or grows.sum() <= (growth >= 0).sum() / 2:
        return grows & False
    return grows & np.roll(_chooses_a_token(subject), 1)


def generates(subject: Subject) -> bool:
    """Whether the passes make a token each, and so wait for each other."""
    return bool((subject.passes["tokens"] == 1).any() or _grows(subject).any())


def no_cache(subject: Subject) -> Iterator[Advice]:
    """Each new token runs the whole sequence through the model again."""
    grows = _grows(subject)
    if not grows.any() or subject.trains:
        return
    again = subject.of_pass(grows).astype(bool)
    tokens = subject.passes["tokens"][grows]
    yield Advice(
        "no cache",
        "No key-value cache",
        "Keep the keys and values of earlier tokens, and pass only the new token (use_cache=True "
        "in transformers).",
        f"{counted(len(tokens), 'pass', 'passes')} each run the whole sequence again, of "
        f"{tokens.min()} to {tokens.max()} tokens, which takes {subject.spent(again)}.",
        np.where(again, subject.seconds - _on_one_position(subject), 0),
    )
