"""Results that are worked out once for an object which never changes, such as a History."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from cochange.common.process import other_core

Owner = TypeVar("Owner")
P = ParamSpec("P")
T = TypeVar("T")

_memos: WeakKeyDictionary[Any, dict[object, Any]] = WeakKeyDictionary()


def memoized(function: Callable[Concatenate[Owner, P], T]) -> Callable[Concatenate[Owner, P], T]:
    """Keep a function's results while its first argument lives. Only a first call gives notes."""

    @functools.wraps(function)
    def call(owner: Owner, /, *arguments: P.args, **options: P.kwargs) -> Any:
        all_options = (function.__kwdefaults__ or {}) | options
        key = (function.__module__, function.__qualname__, arguments, *all_options.items())
        results = _memos.setdefault(owner, {})
        if key not in results:
            results[key] = function(owner, *arguments, **options)
        result = results[key]
        if isinstance(result, pd.DataFrame | pd.Series):  # so that the caller may change it
            return result.copy(deep=False)
        return result.copy() if isinstance(result, np.ndarray) else result

    return call


def ahead(work: Callable[[Owner], object], owner: Owner) -> Callable[[], None]:
    """Begin work on another core. The result waits for it, and takes over all that it memoized."""
    results = _memos.setdefault(owner, {})
    known = set(results)

    def new_results() -> dict[object, Any]:
        work(owner)
        return {key: result for key, result in results.items() if key not in known}

    wait = other_core.in_a_copy(new_results)
    return lambda: results.update(wait())
