"""The commit of a library that a log was made with, where the log names it."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence

import pandas as pd

from cochange import History
from cochange.common.errors import CochangeError
from cochange.common.notes import collected, note
from cochange.history import HistorySource, as_history
from perfmodel.link.people import require_files
from perfmodel.link.sources.libraries import libraries_of

_HASH = re.compile(r"[0-9a-f]{7,64}")
_SHOWN_DIGITS = 12


def code_that_ran(source: HistorySource, calls: pd.DataFrame) -> History:
    """A source's History of files, at the commit that the log names."""
    names = [source] if isinstance(source, str | os.PathLike) else source
    if isinstance(names, list | tuple) and all(isinstance(n, str | os.PathLike) for n in names):
        source = at_logged_revisions([os.fspath(name) for name in names], calls, as_history)
    return require_files(source)


def at_logged_revisions(
    sources: Sequence[str], calls: pd.DataFrame, mine: Callable[[str], History]
) -> list[str]:
    """The sources, each with ``#COMMIT`` if it has the log's commit.

    A source that already names a revision is left as it is. ``mine`` reads one source.
    """
    chosen = []
    for source in sources:
        for library, revision in {} if "#" in source else _logged(calls).items():
            if name := _name_at(source, library, revision, mine):
                note(
                    f"Using {name} at {revision[:_SHOWN_DIGITS]}, which the log names. "
                    "For today's code and people, add #HEAD."
                )
                source = f"{source}#{revision}"
                break
        chosen.append(source)
    return chosen


def note_other_revisions(calls: pd.DataFrame, history: History) -> None:
    """Note each repository that is a logged library at another commit than the log's."""
    logged = _logged(calls)
    libraries = libraries_of(history, set(history.files["path"])) if logged else {}
    for source in history.provenance.sources:
        revision = logged.get(libraries.get(source.prefix, ""), "")
        if _HASH.fullmatch(revision) and not source.revision.startswith(revision):
            wanted = revision[:_SHOWN_DIGITS]
            note(
                f"The log was made with commit {wanted}, but {source.name} is read at "
                f"{source.revision[:_SHOWN_DIGITS]}, so its code may differ. "
                f"If the clone has that commit, give it as REPO#{wanted}."
            )


def _logged(calls: pd.DataFrame) -> dict[str, str]:
    return dict(calls.attrs.get("revisions", {}))


def _name_at(source: str, library: str, revision: str, mine: Callable[[str], History]) -> str:
    """The source's name if it is the library and has this revision, or else "".

    Only the library can have its commit's hash, but anything can have a tag such as v3.1.
    """
    try:
        with collected():
            history = mine(f"{source}#{revision}")
    except CochangeError:
        return ""
    if not history.has_contents:
        return ""
    is_the_library = library in libraries_of(history, set(history.files["path"])).values()
    return history.name if is_the_library or _HASH.fullmatch(revision) else ""
