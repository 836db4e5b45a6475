"""Applying the user's corrections to a History."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from cochange.classify.settings import MOST_CHARACTERS, Layer, make_layer, parse_toml, settings_of
from cochange.common.notes import warn
from cochange.common.patterns import Globs, as_list
from cochange.common.public import public
from cochange.common.textfiles import read_text
from cochange.common.wording import counted
from cochange.history import History, HistorySource, as_history, subset
from cochange.reshape.filters import FILTERS, people_named


@public
def configure(
    history: HistorySource,
    config: str | os.PathLike[str] | None = None,
    *,
    roles: Mapping[str, Globs] | None = None,
    kinds: Mapping[str, Globs] | None = None,
    accept: Iterable[tuple[str, str]] = (),
    bots: Globs = None,
    checked_in: bool = True,
) -> History:
    """A History with the repository's cochange.toml, and any further corrections, applied.

    Every command calls this. Without it, the analyses still honour that file's roles, kinds and
    accepted pairs, but no commit is skipped and no author is made a bot.

    Parameters
    ----------
    history
        A source, or a History from `mine`.
    config
        A file in the format of cochange.toml, which overrides the checked-in one.
    roles
        Role → patterns of paths, in gitignore style.
    kinds
        Kind → regular expressions for messages, or hashes.
    accept
        Pairs of paths or patterns that are known to change together.
    bots
        Names or addresses that are programs.
    checked_in
        If false, the repository's own cochange.toml is ignored.

    Returns
    -------
    History
        With the corrections, which every analysis then honours.

    Examples
    --------
    >>> import cochange as cc
    >>> history = cc.configure(cc.mine("example:flexflow"), roles={"vendored": "include/"})
    >>> cc.files(history).set_index("path").loc["include/model.h", "role"]
    'vendored'
    """
    history = as_history(history)
    if not checked_in:
        sources = tuple(replace(source, settings="") for source in history.provenance.sources)
        history = replace(history, provenance=replace(history.provenance, sources=sources))
    if config is not None:
        name = os.path.basename(config)
        history = _with_layer(
            history, name, parse_toml(read_text(config, limit=MOST_CHARACTERS), name)
        )
    options = {
        "roles": {role: as_list(globs) for role, globs in (roles or {}).items()},
        "kinds": {kind: as_list(patterns) for kind, patterns in (kinds or {}).items()},
        "accept": [as_list(pair) for pair in accept],
        "bots": as_list(bots),
    }
    if any(options.values()):
        history = _with_layer(history, "the options", options)
    layers = settings_of(history).layers
    for layer in layers:
        _warn_of_idle_rules(history, layer)
        history = _with_bots(history, layer.bots)
    for layer in layers:
        history = _without_skipped(history, layer)
    return history


def _with_layer(history: History, origin: str, fields: Mapping[str, object]) -> History:
    make_layer(fields, origin)  # refuses a fault before it is stored
    settings = (*history.provenance.settings, json.dumps([origin, fields]))
    return replace(history, provenance=replace(history.provenance, settings=settings))


def _warn_of_idle_rules(history: History, layer: Layer) -> None:
    """A mistyped pattern or name would otherwise change nothing, and say nothing."""
    if layer.source is not None and history.provenance.steps:  # it may be about what was left out
        return
    paths = history.files["path"].tolist()
    globs = [glob for listed in [*layer.roles.values(), *layer.accept] for glob in listed]
    for glob in dict.fromkeys(globs):
        if not layer.matching_paths(paths, [glob.removeprefix("!")]).any():
            warn(f"The pattern {glob!r} in {layer.origin} matches no file.")
    for name in [*layer.bots, *layer.skip.get("authors", [])]:
        if not people_named(history, [name]):
            warn(f"Nobody in this history is called {name!r}, as in {layer.origin}.")


def _with_bots(history: History, names: list[str]) -> History:
    """The History in which these authors earn no credit. Their co-authors take their shares."""
    programs = people_named(history, names)
    if not programs:
        return history
    commits = history.commits
    credits = history.credits[~history.credits["author"].isin(programs)].reset_index(drop=True)
    credits["share"] /= credits.groupby("commit")["share"].transform("sum")
    is_bot = commits["bot"] | commits["author"].isin(programs)
    return replace(history, commits=commits.assign(bot=is_bot), credits=credits)


def _without_skipped(history: History, layer: Layer) -> History:
    skipped = np.zeros(len(history.commits), bool)
    for name, values in layer.skip.items():
        skipped |= FILTERS[name](history, values)
    skipped &= layer.own_commits(history.commits)
    if not skipped.any():
        return history
    step = f"Left out {counted(skipped.sum(), 'commit')}, as {layer.origin} asks."
    return subset(history, commits=~skipped, step=step)
