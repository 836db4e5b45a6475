"""Which commits of a History lead up to a revision or a date."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, warn
from cochange.history import History
from cochange.mining.git.repository import resolve
from cochange.mining.git.snapshot import objects_of


def commits_up_to(history: History, at: str) -> np.ndarray:
    """Whether each commit is ``at`` or one of its ancestors; or, for a date, was authored on that day or before."""
    commits = history.commits
    if re.fullmatch(r"\d{4}-\d\d-\d\d", at):
        with suppress(ValueError):
            return (
                commits["time"].dt.floor("D") <= pd.Timestamp(dt.date.fromisoformat(at), tz="UTC")
            ).to_numpy()
    sources = history.provenance.sources
    if len(sources) == 1 and sources[0].location and Path(sources[0].location).is_dir():
        name = re.sub(
            r"^(?:HEAD|@)(?=$|[~^])", sources[0].revision, at
        )  # a linked worktree has its own HEAD
        try:
            revision = resolve(sources[0].location, name)
        except CochangeError:
            raise CochangeError(
                f"{history.name} has no revision {at!r}. Give a branch, a tag, a hash or a date."
            ) from None
        with objects_of(replace(sources[0], revision=revision)) as objects:
            return (
                commits["hash"]
                .isin(objects.run("rev-list", revision, "--").decode().split())
                .to_numpy()
            )
    found = np.flatnonzero(commits["hash"].str.startswith(at.lower()))
    if len(found) != 1 or len(at) < 4:
        raise CochangeError(
            f"Without one repository to ask, {at!r} must be a commit's hash or a date such as 2021-01-24."
        )
    warn(
        f"This history does not hold its branches, so commits are put before or after {at} by their order."
    )
    return np.arange(len(commits)) <= found[0]
