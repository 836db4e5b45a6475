"""A History that can be shared: figures and paths stay, people and messages go."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from cochange.common.arguments import require_history
from cochange.common.schemas import make_table
from cochange.history import ALIASES, History
from cochange.mining.identity.people import rename_authors


def anonymize(history: History) -> History:
    """Replace people by ``Author 1``, ``Author 2``, … as they appear; drop messages and addresses.

    Hashes, dates and paths stay, so whoever has the repository can undo it.

    Parameters
    ----------
    history
        From `mine`.

    Returns
    -------
    History
        A copy that is fit to share.

    Examples
    --------
    >>> import cochange as cc
    >>> cc.anonymize(cc.mine("example:flexflow")).commits["author"][0]
    'Author 1'
    """
    require_history(history)
    seen = pd.concat([history.commits[["commit", "author"]], history.credits[["commit", "author"]]])
    people = seen.sort_values("commit", kind="stable")["author"].unique()
    history = rename_authors(
        history, {name: f"Author {number}" for number, name in enumerate(people, 1)}
    )
    # Settings can name people.
    sources = tuple(replace(source, settings="") for source in history.provenance.sources)
    return replace(
        history,
        commits=history.commits.assign(subject="", body=""),
        aliases=make_table(ALIASES),
        provenance=replace(history.provenance, sources=sources, settings=(), anonymized=True),
    )
