"""The rules of advice. Each yields the mistakes that it sees; `advise` keeps the costly ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np

from cochange.common.wording import counted
from perfmodel.findings.advice.language import generates, logits_for_every_position, no_cache
from perfmodel.findings.advice.subject import Advice, Subject
from perfmodel.findings.peers import SLOWER, slowness_by_operator
from perfmodel.logs.recorded import (
    FEWEST_REPEATS,
    IF_BATCHED,
    IF_CHANNELS_LAST,
    IF_CONVERTED,
    IF_FLOAT32,
)
from perfmodel.roofline.workload import PRODUCTS, numbered
from perfmodel.units import duration, percent

DESCHEDULED = "descheduled"
LEAST_SHARE = 0.03
"""Of the time. A smaller saving is lost in the noise of measuring it."""

_LEAST_WAITING_SHARE = 0.05
_LEAST_REPLAYED_SHARE = 0.1  # an operator behaves a little differently by itself
_LEAST_COPYING_SHARE = 0.15  # every model copies some activations, and cannot help it
_LEAST_BATCHING_SHARE = 0.25
_FEWEST_OPERATORS = 2
_NO_CHOICE_OF_TYPE = ("", "bool", "int32", "int64")  # masks and indices
_DOUBT = 6  # a rare type runs cold, so with n operators it must take 1 + 6 / n times as long


def _saved_if(subject: Subject, after: np.ndarray) -> np.ndarray:
    """The seconds that each recurring call saves. A call may also lose some."""
    return np.where(subject.seconds > 0, np.nan_to_num(subject.seconds - after), 0)


def wrong_type(subject: Subject) -> Iterator[Advice]:
    """Products in float64, or in a narrow type that runs slower here than float32."""
    shapes = subject.shapes
    on_cpu = shapes["device"] == "cpu"
    is_product = shapes["kind"].isin(PRODUCTS) & on_cpu
    for dtype in sorted({"float64", "bfloat16", "float16"} & set(shapes["dtype"][is_product])):
        is_typed = subject.each((shapes["dtype"] == dtype) & on_cpu)
        after = subject.replayed(IF_FLOAT32)
        change = "Use float32: model.float(), with float32 inputs and no autocast."
        if dtype == "float64":
            title = "The model computes in float64"
            change = "Unless you need the digits, use float32: model.float(), and float32 inputs."
            # A vector, and the memory, carry twice as many. Outside PyTorch float64 is meant.
            halves = (shapes["library"] == "pytorch") & (shapes["bytes"] > 0)
            after = np.where(np.isnan(after) & subject.each(halves), subject.seconds / 2, after)
        elif not subject.lacks(dtype):
            title = f"{dtype} is slower here than float32"
        else:
            title = f"This processor has no {dtype} instructions"
            if subject.recording is None:
                flops, moved = shapes["flops"].where(is_product), shapes["bytes"].where(is_product)
                after = subject.at_the_roofs(flops, 2 * moved, "float32")
        saved = np.where(is_typed, _saved_if(subject, after), 0)
        if subject.share(saved) >= _LEAST_REPLAYED_SHARE:
            spent = subject.seconds[is_typed].sum()
            evidence = (
                f"The calls in {dtype} take {subject.spent(is_typed)}, which is "
                f"{spent / (spent - saved.sum()):.1f} times what they would in float32."
            )
            yield Advice("slow dtype", title, change, evidence, saved)


def slow_type(subject: Subject) -> Iterator[Advice]:
    """The same operators take longer for their work in one type than in the others.

    That needs no roof, so it also shows in the type that sets them. A recording has trials instead.
    """
    shapes = subject.shapes[subject.shapes["steady"] > 0]
    shapes = shapes[~shapes["dtype"].isin(_NO_CHOICE_OF_TYPE)]
    for (device, dtype), typed in shapes.groupby(["device", "dtype"]):
        is_typed = np.isin(subject.workload.shape_of_call, typed.index)
        is_minor = subject.share(subject.seconds[is_typed]) < LEAST_SHARE
        if subject.recording or is_minor or (device == "cpu" and subject.lacks(dtype)):
            continue
        others = shapes[(shapes["device"] == device) & (shapes["dtype"] != dtype)]
        ratios = slowness_by_operator(typed, others)
        if len(ratios) < _FEWEST_OPERATORS or ratios.quantile(0.25, interpolation="lower") < 1:
            continue
        slowness = np.exp(np.log(ratios).median())
        if slowness >= max(SLOWER, 1 + _DOUBT / len(ratios)):
            yield Advice(
                "slow dtype",
                f"Slow dtype: {dtype}",
                f"Use another type, or a processor and library with kernels for {dtype}.",
                f"Its calls take {subject.spent(is_typed)}. Of its operators, {len(ratios)} also "
                f"ran in other types, and typically take {slowness:.1f} times as long for their "
                "work in this one. The saving assumes that of all its calls.",
                np.where(is_typed, subject.seconds * (1 - 1 / slowness), 0),
            )


def left_in_training(subject: Subject) -> Iterator[Advice]:
    """Gradients or dropout, with no backward pass. Only a trial shows what gradients cost."""
    recording = subject.recording
    draws = subject.runs("::bernoulli")
    if recording is None:
        if draws.any() and not subject.trains:
            evidence = f"No backward pass follows, yet dropout draws for {subject.spent(draws)}."
            saved = np.where(draws, subject.seconds, 0)
            yield Advice("training", "Training mode is on", "Call model.eval().", evidence, saved)
        return
    title, change = {
        (True, False): ("Gradients are on", "Run under torch.no_grad()."),
        (False, True): ("Training mode is on", "Call model.eval()."),
    }.get(
        (recording.keeps_gradients, recording.is_training),
        ("Gradients and training mode are on", "Call model.eval(), and run under torch.no_grad()."),
    )
    share = recording.saved_by_inference
    evidence = f"No backward pass follows. Tried that way, the run took {percent(share)} less."
    yield Advice("training", title, change, evidence, share * subject.with_python)


def wrong_threads(subject: Subject) -> Iterator[Advice]:
    """Another number of threads was faster in a trial."""
    recording = subject.recording
    if recording is None or not recording.saved_by_threads:
        return
    threads, best = subject.calls.attrs["threads"], recording.best_threads
    yield Advice(
        "threads",
        "Too many threads" if best < threads else "Too few threads",
        f"Call torch.set_num_threads({best}).",
        f"Tried on {counted(best, 'thread')} in place of {threads}, the run took "
        f"{percent(recording.saved_by_threads)} less on the wall clock, under the load that the "
        "machine had then.",
        recording.saved_by_threads
        * recording.seconds
        * subject.seconds
        / recording.operator_seconds,
    )


def _shapes_of_weights(subject: Subject) -> set[str]:
    """Without those that an activation has too. A backward pass has every shape on both sides."""
    shapes = subject.shapes
    products = shapes[(shapes["kind"] == "matmul") & (shapes["batch"] == 1).fillna(False)]
    sizes = products[["m", "n", "k"]].dropna().to_numpy().tolist()
    windows = shapes["shape"][shapes["kind"] == "convolution"].str.extract(r":([\dx]+)")[0]
    weights = {text for _, n, k in sizes for text in (f"{n}x{k}", f"{k}x{n}")}
    if not subject.trains:
        weights -= {text for m, n, k in sizes for text in (f"{m}x{k}", f"{m}x{n}")}
    return weights | set(windows.dropna())


def _copies_for(subject: Subject, operator: str) -> np.ndarray:
    """The calls of ``copy_`` that do the work of this operator, which is the last one before."""
    working = np.flatnonzero(subject.each(subject.shapes["kind"] != "view"))
    is_its = np.zeros(len(subject.calls), bool)
    is_its[working[1:]] = subject.runs(f"::{operator}$")[working[:-1]]
    return is_its & subject.runs("::copy_$")


def copies(subject: Subject) -> Iterator[Advice]:
    """Casts and copies to another layout do no useful work, least of all those of weights."""
    shapes = subject.shapes
    reorders = subject.each(shapes["kind"] == "reorder")
    casts, clones = _copies_for(subject, "_to_copy"), _copies_for(subject, "clone")
    copied = shapes["shape"].str.replace(r":.*", "", regex=True)
    weights = (casts | clones) & subject.each(copied.isin(_shapes_of_weights(subject)))
    title = "Copies and casts in every step"
    once = "" if subject.trains else ", and convert weights once"
    change = f"Keep tensors in the type and layout that the kernels use{once}."
    converted = subject.replayed(IF_CONVERTED)
    was_tried = not np.isnan(converted).all()
    if subject.trains:  # the weights change in every step, so casting them again is no mistake
        casts, weights, was_tried = casts & ~weights, np.zeros_like(weights), False
    if was_tried or subject.share(subject.seconds[weights]) >= LEAST_SHARE:
        chosen = weights | casts | reorders | subject.runs("::(?:to|_to_copy|empty_strided)$")
        title = "Weights are copied or cast in every step"
        change = "Convert the weights once, before the run: model.to(dtype) in place of autocast."
    elif subject.share(subject.seconds[casts | clones]) >= _LEAST_COPYING_SHARE:
        chosen = casts | clones | reorders
    else:
        chosen, title = reorders, "Reorders between layouts"
    spent = np.where(chosen, subject.seconds, 0)
    saved = _saved_if(subject, converted) if was_tried else spent
    if saved.sum() <= 0:
        return
    largest = shapes.iloc[np.bincount(subject.workload.shape_of_call, spent).argmax()]
    evidence = (
        f"Changing layout or type takes {subject.spent(chosen)}. The costliest is "
        f"{largest['shape']} {largest['dtype']}, on {largest['code_path']}, at "
        f"{duration(largest['median'])} a call."
    )
    is_costly = subject.share(saved) >= LEAST_SHARE
    yield Advice("reorder", title, change if is_costly else "", evidence, saved)


def memory_format(subject: Subject) -> Iterator[Advice]:
    """Operators on images ran faster with the channels innermost."""
    after = subject.replayed(IF_CHANNELS_LAST)
    saved = _saved_if(subject, after)
    if subject.share(saved) >= _LEAST_REPLAYED_SHARE:
        yield Advice(
            "memory format",
            "Images are stored channels first",
            "Convert the model and its inputs with .to(memory_format=torch.channels_last).",
            f"The operators on images take {subject.spent(~np.isnan(after))}. Run again with "
            f"channels last, they took {duration(np.nansum(after))}.",
            saved,
        )


def tiny_calls(subject: Subject) -> Iterator[Advice]:
    """A loop does the same small work many times, where one larger call would do."""
    after = subject.replayed(IF_BATCHED)
    if np.isnan(after).all() or generates(subject):
        return
    keys = subject.calls[["module"]].assign(shape=subject.workload.shape_of_call)
    group = numbered(keys, list(keys))[0]
    repeats = np.bincount(group)[group]
    looped = repeats >= FEWEST_REPEATS
    moved = subject.shapes["bytes"]
    moving = subject.each(moved / subject.ceilings.bandwidth("cpu", moved.median()))
    after = np.where(np.isnan(after), np.fmax(subject.seconds / repeats, moving), after)
    python = (subject.with_python - subject.seconds).clip(min=0) / repeats
    saved = np.where(looped, subject.with_python - np.minimum(after, subject.seconds) - python, 0)
    if subject.share(saved) >= _LEAST_BATCHING_SHARE * subject.share(subject.with_python):
        usual = int(repeats[np.argmax(saved)])
        yield Advice(
            "overhead",
            "Many tiny calls",
            "If the turns of the loop do not depend on each other, make them one batch.",
            f"The same small work is done {usual} times over, in "
            f"{counted(int(looped.sum()), 'call')} that take {subject.spent(looped)}.",
            saved,
        )


def descheduled(subject: Subject) -> Iterator[Advice]:
    """No change to the model saves the time that the process did not get."""
    waiting = subject.workload.waiting
    share = waiting.sum() / (waiting.sum() + subject.total)
    if share >= _LEAST_WAITING_SHARE:
        how = "Its CPU time shows that"
        if subject.recording is None:
            how = "Short and long calls alike pause for about as long, so by estimate"
        evidence = (
            f"{how} it waited for a processor for {duration(waiting.sum())} ({percent(share)} of "
            "the calls' time). Calls are judged without that. A quieter machine would save it."
        )
        yield Advice(DESCHEDULED, "The process was descheduled", "", evidence, waiting)


_RULES: tuple[Callable[[Subject], Iterator[Advice]], ...] = (
    wrong_type,
    slow_type,
    logits_for_every_position,
    no_cache,
    left_in_training,
    wrong_threads,
    copies,
    memory_format,
    tiny_calls,
    descheduled,
)


def advise(subject: Subject) -> list[Advice]:
    """What the rules found, the largest saving first."""
    if not subject.total:
        return []
    found = [advice for rule in _RULES for advice in rule(subject)]
    kept = [one for one in found if not one.change or subject.share(one.saved) >= LEAST_SHARE]
    return sorted(kept, key=lambda advice: -advice.saved.sum())
