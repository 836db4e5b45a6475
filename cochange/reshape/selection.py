"""Narrowing a History to some files and a period."""

from __future__ import annotations

import datetime as dt
import re
from functools import partial

import numpy as np
import pandas as pd

from cochange.common.arguments import Paths, as_paths
from cochange.common.errors import CochangeError, no_such_file
from cochange.common.notes import note, warn
from cochange.common.patterns import Globs, as_globs, as_list, matches
from cochange.common.public import public
from cochange.common.wording import counted, listing
from cochange.derived import subset
from cochange.history import History, HistorySource, as_history, last_time
from cochange.reshape.configuration import remade, reshaped
from cochange.reshape.filters import FILTERS

DateLike = str | dt.date | None

_COLUMNS = {"kinds": ["kind"], "messages": [], "authors": ["author"]}  # where a table holds them
_AGO = re.compile(r"(\d+)[ .]*(day|week|month|year)s?(?:[ .]+ago)?")


@public
def select(
    history: HistorySource,
    *,
    include: Globs = None,
    exclude: Globs = None,
    since: DateLike = None,
    until: DateLike = None,
    paths: Paths | None = None,
    kinds: Globs = None,
    messages: Globs = None,
    authors: Globs = None,
    skip_kinds: Globs = None,
    skip_messages: Globs = None,
    skip_authors: Globs = None,
) -> History:
    """Keep the files and commits that match.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    include, exclude
        Patterns in gitignore style, matched against each file's last name, so a file keeps its
        history from before a move. With ``include``, only matching files stay.
    since, until
        ISO dates or times (UTC unless they give a zone), both inclusive, compared with the author
        date. ``"18 months"`` counts back from the last commit. With ``until`` the History is as it
        was then: the commits that the main line had, and the files' names and sizes of that time.
    paths
        Keep only the living files that have exactly these paths: a list, a column or a table.
    kinds, skip_kinds
        Keep only, or leave out, the commits of these kinds (see `commits`). ``"chore"`` stands for
        every kind of chore.
    messages, skip_messages
        Likewise by message: regular expressions, found anywhere and in any letter case.
    authors, skip_authors
        Likewise by author, named by any alias or address.

    Returns
    -------
    History
        Of the files and commits that were kept, numbered anew.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.select(cc.mine("example:flexflow"), paths=["include/model.h"]).files["path"].tolist()
    ['include/model.h']
    """
    history = as_history(history)
    # The period comes first, even before the settings, since it may read the repository again.
    if since is not None or until is not None:
        history = _in_period(history, since, until)
    narrow = partial(
        _narrowed,
        only={"kinds": kinds, "messages": messages, "authors": authors},
        skip={"kinds": skip_kinds, "messages": skip_messages, "authors": skip_authors},
        paths=None if paths is None else as_paths(paths),
        include=as_globs(include),
        exclude=as_globs(exclude),
    )
    return reshaped(history, narrow(history), narrow)


def _in_period(history: History, since: DateLike, until: DateLike) -> History:
    cut = partial(_by_period, since=since, until=until)
    if history.provenance.unit != "file" or history.provenance.grouped:
        return reshaped(history, cut(history), cut)
    return remade(history, cut)


def _narrowed(
    history: History,
    *,
    only: dict[str, Globs],
    skip: dict[str, Globs],
    paths: list[str] | None,
    include: list[str],
    exclude: list[str],
) -> History:
    # Commits come before files, since a commit's kind depends on all of its files.
    history = _by_filters(history, only, skip)
    if paths is not None:
        history = _by_name(history, paths)
    if include or exclude:
        history = _by_pattern(history, include, exclude)
    return history


def _by_filters(history: History, only: dict[str, Globs], skip: dict[str, Globs]) -> History:
    kept = np.ones(len(history.commits), bool)
    rules = []
    for verb, given in (("only", only), ("without", skip)):
        for name, listed in given.items():
            values = as_list(listed, *_COLUMNS[name])
            if not values:
                continue
            matched = FILTERS[name](history, values)
            kept &= matched if verb == "only" else ~matched
            rules.append(f"{verb} {name} {', '.join(values)}")
            if not matched.any() and (verb == "only" or name != "kinds"):
                warn(f"No commit matches the {name} {', '.join(values)}.")
    if not rules:
        return history
    step = f"Kept {kept.sum():,} of {counted(len(kept), 'commit')} ({'; '.join(rules)})."
    return subset(history, commits=kept, step=step)


def _by_name(history: History, paths: list[str]) -> History:
    named = history.files["alive"] & history.files["path"].isin(paths)
    if not named.any():
        living = history.files["path"][history.files["alive"]].tolist()
        reason = no_such_file(paths[0], living) if paths else "No path was given."
        warn(f"No file is left. {reason}")
    elif absent := sorted(set(paths) - set(history.files["path"][named])):
        note(f"No living file has {len(absent):,} of the paths: {listing(absent)}.")
    step = f"Kept {counted(named.sum(), history.provenance.unit)}, by name."
    return subset(history, files=named.to_numpy(), step=step)


def _by_pattern(history: History, include: list[str], exclude: list[str]) -> History:
    kept = path_mask(history.files["path"], include=include, exclude=exclude)
    given = {"include": include, "exclude": exclude}
    rules = "; ".join(f"{verb} {' '.join(globs)}" for verb, globs in given.items() if globs)
    if not kept.any():
        warn(f"No file is left by the patterns ({rules}).")
    alive = history.files["alive"].to_numpy()
    of_all = counted(alive.sum(), history.provenance.unit)
    step = f"Kept {(kept & alive).sum():,} of {of_all} ({rules})."
    return subset(history, files=kept, step=step)


def _by_period(history: History, since: DateLike, until: DateLike) -> History:
    times = history.commits["time"]
    start, end = _ends(times, since, until)
    if end is not None:
        from cochange.mining.rewind import rewound

        history = rewound(history, end)
    kept = _between(history.commits["time"], start, end)
    given = {"since": since, "until": until}
    period = " ".join(f"{word} {moment}" for word, moment in given.items() if moment is not None)
    if not kept.any() and times.notna().any():
        warn(
            f"No commit is dated {period}: the history runs from "
            f"{times.min():%Y-%m-%d} to {times.max():%Y-%m-%d}."
        )
    undated = f"; {times.isna().sum():,} have no date" if times.isna().any() else ""
    step = f"Kept {kept.sum():,} of {counted(len(times), 'commit')} ({period}{undated})."
    return subset(history, commits=kept, step=step)


def path_mask(paths: pd.Series, *, include: Globs = None, exclude: Globs = None) -> np.ndarray:
    """Whether each path is included and not excluded."""
    names, include = paths.tolist(), as_list(include)
    kept = ~matches(names, exclude)
    if include:
        kept &= matches(names, include)
    return kept


def period_mask(times: pd.Series, *, since: DateLike = None, until: DateLike = None) -> np.ndarray:
    """Whether each time lies in the period. A missing time lies in none."""
    return _between(times, *_ends(times, since, until))


def _ends(
    times: pd.Series, since: DateLike, until: DateLike
) -> tuple[pd.Timestamp | None, pd.Timestamp | None]:
    """The period's first and last second, where it has them."""
    start = None if since is None else _span(since, last_time(times))[0]
    end = None if until is None else _span(until, last_time(times))[1]
    if start is not None and end is not None and start > end:
        raise CochangeError(f"since ({since}) is later than until ({until}). Swap them.")
    return start, end


def _between(times: pd.Series, start: pd.Timestamp | None, end: pd.Timestamp | None) -> np.ndarray:
    kept = np.ones(len(times), bool)
    if start is not None:
        kept &= (times >= start).to_numpy()
    if end is not None:
        kept &= (times <= end).to_numpy()
    return kept


def _in_utc(instant: pd.Timestamp) -> pd.Timestamp:
    return instant if instant.tzinfo else instant.tz_localize("UTC")


def _span(moment: str | dt.date, last: pd.Timestamp) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first and last second of a year, a month, a day or an instant."""
    text = str(moment).strip()
    try:
        if ago := _AGO.fullmatch(text.lower()):
            offset = pd.DateOffset(**{ago[2] + "s": int(ago[1])})
            start = end = last if pd.isna(last) else last - offset
        elif re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
            period = pd.Period(text)
            start, end = period.start_time, period.end_time.floor("s")
        else:
            start = end = pd.Timestamp(dt.datetime.fromisoformat(text))
    except (ValueError, OverflowError):
        raise CochangeError(
            f"Cannot read the date {text!r}. Write it as 2021-01-24, or as '18 months'."
        ) from None
    return _in_utc(start), _in_utc(end)
