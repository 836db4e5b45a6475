"""`explain_profiles`: the table of `check`, for two profiles that the user recorded."""

from __future__ import annotations

import os

import pandas as pd

from cochange.common.errors import CochangeError
from cochange.common.notes import collected, note
from cochange.common.public import public
from cochange.common.readers import pass_on_about
from cochange.common.sources import locate
from cochange.common.wording import option
from cochange.history import HistorySource
from perfmodel.checking.explaining import explain_recorded
from perfmodel.checking.revisions import open_change
from perfmodel.checking.sides import Calls, Recorded
from perfmodel.profiles.reading import ProfileSource, read_profile
from perfmodel.regressions.hashes import short


@public
def explain_profiles(
    before: ProfileSource,
    after: ProfileSource,
    repo: HistorySource,
    *,
    base: str = "HEAD",
    head: str | None = None,
    rate: float | None = None,
) -> pd.DataFrame:
    """The table of `check`, for two profiles of the same work that you recorded yourself.

    Parameters
    ----------
    before, after, rate
        As for `compare_profiles`. cProfile's files also give the counts of calls.
    repo, base, head
        As for `check`: ``before`` is of the commit at which ``head`` left ``base``, and ``after``
        of ``head`` or else the working tree.

    Returns
    -------
    DataFrame
        As from `check`. The seconds are missing if the profiles only count samples.

    Examples
    --------
    Inside a repository, with two synthetic profiles:

    >>> import pathlib, tempfile
    >>> import perfmodel as pm
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     old, new = pathlib.Path(folder, "old"), pathlib.Path(folder, "new")
    ...     _ = old.write_text("main (src/main.py:2) 100")
    ...     _ = new.write_text("main (src/main.py:2) 300")
    ...     pm.explain_profiles(old, new, ".", base="HEAD~1")["function"].tolist()
    ['main']
    """
    recorded = [_recorded(before, "Before", rate), _recorded(after, "After", rate)]
    if len({one.profile.seconds is None for one in recorded}) > 1:
        raise CochangeError(f"Only one profile holds seconds. Give the other's {option('rate')}.")
    with open_change(repo, base, head) as change:
        if change.old == change.new:
            raise CochangeError(
                f"Both profiles would be of {short(change.old)}. Name the first one's revision "
                f"with {option('base')}, and the second's with {option('head')}."
            )
        growth = recorded[1].profile.weight / recorded[0].profile.weight
        note(
            f"The second profile holds {growth:.2f} × the time of the first. "
            "One recording of each cannot tell that from noise.",
            first=True,
        )
        return explain_recorded(change, *recorded).functions


def _recorded(source: ProfileSource, name: str, rate: float | None) -> Recorded:
    with collected() as notes:
        profile = read_profile(source, rate=rate)
    pass_on_about(name, notes)
    if isinstance(source, str | os.PathLike) and profile.recordings[0].format == "cProfile":
        return Recorded(profile, Calls([locate(source).path]))
    return Recorded(profile)
