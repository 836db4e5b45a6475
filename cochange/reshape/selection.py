"""Narrowing a History to some files and a period."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from cochange.common.errors import CochangeError, counted, warn
from cochange.common.patterns import Globs, as_list, matches
from cochange.history import History, last_time, subset

Moment = str | dt.date | None

_AGO = re.compile(r"(\d+)[ .]*(day|week|month|year)s?(?:[ .]+ago)?")


def select(
    history: History,
    *,
    include: Globs = None,
    exclude: Globs = None,
    since: Moment = None,
    until: Moment = None,
    paths: Iterable[str] | None = None,
) -> History:
    """Keep the files and commits that match.

    Parameters
    ----------
    include, exclude
        Patterns in gitignore style, matched against each file's last name, so a file keeps its history from before a
        move. With ``include``, only matching files stay.
    since, until
        ISO dates or times (UTC unless they give a zone), both inclusive, compared with the author date.
        ``"18 months"`` counts back from the last commit.
    paths
        Keep only the living files that have exactly these paths.
    """
    if paths is not None:
        named = history.files["alive"] & history.files["path"].isin(as_list(paths))
        step = f"Kept {counted(named.sum(), history.provenance.unit)}, by name."
        history = subset(history, files=named.to_numpy(), step=step)
    include, exclude = as_list(include), as_list(exclude)
    if include or exclude:
        kept = path_mask(history.files["path"], include=include, exclude=exclude)
        rules = "; ".join(
            f"{verb} {' '.join(gs)}"
            for verb, gs in [("include", include), ("exclude", exclude)]
            if gs
        )
        alive = history.files["alive"].to_numpy()
        step = f"Kept {(kept & alive).sum():,} of {counted(alive.sum(), history.provenance.unit)} ({rules})."
        if not kept.any():
            warn(f"No file is left by the patterns ({rules}).")
        history = subset(history, files=kept, step=step)
    if since is not None or until is not None:
        times = history.commits["time"]
        kept = period_mask(times, since=since, until=until)
        period = " ".join(
            f"{word} {at}" for word, at in [("since", since), ("until", until)] if at is not None
        )
        undated = f"; {times.isna().sum():,} have no date" if times.isna().any() else ""
        if not kept.any() and times.notna().any():
            warn(
                f"No commit is dated {period}: the history runs from {times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}."
            )
        step = f"Kept {kept.sum():,} of {counted(len(kept), 'commit')} ({period}{undated})."
        history = subset(history, commits=kept, step=step)
    return history


def path_mask(paths: pd.Series, *, include: Globs = None, exclude: Globs = None) -> np.ndarray:
    """Whether each path is included and not excluded."""
    names, include = paths.tolist(), as_list(include)
    return (matches(names, include) if include else True) & ~matches(names, exclude)


def period_mask(times: pd.Series, *, since: Moment = None, until: Moment = None) -> np.ndarray:
    """Whether each time lies in the period. A missing time lies in none."""
    kept = np.ones(len(times), bool)
    start = None if since is None else _span(since, last_time(times))[0]
    end = None if until is None else _span(until, last_time(times))[1]
    if start is not None and end is not None and start > end:
        raise CochangeError(f"since ({since}) is later than until ({until}). Swap them.")
    if start is not None:
        kept &= (times >= start).to_numpy()
    if end is not None:
        kept &= (times <= end).to_numpy()
    return kept


def _span(moment: str | dt.date, last: pd.Timestamp) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first and last second of a year, a month, a day or an instant."""
    text = str(moment).strip()
    try:
        if ago := _AGO.fullmatch(text.lower()):
            instant = last if pd.isna(last) else last - pd.DateOffset(**{ago[2] + "s": int(ago[1])})
        elif re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            period = pd.Period(text)
            return period.start_time.tz_localize("UTC"), period.end_time.floor("s").tz_localize(
                "UTC"
            )
        else:
            instant = pd.Timestamp(dt.datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise CochangeError(
            f"Cannot read the date {text!r}. Write it as 2021-01-24, or as '18 months'."
        ) from None
    instant = instant if instant.tzinfo else instant.tz_localize("UTC")
    return instant, instant
