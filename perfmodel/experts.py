"""Who to ask about a file."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

import cochange as cc
from cochange import History
from cochange.common.notes import collected


def first_experts(history: History, paths: Iterable[str] | None = None) -> pd.Series:
    """For each file that an active person has edited, the one who knows it best.

    Without ``paths``, that is for all the files of the history.
    """
    with collected():  # a file that nobody knows needs no note
        chosen = history if paths is None else cc.select(history, paths=paths)
        experts = cc.experts(chosen, top=0)
    has_edited = experts["last_commit"].notna()
    return experts[experts["active"] & has_edited].groupby("path")["author"].first()
