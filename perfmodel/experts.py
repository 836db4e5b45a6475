"""Who to ask about a file."""

from __future__ import annotations

from collections.abc import Iterable

import pandas as pd

import cochange as cc
from cochange import History
from cochange.common.notes import collected


def first_experts(history: History, paths: Iterable[str]) -> pd.Series:
    """For each file that an active person has edited, the one who knows it best."""
    with collected():  # a file that nobody knows needs no note
        experts = cc.experts(cc.select(history, paths=paths), top=0)
    has_edited = experts["last_commit"].notna()
    return experts[experts["active"] & has_edited].groupby("path")["author"].first()
