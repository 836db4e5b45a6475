"""`record`.

Each call has its median time over two to five runs. Findings go by its ``cpu_seconds``. With
several models, ``module`` starts with the model's class.
"""

from __future__ import annotations

import functools
import importlib.util
from collections.abc import Callable
from typing import Any

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.public import public


@public
def record(function: Callable[..., object], /, *args: Any, **kwargs: Any) -> pd.DataFrame:
    """Run a PyTorch model, or any function that calls one, and give the calls of one warm run.

    The function runs 15 to 500 times, so it should be a step of a few seconds at most that can be
    repeated. The first use on a machine also measures its roofs, and keeps them.

    Parameters
    ----------
    function
        A model, or a function such as ``model.generate``.
    *args, **kwargs
        Its inputs.

    Returns
    -------
    pandas.DataFrame
        The table of `read_calls`, in which ``module`` has the model's own names, such as
        ``lm_head``. ``cpu_seconds`` is the part of ``seconds`` for which the call had a processor.
        Columns named ``seconds_if_…`` hold what it took when run again with a change. ``attrs``
        holds the ``hardware``, the ``threads``, and in ``recording`` the times of a whole run and
        the machine's roofs. Give the table to `find_losses` for advice.

    Examples
    --------
    >>> import torch
    >>> import perfmodel as pm
    >>> model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU())
    >>> calls = pm.record(model, torch.rand(8, 64))
    >>> calls.query("kind == 'matmul'")["module"].tolist()
    ['0']
    """
    if not callable(function):
        raise CochangeError(
            f"record takes a model or a function, and then its inputs: record(model, x). It was "
            f"given a {type(function).__name__}."
        )
    if importlib.util.find_spec("torch") is None:
        raise CochangeError("record needs PyTorch. Install it with: pip install torch")
    from perfmodel.recording.session import recorded_calls

    return recorded_calls(functools.partial(function, *args, **kwargs))
