"""Measuring, with a profile, how a logged call's time divides among files and functions.

A map gives a call some targets. The samples that belong to the call are those whose stacks pass
through one of them. A kernel is often shared by several operators, so a stack that also passes
through another operator's target is left out, unless it holds one that only this call has. Each
sample then goes to its innermost function in the repository, even one that the map does not name.
"""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from cochange import History
from perfmodel.link.profiled.places import UNPLACED, locate
from perfmodel.link.sources.rules import Target
from perfmodel.profiles.profile import Profile, paying_frames
from perfmodel.profiles.stacks import Batch

LEAST_SAMPLES = 10
"""With fewer samples than this, a call's split is not measured."""

Targets = frozenset[Target]
Split = list[tuple[Target, float]]


def measured_splits(
    profile: Profile, history: History, target_sets: Collection[Targets]
) -> dict[Targets, Split]:
    """For each set of targets with enough samples: its time, in parts that add up to 1."""
    places = locate(profile, history)
    paths, functions = places["path"].to_numpy(), places["function"].to_numpy()
    is_placed = ~places["path"].isin(UNPLACED).to_numpy()
    members = {targets: _frames_of(targets, paths, functions) for targets in target_sets}
    sets_of_frame = sum(members.values(), np.zeros(len(places), dtype=int))

    weights = {targets: np.zeros(len(places)) for targets in members}
    samples = dict.fromkeys(members, 0.0)
    for batch in profile.batches():
        payers = paying_frames(batch, is_placed)
        for targets, is_member in members.items():
            belongs = _belongs(batch, is_member, sets_of_frame)
            weights[targets] += np.bincount(payers[belongs], batch.weights[belongs], len(places))
            samples[targets] += batch.samples[belongs].sum()

    splits = {}
    for targets, by_frame in weights.items():
        has_enough = profile.samples is None or samples[targets] >= LEAST_SAMPLES
        if has_enough and by_frame.any():
            spent = places.assign(part=by_frame / by_frame.sum()).query("part > 0")
            splits[targets] = _by_function(spent)
    return splits


def _frames_of(targets: Targets, paths: np.ndarray, functions: np.ndarray) -> np.ndarray:
    """Whether each frame is in a target's function; or in its file, if no frame has that name."""
    is_member = np.zeros(len(paths), dtype=bool)
    for target in targets:
        frames = np.flatnonzero(paths == target.path)
        name = re.compile(rf"(?<!\w){re.escape(target.function)}(?!\w)")
        named = [frame for frame in frames if target.function and name.search(functions[frame])]
        is_member[named or frames] = True
    return is_member


def _belongs(batch: Batch, is_member: np.ndarray, sets_of_frame: np.ndarray) -> np.ndarray:
    """Whether each stack is one of the call's."""

    def passes_through(frames: np.ndarray) -> np.ndarray:
        return np.logical_or.reduceat(frames[batch.frames], batch.starts)

    only_its_own = is_member & (sets_of_frame == 1)
    only_others = ~is_member & (sets_of_frame > 0)
    is_unclaimed = passes_through(is_member) & ~passes_through(only_others)
    return passes_through(only_its_own) | is_unclaimed


def _by_function(frames: pd.DataFrame) -> Split:
    """A target for each function, at its hottest line."""
    split = []
    hottest_first = frames.sort_values("part", ascending=False, kind="stable")
    for (path, function), own in hottest_first.groupby(["path", "function"]):
        lines = own["line"].fillna(own["first_line"]).dropna()
        part = float(own["part"].sum())
        target = Target(
            path,
            function=function,
            line=int(lines.iloc[0]) if len(lines) else None,
            evidence=f"{part:.0%} of the profile's time in this call",
        )
        split.append((target, part))
    return split
