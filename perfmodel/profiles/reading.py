"""Reading profiles of any format, and judging how good a recording is."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeGuard

import numpy as np

from cochange.common.errors import CochangeError
from cochange.common.notes import collected, note, pass_on
from cochange.common.public import public
from cochange.common.readers import Input, choose, open_input, pass_on_about, refusal
from cochange.common.sources import Place, locate
from cochange.common.wording import counted, listing, option
from perfmodel.profiles.frames import UNKNOWN, Frame
from perfmodel.profiles.profile import Profile, Recording
from perfmodel.profiles.readers import READERS
from perfmodel.profiles.readers.weights import UNNAMED
from perfmodel.profiles.stacks import FrameNumbers
from perfmodel.text_cleanup import without_colours

File = str | os.PathLike[str]
ProfileSource = Profile | File | Sequence[File]

_PERF_DATA = b"PERFILE"
_EXAMPLE_SUFFIX = ".speedscope.json"
_FEW_SAMPLES = 100
_NOTABLE_SHARE = 0.01


@public
def read_profile(source: ProfileSource, *, rate: float | None = None) -> Profile:
    """Read a profile: of perf, py-spy, cProfile, pprof, Node or callgrind, or folded stacks.

    The format is told from the contents. Text may be gzipped, or come through a pipe.

    Parameters
    ----------
    source
        A file, ``example:numpy``, or a list of files whose times are added up.
    rate
        Samples a second, for files that only count samples, as folded stacks do. Without it their
        seconds are unknown, and only shares are given.

    Returns
    -------
    Profile
        For `link_profile`, `compare_profiles` and `plot.flame_graph`.

    Notes
    -----
    Folded stacks do not say what their numbers are, and scripts that fold perf's output often add
    up periods. The numbers count as samples unless one has a fraction, their sum reaches 10⁸, their
    median 10⁵, or a common factor 10⁴. Otherwise they give only shares, and ``rate`` is refused.
    Austin's are microseconds. A file with two counts on each line is refused.

    Of perf's events, the one that best stands for time is kept, and lost samples show only with
    ``perf script --show-lost-events``. Of a pprof file's sample types, time is kept, or else its
    default. Of callgrind's events, the first is kept. Node's idle time is left out.

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.read_profile("example:numpy")  # doctest: +ELLIPSIS
    Profile of ... samples (speedscope)
    """
    if isinstance(source, Profile):
        return source
    if rate is not None and not 0 < rate < math.inf:
        raise CochangeError(f"{option('rate')} must be above 0, not {rate}.")
    files = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(files, list | tuple) or not files:
        raise CochangeError("Give a profile's file, or a list of them.")

    numbers = FrameNumbers()
    recordings = []
    for file in files:
        place = locate(file, example=_EXAMPLE_SUFFIX)
        with collected() as notes:
            recordings.append(_with_rate(_read_file(place, numbers), rate))
        if len(files) > 1:
            pass_on_about(place.name, notes)
        else:
            pass_on(notes)
    if len({recording.seconds_per_weight is None for recording in recordings}) > 1:
        raise CochangeError(
            "Some of these profiles hold seconds and others only count samples, so they cannot be "
            f"added up. Give the samples a second with the option {option('rate')}."
        )
    if len(units := {recording.counts or "samples" for recording in recordings}) > 1:
        raise CochangeError(f"These profiles count {listing(sorted(units))}, which do not add up.")
    profile = Profile(_used_frames(numbers, recordings), tuple(recordings))
    _note_quality(profile)
    return profile


def is_profile(file: File) -> bool:
    """Whether a regular file starts like a profile. A pipe is not looked into."""
    try:
        place = locate(file, example=_EXAMPLE_SUFFIX)
    except CochangeError:  # the reader of logs will say what is wrong
        return False
    if not place.path.is_file():
        return False
    with open_input(place, clean=without_colours) as opened:
        return opened.start.startswith(_PERF_DATA) or choose(READERS, opened) is not None


def holds_profile(source: object) -> TypeGuard[ProfileSource]:
    """Whether a source is a Profile, or its first file is one."""
    first = source[0] if isinstance(source, list | tuple) and source else source
    return is_profile(first) if isinstance(first, str | os.PathLike) else isinstance(first, Profile)


def _read_file(place: Place, numbers: FrameNumbers) -> Recording:
    with open_input(place, clean=without_colours) as file:
        try:
            reader = None if file.start.startswith(_PERF_DATA) else choose(READERS, file)
            if reader is None:
                raise _no_profile(file)
            return reader.read(file, numbers)
        except CochangeError as error:
            raise CochangeError(f"Cannot use {place.given}. {error}") from None


def _no_profile(file: Input) -> CochangeError:
    if file.start.startswith(_PERF_DATA):
        return CochangeError(
            "It is perf's own recording. Print it first: perf script -i FILE > perf.txt"
        )
    if not file.head.strip():
        return CochangeError("It is empty. Check that the profiler ran, and was allowed to sample.")
    if "ncalls" in file.head and "tottime" in file.head:
        return CochangeError("It is cProfile's printed table. Save the data with -o FILE instead.")
    return refusal("It is not a profile.", READERS)


def _with_rate(recording: Recording, rate: float | None) -> Recording:
    if recording.seconds_per_weight is not None:
        return recording
    if rate is not None and not recording.is_sampled:
        raise CochangeError(
            f"{option('rate')} turns samples into seconds, but {_weights_in_words(recording)}. "
            "Leave it out for shares, or give the profiler's own output."
        )
    if rate is not None:
        seconds = recording.stacks.samples / rate
        return replace(recording, seconds_per_weight=seconds / recording.stacks.weight, counts="")
    if recording.counts:
        note(f"There are no seconds, since {_weights_in_words(recording)}.")
    else:
        note(
            "The file does not say how long a sample lasts. "
            f"For seconds, give the option {option('rate')}."
        )
    return recording


def _weights_in_words(recording: Recording) -> str:
    if recording.counts == UNNAMED:
        return "the weights are no counts of samples: they may be periods, times or bytes"
    return f"the shares are of {recording.counts} and not of time"


def _used_frames(numbers: FrameNumbers, recordings: list[Recording]) -> tuple[Frame, ...]:
    """The frames by number. One that ended up in no stack is blank, so nobody looks for it."""
    is_used = np.zeros(len(numbers), dtype=bool)
    for recording in recordings:
        is_used[list(recording.totals)] = True
        for batch in recording.stacks:
            is_used[batch.frames] = True
    return tuple(frame if is_used[number] else Frame(UNKNOWN) for frame, number in numbers.items())


def _note_quality(profile: Profile) -> None:
    _note_missing_symbols(profile)
    if not profile.has_callers:
        note(
            "The profile has no call stacks, so total time is only self time, and callers are "
            "unknown. Record with perf record -g, or with --call-graph dwarf."
        )
    if profile.samples is not None and profile.samples < _FEW_SAMPLES:
        note(
            f"With {counted(profile.samples, 'sample')}, a share can be off by 10 points or more. "
            "Record for longer, or at a higher rate."
        )


def _note_missing_symbols(profile: Profile) -> None:
    """A note if much of the time is in functions without a name."""
    unnamed = [number for number, frame in enumerate(profile.frames) if frame.function == UNKNOWN]
    if not unnamed:
        return
    own = np.zeros(len(profile.frames))
    for batch in profile.batches():
        own += np.bincount(batch.frames[batch.starts], batch.weights, len(own))
    share = own[unnamed].sum() / profile.weight
    if share < _NOTABLE_SHARE:
        return
    module = profile.frames[max(unnamed, key=own.__getitem__)].module
    where = f", most of it in {module}" if module else ""
    note(
        f"{share:.0%} of the time has no symbol{where}. Build with -g and do not strip, or install "
        "the debug symbols; for code that is compiled at run time, turn on its perf map."
    )
