"""Which commits of a History lead up to a revision or a date."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import warn
from cochange.git.repository import SHORTEST_HASH, resolve
from cochange.git.snapshot import objects_of
from cochange.history import History, Source


def commits_up_to(history: History, at: str) -> np.ndarray:
    """Whether each commit is ``at`` or its ancestor; for a date, whether it was written by then."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", at):
        with suppress(ValueError):
            day = pd.Timestamp(dt.date.fromisoformat(at), tz="UTC")
            return (history.commits["time"].dt.floor("D") <= day).to_numpy()
    sources = history.provenance.sources
    if len(sources) == 1 and sources[0].location and Path(sources[0].location).is_dir():
        return history.commits["hash"].isin(_ancestors(sources[0], at)).to_numpy()
    return _by_order(history, at)


def _ancestors(source: Source, at: str) -> list[str]:
    # A linked worktree has its own HEAD, which the shared git folder does not know.
    name = re.sub(r"^(?:HEAD|@)(?=$|[~^])", source.revision, at)
    try:
        revision = resolve(source.location, name)
    except CochangeError:
        raise CochangeError(
            f"{source.name} has no revision {at!r}. Give a branch, a tag, a hash or a date."
        ) from None
    with objects_of(replace(source, revision=revision)) as objects:
        return objects.run("rev-list", revision, "--").decode().split()


def _by_order(history: History, at: str) -> np.ndarray:
    found = np.flatnonzero(history.commits["hash"].str.startswith(at.lower()))
    if len(found) != 1 or len(at) < SHORTEST_HASH:
        raise CochangeError(
            f"Without one repository to ask, {at!r} must be a commit's hash "
            "or a date such as 2021-01-24."
        )
    warn(
        "This history does not hold its branches, "
        f"so commits are put before or after {at} by their order."
    )
    return np.arange(len(history.commits)) <= found[0]
