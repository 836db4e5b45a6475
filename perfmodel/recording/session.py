"""The runs that make a recording, in their order."""

from __future__ import annotations

import functools
import time

import numpy as np
import pandas as pd
import torch

from cochange.common.notes import collected, note, pass_on
from cochange.common.wording import counted
from perfmodel.kernels.host import cpu_name
from perfmodel.logs.recorded import CPU_SECONDS, Recording
from perfmodel.machine.kept import this_machine
from perfmodel.machine.roofs import file_text
from perfmodel.recording.clocks import typical_calls
from perfmodel.recording.compiled import with_eager_names
from perfmodel.recording.modules import Modules
from perfmodel.recording.profiling import Profiled, profiled
from perfmodel.recording.replays import what_ifs
from perfmodel.recording.trials import Trials, eagerly, inference
from perfmodel.recording.twins import tried
from perfmodel.units import duration

_FEWEST_RUNS = 2
_MOST_RUNS = 5
_PROFILING_SECONDS = 3.0  # of CPU time, which for many small calls is mostly that of reading traces


def recorded_calls(step: functools.partial[object]) -> pd.DataFrame:
    """`record`, of a function that has been given its inputs."""
    step()  # compiles, and shows the function's own errors before any long work
    with collected():
        first = profiled(step)  # the profiler warms up too
    machine = this_machine()
    with eagerly(first.is_compiled):
        modules = Modules.called_by(step)

    runs: list[Profiled] = []
    trials = Trials(step)
    with collected() as notes:
        deadline = time.thread_time() + _PROFILING_SECONDS
        while len(runs) < (_MOST_RUNS if time.thread_time() < deadline else _FEWEST_RUNS):
            trials.as_it_is()
            runs.append(profiled(step, None if first.is_compiled else modules))
    pass_on({one.text: one for one in notes if not _is_replaced(one.text)}.values())
    last = runs[-1]
    calls = typical_calls(runs)
    on_cpu = bool((calls["device"] == "cpu").all())
    if on_cpu:
        calls = calls.assign(**what_ifs(last, calls))
    if first.is_compiled:
        with eagerly(True), collected():
            eager = profiled(step, modules)
        calls = with_eager_names(calls, last, typical_calls([eager]))

    can_try = on_cpu and not first.is_compiled  # a compiled model would be compiled again
    if not can_try:
        note("Gradients, training mode and threads are tried only on a CPU, without torch.compile.")
    keeps_gradients, is_training = _left_on(last, modules)
    # A copy must not learn in the model's place, or add to a state that the function keeps.
    if can_try and not _trains(last) and all(run.does_the_work_of(last) for run in runs):
        calls = calls.assign(**tried(calls, modules.models, trials))
    saved_by_inference = 0.0
    if can_try and (keeps_gradients or is_training):
        saved_by_inference = float(np.fmax(0, trials.saved_within(lambda: inference(modules.all))))
    threads = torch.get_num_threads()
    best_threads, saved_by_threads = trials.best_threads() if can_try else (threads, 0.0)
    seconds, cpu_seconds = trials.usual
    recording = Recording(
        seconds=seconds,
        cpu_seconds=cpu_seconds,
        operator_seconds=float(calls[CPU_SECONDS].sum()),
        is_causal=modules.is_causal,
        keeps_gradients=keeps_gradients,
        is_training=is_training,
        saved_by_inference=saved_by_inference,
        best_threads=best_threads,
        saved_by_threads=saved_by_threads,
        machine=file_text(machine),
    )
    calls.attrs = last.calls.attrs | {"threads": threads, "recording": recording._asdict()}
    calls.attrs["hardware"] = calls.attrs["hardware"] or cpu_name()
    note(
        f"A run takes {duration(seconds)} on {counted(threads, 'thread')} of {cpu_name()}, for "
        f"{duration(cpu_seconds)} of which its own thread has a processor.",
        first=True,
    )
    if keeps_gradients or is_training:
        left_on = {"Gradients are recorded.": keeps_gradients, "Training mode is on.": is_training}
        note(" ".join(["No backward pass follows.", *filter(left_on.get, left_on)]))
    return calls


def _is_replaced(text: str) -> bool:
    """Whether a reader's note is untrue of the finished calls, or differs from run to run."""
    return "not operators is left out" in text or "(torch.compile)" in text


def _trains(run: Profiled) -> bool:
    in_backward = (run.calls["phase"] == "backward").any()
    return bool(in_backward or run.calls["operator"].str.contains("backward").any())


def _left_on(run: Profiled, modules: Modules) -> tuple[bool, bool]:
    """Whether gradients, and training mode, cost something in a run that does not train."""
    if _trains(run):
        return False, False
    # Autograd's number moves on with each node that it makes.
    numbers = {event["args"].get("Sequence number") for event in run.events} - {None}
    acts_on_mode = run.calls["operator"].str.contains("dropout|batch_norm|bernoulli").any()
    return len(numbers) > 1, bool(acts_on_mode and any(one.training for one in modules.all))
