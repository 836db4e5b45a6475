"""What takes more or less time in one profile than in another, function by function.

A function's number of samples is taken to be a Poisson count. Given the samples that it has in both
profiles together, those in the second are then binomial, which gives an exact test of a change and
an interval for the ratio. That covers the chance of sampling, and not the noise between two runs.

A function is ``slower``, ``faster``, ``added`` or ``removed`` if an exact binomial test of its
samples has a q-value under 0.05, and its time differs by more than the threshold. It is ``same``
within the threshold, unless its interval allows a factor of 2, and otherwise ``unclear``. cProfile
and callgrind have no samples to test, so there a change must be 1% of the whole. Where the numbers
are periods, the median stack counts as one sample.
"""

from __future__ import annotations

import re

import numpy as np
import pandas as pd
from scipy import special

from cochange.common.defaults import ALPHA
from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import collected, note, pass_on
from cochange.common.public import public
from cochange.common.readers import pass_on_about
from cochange.common.schemas import make_table
from cochange.common.statistics import q_values
from perfmodel.profiles.frames import Frame
from perfmodel.profiles.profile import Profile
from perfmodel.profiles.reading import ProfileSource, read_profile

COMPARISON = {
    "function": "str",
    "file": "str",
    "change": "str",
    "ratio": "float64",
    "ratio_low": "float64",
    "ratio_high": "float64",
    "q_value": "float64",
    "seconds_change": "float64",
    "seconds_before": "float64",
    "seconds_after": "float64",
    "share_before": "float64",
    "share_after": "float64",
    "total_seconds_before": "float64",
    "total_seconds_after": "float64",
}

_ORDER = {"slower": 0, "faster": 0, "added": 0, "removed": 0, "unclear": 1, "same": 2}
_VAGUE = 2  # a function that may have changed by this factor is not called the same
_LEAST_TIMED_CHANGE = 0.01  # without samples to test, a change must be this share of the run


@public
def compare_profiles(
    before: ProfileSource,
    after: ProfileSource,
    *,
    threshold: float = 0.05,
    rate: float | None = None,
) -> pd.DataFrame:
    """Compare each function's self time in two profiles of the same work.

    Functions are matched by name and by the end of their file's path, so the two runs may come from
    different folders or machines, and lines may have moved.

    Parameters
    ----------
    before, after
        From `read_profile`, or what it reads.
    threshold
        The smallest change worth a verdict: 0.05 is a factor of 1.05 either way.
    rate
        Samples a second, for files that only count samples.

    Returns
    -------
    function, file
        One row for each; real changes first, the largest on top. For a symbol alone, the file is
        its library.
    change
        slower, faster, added, removed, same, or unclear (too few samples).
    ratio, ratio_low, ratio_high, q_value
        After over before, its 95% interval, and the corrected p-value. The ratio is of seconds, or
        of samples if the seconds are unknown. Only sampled profiles have the last three.
    seconds_change, seconds_before, seconds_after
        Self time.
    share_before, share_after
        Self time over the profile's whole time, from 0 to 1.
    total_seconds_before, total_seconds_after
        With the time of what the function calls.

    Examples
    --------
    >>> import perfmodel as pm
    >>> float(pm.compare_profiles("example:numpy", "example:numpy")["ratio"].max())
    1.0
    """
    require_at_least(0, threshold=threshold)
    before, after = _read_both(before, after, rate)
    in_seconds = before.seconds is not None and after.seconds is not None
    _require_one_unit(before, after)
    old_keys, new_keys = _matched_keys(before, after)
    old = _by_function(before, old_keys, in_seconds=in_seconds)
    new = _by_function(after, new_keys, in_seconds=in_seconds)
    both = old.add_suffix("_before").join(new.add_suffix("_after"), how="outer").fillna(0)
    both = both[(both["own_before"] > 0) | (both["own_after"] > 0)].reset_index()

    both["ratio"] = both["own_after"] / both["own_before"].where(both["own_before"] > 0)
    difference = both["own_after"] - both["own_before"]
    is_sampled = all(profile.samples or _largest_period(profile) for profile in (before, after))
    if is_sampled:
        both = both.assign(**_sampling_test(both))
        is_real = both["q_value"] < ALPHA
    else:
        is_real = difference.abs() >= _LEAST_TIMED_CHANGE * old["own"].sum()
    both["change"] = _verdicts(both, is_real, threshold)
    if in_seconds:
        both["seconds_change"] = difference
        for run in ("before", "after"):
            both[f"seconds_{run}"] = both[f"own_{run}"]
            both[f"total_seconds_{run}"] = both[f"total_{run}"]

    order = np.lexsort((-difference.abs(), both["change"].map(_ORDER)))
    _note_method(before, after, is_sampled=is_sampled)
    if not (both["ratio"] > 0).any():
        note("The profiles share no function, so nothing could be compared.")
    return make_table(COMPARISON, both.iloc[order].reindex(columns=list(COMPARISON)))


def _read_both(
    before: ProfileSource, after: ProfileSource, rate: float | None
) -> tuple[Profile, Profile]:
    """The two profiles. A note that holds for only one of them says which."""
    with collected() as old_notes:
        old = read_profile(before, rate=rate)
    with collected() as new_notes:
        new = read_profile(after, rate=rate)
    shared = set(old.notes) & set(new.notes)
    pass_on(one for one in old_notes if one.text in shared)
    pass_on_about("Before", (one for one in old_notes if one.text not in shared))
    pass_on_about("After", (one for one in new_notes if one.text not in shared))
    return old, new


def _require_one_unit(before: Profile, after: Profile) -> None:
    have_samples = before.samples and after.samples and not (before.counts and after.counts)
    (old, _), (new, _) = before.extent, after.extent
    if old != new and not have_samples:
        units = " and the other ".join("seconds" if unit == "s" else unit for unit in (old, new))
        raise CochangeError(f"One profile counts {units}. Record both in the same way.")


def _largest_period(profile: Profile) -> float:
    """Where samples were not counted, the test takes the fewest that there can have been."""
    return max(recording.largest_period for recording in profile.recordings)


def _matched_keys(before: Profile, after: Profile) -> list[list[tuple[str, str]]]:
    """Each profile's frames as (function, file), with one spelling for a file in both."""
    old_files, new_files = (
        {_file(frame) for frame in profile.frames} for profile in (before, after)
    )
    renamed = same_files(old_files - new_files, new_files - old_files)
    old = [(frame.function, renamed.get(_file(frame), _file(frame))) for frame in before.frames]
    new = [(frame.function, _file(frame)) for frame in after.frames]

    # A program may be built under another name, or with lines in only one of the runs.
    only_old, only_new = _sole_files(set(old) - set(new)), _sole_files(set(new) - set(old))
    symbols = {frame.function for frame in (*before.frames, *after.frames) if not frame.file}
    moved = {name: only_new[name] for name in only_old.keys() & only_new.keys() & symbols}
    kept = set(new)
    old = [key if key in kept else (key[0], moved.get(key[0], key[1])) for key in old]
    return [old, new]


def _file(frame: Frame) -> str:
    return frame.file or frame.module


def _sole_files(keys: set[tuple[str, str]]) -> dict[str, str]:
    """The file of each function that has only one."""
    files: dict[str, list[str]] = {}
    for function, file in keys:
        files.setdefault(function, []).append(file)
    return {function: found[0] for function, found in files.items() if len(found) == 1}


def same_files(old: set[str], new: set[str]) -> dict[str, str]:
    """Pair up files whose paths end alike, the longest endings first, where that is unambiguous."""
    parts = {path: tuple(re.split(r"[/\\]", path)) for path in old | new}
    pairs: dict[str, str] = {}
    for length in range(max(map(len, parts.values()), default=0), 0, -1):
        by_ending: dict[tuple[str, ...], tuple[list[str], list[str]]] = {}
        for side, paths in enumerate([old - pairs.keys(), new - set(pairs.values())]):
            for path in paths:
                by_ending.setdefault(parts[path][-length:], ([], []))[side].append(path)
        for olds, news in by_ending.values():
            if len(olds) == len(news) == 1:
                pairs[olds[0]] = news[0]
    return pairs


def _by_function(
    profile: Profile, keys: list[tuple[str, str]], *, in_seconds: bool
) -> pd.DataFrame:
    group_of_frame, index = pd.MultiIndex.from_tuples(keys).factorize()
    sums = profile.sums(group_of_frame)
    share = sums.own / profile.weight
    weight = sum(recording.stacks.weight for recording in profile.recordings)
    period = _largest_period(profile)
    columns = {
        "own": sums.own if in_seconds else share * (profile.samples or profile.weight),
        "total": sums.total,
        "samples": share * weight / period if period else sums.samples,
        "share": share,
    }
    return pd.DataFrame(columns, index=index.set_names(["function", "file"]))


def _sampling_test(both: pd.DataFrame) -> dict[str, np.ndarray]:
    """The ratio's interval, and the q-value of its being 1."""
    old, new = both["samples_before"].to_numpy(), both["samples_after"].to_numpy()
    old_sample = both["own_before"].sum() / old.sum()  # how long one lasts
    new_sample = both["own_after"].sum() / new.sum()
    chance = old_sample / (old_sample + new_sample)  # that a sample is a new one, without a change
    at_least = np.where(new > 0, special.betainc(new, old + 1, chance), 1)
    at_most = np.where(old > 0, special.betainc(old, new + 1, 1 - chance), 1)
    p_values = np.minimum(1, 2 * np.minimum(at_least, at_most))

    def ratio_at(part: np.ndarray) -> np.ndarray:
        return part / (1 - part) * new_sample / old_sample

    with np.errstate(divide="ignore"):
        return {
            "ratio_low": ratio_at(special.betaincinv(new, old + 1, ALPHA / 2)),
            "ratio_high": ratio_at(special.betaincinv(new + 1, old, 1 - ALPHA / 2)),
            "q_value": q_values(p_values, len(p_values)),
        }


def _verdicts(both: pd.DataFrame, is_real: pd.Series, threshold: float) -> np.ndarray:
    ratio = both["ratio"]
    interval = both.reindex(columns=["ratio_low", "ratio_high"])
    is_vague = (interval["ratio_low"] < 1 / _VAGUE) | (interval["ratio_high"] > _VAGUE)
    conditions = {
        "added": is_real & (both["total_before"] == 0),
        "removed": is_real & (both["total_after"] == 0),
        "slower": is_real & (ratio.isna() | (ratio > 1 + threshold)),
        "faster": is_real & (ratio < 1 / (1 + threshold)),
        "same": ratio.between(1 / (1 + threshold), 1 + threshold) & ~is_vague,
    }
    return np.select(list(conditions.values()), list(conditions), "unclear")


def _note_method(before: Profile, after: Profile, *, is_sampled: bool) -> None:
    note(f"From {before.size} to {after.size}.")
    if _largest_period(before) or _largest_period(after):
        note("The files do not count their samples, so the test takes the fewest that fit them.")
    elif None in (before.seconds, after.seconds) and is_sampled:
        note("The ratios are of samples, and hold if both were recorded at the same rate.")
    if is_sampled:
        note("The intervals allow for sampling, and not for noise between two runs.")
    else:
        note("Without samples nothing is tested: a change must be 1% of the whole time.")
