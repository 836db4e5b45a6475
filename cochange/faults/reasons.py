"""Why a suspect is one, in words that ``git show`` of it and of the fix bear out."""

from __future__ import annotations

import numpy as np

from cochange.common.wording import counted
from cochange.faults.sites import WEIGHTS, Site, forms
from cochange.faults.suspects import cuts_at, earlier_rows
from cochange.git.repository import decode
from cochange.mining.lines.history import LineHistory
from cochange.mining.lines.tokens import WEIGHT_SHIFT

_NEAR = 10  # lines
_SHARED_WORDS = [WEIGHTS.index(name) for name in WEIGHTS if name.endswith("_words")]
_BY_MESSAGE_ALONE = "no line of this file points to it: only its date, message or other files do"
Reason = tuple[float, str]  # the lowest is the strongest


def _place(lines: LineHistory, hunk: int, offset: int | None = None) -> str:
    """``path:line`` of a hunk's added line, after its commit; or else of its start, before it."""
    row = lines.first_hunks.searchsorted(hunk, side="right") - 1
    number = lines.starts[hunk] + 1
    if offset is not None:
        first = lines.first_hunks[row]
        number += lines.first_lines[hunk] - lines.first_lines[first] + offset
        number -= lines.first_removed[hunk] - lines.first_removed[first]
    return f"{decode(lines.paths[lines.row_paths[row]])}:{number}"


def _place_of_line(lines: LineHistory, line: int) -> str:
    hunk = int(lines.first_lines.searchsorted(line, side="right") - 1)
    return _place(lines, hunk, line - lines.first_lines[hunk])


def _by_lines(lines: LineHistory, site: Site, commit: int) -> list[Reason]:
    rows = lines.row_commits.searchsorted([commit, commit + 1])
    first, end = lines.first_lines[lines.first_hunks[rows]]
    reasons = []
    past = lines.past(site.lines[site.distances == 0])
    if len(past := past[(past >= first) & (past < end)]):
        place = _place_of_line(lines, past[np.argmax(lines.tokens[past] >> WEIGHT_SHIFT)])
        reasons.append((2.0, f"it wrote {place}, an earlier form of a line that the fix changes"))

    own = forms(lines, site.lines)
    form, places = np.nonzero((own >= first) & (own < end))
    if not len(places):
        return reasons
    distances = site.distances[places]
    has_words = site.weights[places][:, _SHARED_WORDS].any(axis=1) & (form < 2)
    strengths = np.select(
        [distances == 0, distances <= _NEAR, has_words], [np.where(form < 2, 0, 2.5), 3, 5], 6
    )
    is_blank = lines.tokens[site.lines[places]] >> WEIGHT_SHIFT == 0
    strengths = strengths + 3.5 * is_blank * (distances == 0) + distances / (distances + 1) / 2
    best = np.argmin(strengths + is_blank / 4)
    text = f"it wrote {_place_of_line(lines, own[form[best], places[best]])}, "
    text += f"{'an earlier form of' if form[best] == 2 else 'later'} line {places[best] + 1}, "
    if distances[best] == 0:
        text += "which the fix changes"
    else:
        text += f"{counted(int(distances[best]), 'line')} from the fix"
    return [*reasons, (strengths[best], text)]


def _by_edits(lines: LineHistory, site: Site, commit: int) -> list[Reason]:
    rows = earlier_rows(lines, site.row)
    is_own = lines.row_commits[rows] == commit
    if not is_own.any():
        return []
    between = counted(int(np.argmax(is_own)), "other edit")
    reasons = [(7.0, f"it changed this file, with {between} between it and the fix")]
    cuts = cuts_at(lines, site, rows[is_own])
    if cuts.restored.any():
        place = _place(lines, cuts.hunks[np.argmax(cuts.restored)])
        reasons.append((1.0, f"it removed a line, in its hunk at {place}, that the fix puts back"))
    if (cuts.distances <= _NEAR).any():
        place = _place(lines, cuts.hunks[np.argmin(cuts.distances)])
        reasons.append((4.0, f"it removed {place}, near the lines that the fix changes"))
    return reasons


def explain(lines: LineHistory, sites: list[Site], commit: int) -> tuple[str, str]:
    """The fixed file that points most clearly to a suspect, and how it does."""
    _, reason, row = min(
        (
            (*reason, site.row)
            for site in sites
            for reason in _by_lines(lines, site, commit) + _by_edits(lines, site, commit)
        ),
        default=(0, _BY_MESSAGE_ALONE, sites[0].row),
    )
    return decode(lines.paths[lines.row_paths[row]]), reason
