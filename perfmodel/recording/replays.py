"""What each call would take after a change, found by running its operator again on scratch tensors.

The model is never touched. An operator is rebuilt from the shapes, strides and scalars in the
trace, and timed by the thread's CPU clock.
"""

from __future__ import annotations

import ast
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from perfmodel.cost import dtype_name
from perfmodel.cost.values import MISFIT
from perfmodel.logs.recorded import (
    CPU_SECONDS,
    FEWEST_REPEATS,
    IF_BATCHED,
    IF_CHANNELS_LAST,
    IF_FLOAT32,
    IF_ONE_ROW,
)
from perfmodel.recording.profiling import Event, Profiled, rows_in
from perfmodel.recording.trials import timed

_OTHER_FLOATS = ("float64", "bfloat16", "float16")
# These read indices or sizes from a tensor or a list, which made-up operands would get wrong.
_NOT_REPLAYED = frozenset({"gather", "scatter", "random", "unknown"})
_WITH_WEIGHTS = {"mm": 0, "addmm": 1}  # the place of the activations
# These pick a product by what a trace does not hold, so the one that they picked is replayed.
_CHOOSERS = ("linear", "matmul")
_RANDOM_VALUES = 2**17
_ROUNDS = 5
_SECONDS_FOR_A_CHANGE = 2.0  # or 10 runs, if that is longer
_LEAST_SHARE = 0.001  # of the time, for an operator to be worth replaying
_MOST_ELEMENTS = 2**29  # of a scratch tensor


class _Tensor(NamedTuple):
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # None: contiguous
    dtype: str


class _Operator(NamedTuple):
    name: str
    arguments: tuple[object, ...]  # a `_Tensor`, or the text of a constant

    @property
    def tensors(self) -> list[_Tensor]:
        return [one for one in self.arguments if isinstance(one, _Tensor)]

    def changed(self, change: Callable[[_Tensor], _Tensor], only: int | None = None) -> _Operator:
        """With each tensor changed, or ``only`` the argument in this place."""
        arguments = [
            change(one) if isinstance(one, _Tensor) and only in (None, place) else one
            for place, one in enumerate(self.arguments)
        ]
        return self._replace(arguments=tuple(arguments))

    @property
    def activations(self) -> int | None:
        """Their place, if it is a product with a matrix of weights."""
        return _WITH_WEIGHTS.get(self.name)


def _operator(event: Event) -> _Operator | None:
    """The event's operator, if all its operands are floats, masks or constants."""
    facts = event["args"]
    columns = ("Input type", "Input Dims", "Input Strides", "Concrete Inputs")
    if not event["name"].startswith("aten::") or not all(name in facts for name in columns):
        return None
    arguments: list[object] = []
    for kind, shape, strides, text in zip(*(facts[name] for name in columns), strict=False):
        dtype = dtype_name(kind) if kind[:1].islower() else None
        if dtype and not shape:  # a Python number, which PyTorch wrapped
            arguments.append("1.5")
        elif dtype in ("float32", "bool", *_OTHER_FLOATS):
            arguments.append(_Tensor(tuple(shape), tuple(strides), dtype))
        elif shape:
            return None
        else:
            arguments.append(text)
    operator = _Operator(event["name"].removeprefix("aten::"), tuple(arguments))
    return operator if operator.tensors else None


def _outermost(run: Profiled) -> Iterator[tuple[_Operator, slice]]:
    """The outermost operators that can be replayed, and their calls."""
    kinds, operators = (run.calls[name].to_numpy() for name in ("kind", "operator"))
    starts, end = run.calls["start"].to_numpy(), -np.inf
    for event in run.events:
        if event["start"] < end or (operator := _operator(event)) is None:
            continue
        rows = rows_in(starts, event)
        inside = set(kinds[rows])
        is_autocast = (operators[rows] == event["name"]).sum() > 1  # it casts, and calls itself
        only_moves = inside <= {"view", "dispatch", "copy", "fill"}
        chooses = is_autocast or operator.name in _CHOOSERS
        if not (chooses or only_moves or inside & _NOT_REPLAYED):
            end = event["end"] - 1e-8
            yield operator, rows


def _as_float32(operator: _Operator, _: int) -> _Operator:
    return operator.changed(
        lambda one: one._replace(dtype="float32") if one.dtype in _OTHER_FLOATS else one
    )


def _with_channels_last(operator: _Operator, _: int) -> _Operator:
    def change(one: _Tensor) -> _Tensor:
        if len(one.shape) != 4 or not one.strides or one.strides[-1] != 1:
            return one
        _, channels, height, width = one.shape
        return one._replace(strides=(height * width * channels, 1, width * channels, channels))

    is_product = "attention" in operator.name or operator.name in ("bmm", "softmax")
    return operator if is_product else operator.changed(change)


def _on_one_row(operator: _Operator, _: int) -> _Operator:
    def change(one: _Tensor) -> _Tensor:
        return _Tensor((1, one.shape[-1]), None, one.dtype)

    place = operator.activations
    return operator if place is None else operator.changed(change, only=place)


def _batched(operator: _Operator, repeats: int) -> _Operator:
    if repeats < FEWEST_REPEATS:
        return operator
    place = 0 if "conv" in operator.name else operator.activations
    first = operator.tensors[place or 0].shape

    def change(one: _Tensor) -> _Tensor:
        if (len(one.shape), one.shape[0]) != (len(first), first[0]):
            return one
        if len(first) == 1:
            return _Tensor((repeats, *one.shape), None, one.dtype)
        sizes = zip(one.shape, one.strides or (), strict=False)
        extent = max((size * step for size, step in sizes if size > 1), default=1)
        strides = (extent, *one.strides[1:]) if one.strides and one.shape[0] == 1 else None
        return _Tensor((repeats * one.shape[0], *one.shape[1:]), strides, one.dtype)

    return operator.changed(change, only=place)


def _operand(argument: object) -> object:
    if not isinstance(argument, _Tensor):
        return ast.literal_eval(str(argument)) if argument else None
    shape, strides, dtype = argument
    if np.prod(shape, dtype=float) > _MOST_ELEMENTS:
        raise MemoryError
    strides = strides or torch.empty(shape, device="meta").stride()
    size = 1 + sum((length - 1) * step for length, step in zip(shape, strides, strict=True))
    # Equal values would let the processor predict every branch, as of a maximum.
    values = torch.rand(min(size, _RANDOM_VALUES), generator=torch.Generator(), dtype=torch.float32)
    stored = values.to(getattr(torch, dtype)).repeat(-(-size // len(values)))
    return stored.as_strided(shape, strides)


def _bound(operator: _Operator) -> Callable[[], object]:
    """The operator with its operands, run once. A trace does not name the overload."""
    overloads = getattr(torch.ops.aten, operator.name)
    operands = [*map(_operand, operator.arguments)]
    for name in overloads.overloads():
        overload = getattr(overloads, name)
        parameters = overload._schema.arguments
        if len(parameters) == len(operands):
            # A text is not recorded, so its default serves.
            by_name = {
                parameter.name: operand
                for parameter, operand in zip(parameters, operands, strict=True)
                if operand is not None or not parameter.has_default_value()
            }
            with suppress(RuntimeError):
                overload(**by_name)
                return partial(overload, **by_name)
    raise LookupError(operator.name)


def _seconds(*operators: _Operator) -> np.ndarray:
    """The typical CPU seconds of each, in turns. NaN if PyTorch refuses one as it was rebuilt."""
    try:
        calls = [*map(_bound, operators)]
    except (*MISFIT, LookupError, AttributeError, RuntimeError, SyntaxError, MemoryError):
        return np.full(len(operators), np.nan)
    return np.median([[timed(call).cpu for call in calls] for _ in range(_ROUNDS)], axis=0)


def what_ifs(run: Profiled, calls: pd.DataFrame) -> dict[str, np.ndarray]:
    """A column of seconds for each change that applies. ``calls`` has the run's typical times."""
    seconds, modules = calls[CPU_SECONDS].to_numpy(), calls["module"].to_numpy()
    in_modules = defaultdict(list)
    for operator, rows in _outermost(run):
        in_modules[operator, modules[rows.start]].append(rows)
    # By operator, and by how often one module repeats it.
    uses: dict[tuple[_Operator, int], list[slice]] = defaultdict(list)
    for (operator, _), each in in_modules.items():
        uses[operator, len(each)] += each
    spent = {key: sum(seconds[rows].sum() for rows in each) for key, each in uses.items()}
    longest_first = sorted(spent, key=spent.__getitem__, reverse=True)

    changes: dict[str, Callable[[_Operator, int], _Operator]] = {IF_FLOAT32: _as_float32}
    if not run.is_compiled:  # the compiler chooses layouts, and hides which module loops
        changes[IF_BATCHED] = _batched
        if (calls["kind"] == "convolution").any():
            changes[IF_CHANNELS_LAST] = _with_channels_last
    if run.is_compiled or (calls["operator"] == "aten::embedding").any():
        changes[IF_ONE_ROW] = _on_one_row
    columns = {}
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        for column, change in changes.items():
            after = np.full(len(calls), np.nan)
            known: dict[tuple[_Operator, ...], np.ndarray] = {}
            deadline = time.thread_time() + max(_SECONDS_FOR_A_CHANGE, 10 * seconds.sum())
            for operator, repeats in longest_first:
                changed = change(operator, repeats)
                is_small = spent[operator, repeats] < _LEAST_SHARE * seconds.sum()
                if changed == operator or is_small:
                    continue
                # The same work in another form is scaled by the ratio. Other work is as timed.
                pair = (
                    (changed, operator) if column in (IF_FLOAT32, IF_CHANNELS_LAST) else (changed,)
                )
                if pair not in known and time.thread_time() < deadline:
                    known[pair] = _seconds(*pair)
                times = known.get(pair, np.array([np.nan]))
                for rows in uses[operator, repeats]:
                    before = times[1] if len(times) > 1 else seconds[rows].sum()
                    share = 1 / repeats if column == IF_BATCHED else 1
                    after[rows] = seconds[rows] * share * times[0] / before
            if not np.isnan(after).all():
                columns[column] = after
    return columns
