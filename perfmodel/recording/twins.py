"""Trying the whole run on converted copies of its models.

A copy takes over its model's calls for the length of a block. The model itself is never converted,
since that would round its weights.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import psutil
import torch
from torch.nn import Module
from torch.utils._pytree import tree_leaves, tree_map_only

from perfmodel.logs.recorded import CPU_SECONDS, IF_CHANNELS_LAST, IF_CONVERTED, IF_FLOAT32
from perfmodel.recording.trials import Trials
from perfmodel.roofline.workload import PRODUCTS

_CASTS = ("aten::to", "aten::_to_copy", "aten::empty_strided", "aten::copy_")
_NARROW = ("bfloat16", "float16")
_LEAST_SHARE = 0.1  # of the time, in the calls that a change concerns
_MOST_PRODUCTS = 0.9  # of their time must be in modules, since a copy changes nothing else
_LEAST_LEFT = 0.02  # of those calls' time
_ROOM = 4  # times the weights' bytes, for a copy and its conversion to a wider type


class _Conversion(NamedTuple):
    """Of a model and its inputs. Without a ``dtype`` it is to channels last."""

    dtype: torch.dtype | None = None

    def of_model(self, model: Module) -> Module:
        target: Any = (
            {"dtype": self.dtype} if self.dtype else {"memory_format": torch.channels_last}
        )
        return copy.deepcopy(model).to(**target)

    def of_input(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.dtype:
            return tensor.to(self.dtype) if tensor.is_floating_point() else tensor
        return tensor.to(memory_format=torch.channels_last) if tensor.dim() == 4 else tensor

    def call(self, forward: Callable[..., object], /, *args: Any, **kwargs: Any) -> object:
        """Results go back in the inputs' type, since the function may feed them in again."""
        given = [
            one.dtype
            for one in tree_leaves((args, kwargs))
            if isinstance(one, torch.Tensor) and one.is_floating_point()
        ]
        if given:
            args, kwargs = tree_map_only(torch.Tensor, self.of_input, (args, kwargs))
        if not self.dtype:
            return forward(*args, **kwargs)
        with torch.autocast("cpu", enabled=False):
            result = forward(*args, **kwargs)
        back = _Conversion(given[0]).of_input if given else None
        return tree_map_only(torch.Tensor, back, result) if back else result


@contextmanager
def _standing_in(forwards: dict[Module, Callable[..., object]]) -> Iterator[None]:
    own = {module: vars(module).get("forward") for module in forwards}
    try:
        for module, forward in forwards.items():
            vars(module)["forward"] = forward
        yield
    finally:
        for module, before in own.items():
            vars(module).pop("forward", None)
            if before is not None:
                vars(module)["forward"] = before


def _saved_by(conversion: _Conversion, models: list[Module], trials: Trials) -> float:
    """The share of the run's CPU time. NaN if the models cannot be copied, or run so."""
    try:
        twins = [conversion.of_model(model) for model in models]
    except Exception:  # a model may hold anything, such as a lock or an open file
        return np.nan
    # The function may enter at any module. `generate` looks at the signature that it finds.
    forwards: dict[Module, Callable[..., object]] = {
        module: functools.wraps(module.forward)(functools.partial(conversion.call, twin.forward))
        for model, whole in zip(models, twins, strict=True)
        for module, twin in zip(model.modules(), whole.modules(), strict=True)
    }
    return trials.saved_within(lambda: _standing_in(forwards))


def _can_stand_in(models: list[Module], products: pd.DataFrame) -> bool:
    in_modules = products[CPU_SECONDS][products["module"] != ""].sum()
    weights = sum(one.nbytes for model in models for one in model.parameters())
    has_room = _ROOM * weights < psutil.virtual_memory().available
    return bool(has_room and in_modules > _MOST_PRODUCTS * products[CPU_SECONDS].sum())


def tried(calls: pd.DataFrame, models: list[Module], trials: Trials) -> dict[str, np.ndarray]:
    """The columns of `what_ifs` that copies can try, scaled so that they save what the copies did.

    A replay misses what operators do to each other's caches and memory, but tells where time goes.
    """
    products = calls[calls["kind"].isin(PRODUCTS)]
    if not _can_stand_in(models, products):
        return {}
    seconds = calls[CPU_SECONDS]
    replayed = calls.reindex(columns=[IF_FLOAT32, IF_CHANNELS_LAST])
    retyped = replayed[IF_FLOAT32].fillna(seconds.where(calls["dtype"].isin([*_NARROW, "float64"])))
    changes = {
        IF_FLOAT32: (_Conversion(torch.float32), retyped),
        IF_CHANNELS_LAST: (_Conversion(), replayed[IF_CHANNELS_LAST]),
    }
    dtype = products["dtype"][products[CPU_SECONDS].idxmax()]
    stored = {one.dtype for model in models for one in model.parameters()}
    if dtype in _NARROW and stored == {torch.float32}:  # as under autocast
        without_casts = seconds.mask(calls["operator"].isin(_CASTS), 0)
        changes[IF_CONVERTED] = (_Conversion(getattr(torch, dtype)), without_casts)

    columns = {}
    for column, (conversion, after) in changes.items():
        before = seconds[after.notna()].sum()
        if before < _LEAST_SHARE * seconds.sum():
            continue
        saved = _saved_by(conversion, models, trials) * trials.usual.cpu
        if not np.isnan(saved):
            left = max(before - saved, _LEAST_LEFT * before)
            columns[column] = after.to_numpy() * left / after.sum()
    return columns
