"""Applying the user's corrections to a History."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import cochange
from cochange.classify.hash_lists import HASH
from cochange.classify.settings import (
    FILE_NAME,
    Layer,
    make_layer,
    settings_of,
    with_lists_read,
)
from cochange.common.arguments import as_table, require_kind, values_in
from cochange.common.notes import collected, note, warn
from cochange.common.patterns import Globs, as_list
from cochange.common.public import public
from cochange.common.settings_files import MOST_CHARACTERS, read_toml
from cochange.common.sources import locate
from cochange.common.textfiles import read_text
from cochange.common.wording import counted, option
from cochange.derived import subset
from cochange.history import History, HistorySource, Recipe
from cochange.reshape.filters import FILTERS, people_named

Added = tuple[str, Mapping[str, object]]  # the origin of some settings, and their keys
_ASKS = " asks."  # ends each step that settings take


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

    `mine` has already applied the checked-in file, so this is for changing that. Applying the same
    settings twice changes nothing.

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
    if not isinstance(history, History):
        history = cochange.mine(history, checked_in=checked_in)
    require_kind(Mapping, "a dict of patterns", roles=roles, kinds=kinds)
    if isinstance(accept, pd.DataFrame):
        accept = (
            as_table(accept, "pairs", ["file_a", "file_b"])[["file_a", "file_b"]]
            .to_numpy()
            .tolist()
        )
    added: list[Added] = []
    if config is not None:
        name, fields = read_toml(config)
        added.append((name, with_lists_read(fields, name, partial(_text_beside, config))))
    options = {
        "roles": {role: as_list(globs) for role, globs in (roles or {}).items()},
        "kinds": {kind: as_list(patterns) for kind, patterns in (kinds or {}).items()},
        "accept": [as_list(pair) for pair in values_in(accept, "pairs")],
        "bots": as_list(bots),
    }
    if any(options.values()):
        added.append(("the options", dict(options)))

    def corrected(before: History) -> History:
        if not checked_in:
            before = _without_checked_in(before)
        before = _storing(before, added)
        for layer in settings_of(before).layers:
            _mention_idle_rules(before, layer)
        return before

    if checked_in and not added and _is_settled(history):
        return history
    if history.recipe and (not checked_in or not history.recipe.reshapes):
        return remade(history, corrected)
    # New rules may name the components or teams of a reshaped History, so they go on top of it.
    again = partial(_with_layers, added=added)
    return reshaped(history, _applied(corrected(history)), again)


def _text_beside(config: str | os.PathLike[str], name: str) -> str:
    return read_text(locate(config)[0].parent / name, limit=MOST_CHARACTERS)


def remade(history: History, change: Callable[[History], History]) -> History:
    """The History as it would be, had ``change`` come before its settings were applied."""
    if history.recipe is None:
        return change(history) if _is_settled(history) else _applied(change(history))
    result = _applied(change(history.recipe.whole))
    with collected():  # they have spoken once
        for reshape in history.recipe.reshapes:
            result = reshaped(result, reshape(result), reshape)
    return result


def reshaped(before: History, after: History, again: Callable[[History], History]) -> History:
    """``after``, with the recipe of ``before`` and the step that leads from one to the other."""
    if before.recipe is None or after is before:
        return after
    return after.with_recipe(Recipe(before.recipe.whole, (*before.recipe.reshapes, again)))


def _is_applied(history: History, origin: str = "") -> bool:
    """Whether some settings, or those of ``origin``, have taken commits or credit from it."""
    return any(step.endswith(origin + _ASKS) for step in history.provenance.steps)


def _is_settled(history: History) -> bool:
    """Whether all of its settings were applied. Of joined sources, only a saved one may be so."""
    is_one_piece = history.recipe is not None or len(history.provenance.sources) == 1
    return is_one_piece and _is_applied(history)


def _applied(whole: History) -> History:
    """The History without the skipped commits and the bots' credit."""
    layers = settings_of(whole).layers
    history = whole
    for layer in layers:
        history = _with_bots(history, layer)
    for layer in layers:
        history = _without_skipped(history, layer)
    return whole if history is whole else history.with_recipe(Recipe(whole))


def _without_checked_in(history: History) -> History:
    sources = history.provenance.sources
    if any(source.settings for source in sources) and _is_applied(history, FILE_NAME):
        ignoring = option("checked_in", False, flag="--no-config")
        warn(
            f"This history was saved with the [skip] and bots of {FILE_NAME} applied, which cannot "
            f"be undone. Mine the repository with {ignoring}."
        )
    sources = tuple(replace(source, settings="") for source in sources)
    return replace(history, provenance=replace(history.provenance, sources=sources))


def _storing(history: History, added: list[Added]) -> History:
    """The History with these layers last in its settings, each once."""
    if not added:
        return history
    for origin, fields in added:
        make_layer(fields, origin)  # refuses a fault before it is stored
    texts = [json.dumps(layer) for layer in added]
    earlier = [text for text in history.provenance.settings if text not in texts]
    return replace(history, provenance=replace(history.provenance, settings=(*earlier, *texts)))


def _with_layers(history: History, added: list[Added]) -> History:
    return _applied(_storing(history, added))


def _mention_idle_rules(history: History, layer: Layer) -> None:
    """A mistyped pattern or name would otherwise change nothing, and say nothing."""
    if layer.source is not None and history.provenance.steps:  # it may be about what was left out
        return
    say = warn if layer.source is None else note  # a checked-in file may be another's to mend
    paths = history.files["path"].tolist()
    rules = [*layer.roles.values(), *layer.accept, *layer.import_layers]
    globs = [glob for listed in rules for glob in listed]
    for glob in dict.fromkeys(globs):
        if not layer.matching_paths(paths, [glob.removeprefix("!")]).any():
            say(f"The pattern {glob!r} in {layer.origin} matches no file.")
    listed = {one for entries in layer.fixes.values() for one in filter(HASH.fullmatch, entries)}
    for length in set(map(len, listed)):
        listed -= set(history.commits["hash"].str[:length].tolist())
    if listed:
        unknown = counted(len(listed), "fix", "fixes")
        say(f"This history lacks {unknown} that {layer.origin} lists, such as {min(listed)}.")
    for name in [*layer.bots, *layer.skip.get("authors", [])]:
        if not people_named(history, [name]):
            say(f"Nobody in this history is called {name!r}, as in {layer.origin}.")


def _with_bots(history: History, layer: Layer) -> History:
    """The History in which the layer's bots earn no credit. Their co-authors take their shares."""
    programs = people_named(history, layer.bots)
    commits = history.commits
    is_new_bot = commits["author"].isin(programs) & ~commits["bot"]
    if not is_new_bot.any() and not history.credits["author"].isin(programs).any():
        return history
    credits = history.credits[~history.credits["author"].isin(programs)].reset_index(drop=True)
    credits["share"] /= credits.groupby("commit")["share"].transform("sum")
    step = f"Took {counted(len(programs), 'author')} for bots, as {layer.origin}{_ASKS}"
    history = replace(history, commits=commits.assign(bot=commits["bot"] | is_new_bot))
    return subset(replace(history, credits=credits), step=step)


def _without_skipped(history: History, layer: Layer) -> History:
    skipped = np.zeros(len(history.commits), bool)
    for name, values in layer.skip.items():
        skipped |= FILTERS[name](history, values)
    skipped &= layer.own_commits(history.commits)
    if not skipped.any():
        return history
    step = f"Left out {counted(skipped.sum(), 'commit')}, as {layer.origin}{_ASKS}"
    return subset(history, commits=~skipped, step=step)
