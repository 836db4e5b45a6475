"""What view.js draws: a profile's tree of calls, as columns of plain values."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cochange.common.escaping import printable
from perfmodel.link.profiled.flames import IMPORT, Branch, CallTree, call_tree
from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.profiles.compare import same_files

MIN_SHARE = 1e-4
MOST_BOXES = 20_000

_LINES_OF_A_FUNCTION = 12
_DIGITS = 5

Name = tuple[str, str]  # a function's file, and its name


def flame_data(
    linked: LinkedProfile,
    *,
    before: LinkedProfile | None = None,
    renamed: Mapping[Name, Name] | None = None,
) -> dict[str, object]:
    """The graph of a profile; with ``before``, that of the change since an earlier one.

    Functions of the two are matched by name and by the end of their path. ``renamed`` gives the
    present (path, function) of those that moved or changed their name.

    Returns
    -------
    unit, whole
        What the amounts count (``s``, ``samples`` …), and their sum in the profile.
    functions
        The columns name, file, line, owner, own and total. ``lines`` holds each function's hottest
        lines as [line, own, total]. ``import`` is the number of the one that stands for importing.
    boxes
        The columns parent (-1 for a root), function and amount. Callers come before their callees.
    before
        ``whole``, and the ``amount`` of each box, in the earlier profile.
    """
    tree = call_tree(linked, min_share=MIN_SHARE)
    functions, shares = tree
    earlier: dict[Branch, float] = {}
    unit, whole = linked.profile.extent
    whole_before = 0.0
    if before is not None:
        unit_before, whole_before = before.profile.extent
        if unit_before != unit:  # only shares can be compared
            unit, whole, whole_before = "%", 100.0, 100.0
        old = call_tree(before, min_share=MIN_SHARE)
        functions, shares, earlier = _matched(tree, old, renamed or {})

    def width(branch: Branch) -> float:
        return max(shares.get(branch, 0), earlier.get(branch, 0))

    widest_first = sorted(shares | earlier, key=lambda branch: (-_short(width(branch)), branch))
    box_of: dict[Branch, int] = {(): -1}
    for branch in sorted(widest_first[:MOST_BOXES], key=len):
        if branch[:-1] in box_of:
            box_of[branch] = len(box_of) - 1
    branches = list(box_of)[1:]
    drawn, function_of_box = np.unique([branch[-1] for branch in branches], return_inverse=True)
    data: dict[str, object] = {
        "unit": unit,
        "whole": _short(whole),
        "functions": _functions(functions.loc[drawn], _lines(linked, whole), whole),
        "boxes": {
            "parent": [box_of[branch[:-1]] for branch in branches],
            "function": function_of_box.tolist(),
            "amount": [_short(whole * shares.get(branch, 0)) for branch in branches],
        },
    }
    if before is not None:
        amounts = [_short(whole_before * earlier.get(branch, 0)) for branch in branches]
        data["before"] = {"whole": _short(whole_before), "amount": amounts}
    return data


def _matched(
    new: CallTree, old: CallTree, renamed: Mapping[Name, Name]
) -> tuple[pd.DataFrame, dict[Branch, float], dict[Branch, float]]:
    """The functions of both trees, and each tree's shares by those functions' numbers."""
    old_files, new_files = set(old.functions["file"]), set(new.functions["file"])
    moved = same_files(old_files - new_files, new_files - old_files)
    gone = old.functions.assign(share=0.0, total_share=0.0, line=pd.NA)
    gone[["file", "function"]] = [
        renamed.get((file, name), (moved.get(file, file), name))
        for file, name in zip(gone["file"], gone["function"], strict=True)
    ]
    both = pd.concat([new.functions, gone], ignore_index=True)
    # Lines move, so a file's namesakes are told apart only by their callers.
    first = both.reset_index().groupby(["file", "function"])["index"].transform("first").tolist()

    def renumbered(tree: CallTree, numbers: list[int]) -> dict[Branch, float]:
        shares: dict[Branch, float] = {}
        for branch, share in tree.shares.items():
            same = tuple(numbers[function] for function in branch)
            shares[same] = shares.get(same, 0) + share
        return shares

    return both, renumbered(new, first), renumbered(old, first[len(new.functions) :])


def _lines(linked: LinkedProfile, whole: float) -> dict[int, list[list[float]]]:
    """The hottest lines of each function, in their order."""
    frames = linked.frames.assign(group=linked.groups(linked.frames, "function"))
    frames = frames[frames["total"] >= MIN_SHARE * linked.profile.weight]
    sums = frames.groupby(["group", "line"])[["own", "total"]].sum() * whole / linked.profile.weight
    hottest = sums.sort_values("total", ascending=False).groupby("group").head(_LINES_OF_A_FUNCTION)
    lines: dict[int, list[list[float]]] = {}
    for (function, line), own, total in hottest.sort_index().itertuples():
        lines.setdefault(function, []).append([int(line), _short(own), _short(total)])
    return lines


def _functions(
    functions: pd.DataFrame, lines: dict[int, list[list[float]]], whole: float
) -> dict[str, object]:
    names = [printable(name) for name in functions["function"]]
    return {
        "name": names,
        "file": [printable(file) for file in functions["file"]],
        "line": functions["line"].astype("Int64").fillna(0).tolist(),
        "owner": [printable(owner) for owner in functions["owner"].fillna("")],
        "own": [_short(whole * share) for share in functions["share"]],
        "total": [_short(whole * share) for share in functions["total_share"]],
        "lines": [lines.get(function, []) for function in functions.index],
        "import": names.index(IMPORT) if IMPORT in names else -1,
    }


def _short(amount: float) -> float:
    return float(f"{amount:.{_DIGITS}g}")
