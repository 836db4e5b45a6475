"""Reading profiles of any format, and judging how good a recording is."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cochange.common.errors import CochangeError
from cochange.common.sources import PREFIX, example_path
from cochange.common.textfiles import open_text
from cochange.common.wording import counted
from perfmodel.profiles.frames import UNKNOWN, Frame
from perfmodel.profiles.profile import Profile, Recording
from perfmodel.profiles.readers import cprofile, folded, perf, speedscope
from perfmodel.profiles.readers.reader import Text, without_colours
from perfmodel.profiles.stacks import FrameNumbers

File = str | os.PathLike[str]
ProfileSource = Profile | File | Sequence[File]

_TEXT_READERS = (speedscope.READER, perf.READER, folded.READER)
_HEAD_CHARACTERS = 2**18
_EXAMPLE_SUFFIX = ".speedscope.json"
_FEW_SAMPLES = 100
_NOTABLE_SHARE = 0.01


def read_profile(source: ProfileSource, *, rate: float | None = None) -> Profile:
    """Read ``perf script`` output, folded stacks, speedscope JSON or a cProfile file.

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

    Examples
    --------
    >>> import perfmodel as pm
    >>> pm.read_profile("example:numpy")  # doctest: +ELLIPSIS
    Profile of ... samples (speedscope)
    """
    if isinstance(source, Profile):
        return source
    if rate is not None and not 0 < rate < math.inf:
        raise CochangeError(f"rate (--rate) must be above 0, not {rate}.")
    files = [source] if isinstance(source, str | os.PathLike) else source
    if not isinstance(files, list | tuple) or not files:
        raise CochangeError("Give a profile's file, or a list of them.")

    numbers = FrameNumbers()
    recordings = []
    notes: list[str] = []
    for file in files:
        recording = _with_rate(_read_file(os.fspath(file), numbers), rate)
        recordings.append(recording)
        about = f"{os.path.basename(file)}: " if len(files) > 1 else ""
        notes.extend(about + note for note in recording.notes)
    if len({recording.seconds_per_weight is None for recording in recordings}) > 1:
        raise CochangeError(
            "Some of these profiles hold seconds and others only count samples, so they cannot be "
            "added up. Give the samples a second with --rate."
        )
    profile = Profile(_used_frames(numbers, recordings), tuple(recordings))
    return replace(profile, notes=(*notes, *_quality_notes(profile)))


def is_profile(file: File) -> bool:
    """Whether a regular file starts like a profile. A pipe is not looked into."""
    name = os.fspath(file)
    if name.startswith(PREFIX):
        try:
            return example_path(name, _EXAMPLE_SUFFIX).is_file()
        except CochangeError:
            return False
    if not os.path.isfile(name):
        return False
    start = _first_bytes(Path(name))
    if cprofile.recognises(start) or start.startswith(b"PERFILE"):
        return True
    with open_text(name) as stream:
        head = without_colours(stream.read(_HEAD_CHARACTERS))
    return any(reader.recognises(head) for reader in _TEXT_READERS)


def _first_bytes(path: Path) -> bytes:
    """Nothing for a pipe, which can be read only once, or for a file that cannot be read."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as stream:
        return stream.read(8)


def _read_file(name: str, numbers: FrameNumbers) -> Recording:
    path = example_path(name, _EXAMPLE_SUFFIX) if name.startswith(PREFIX) else Path(name)
    start = _first_bytes(path)
    with open_text(path) as stream:
        try:
            if cprofile.recognises(start):
                return cprofile.read(path, numbers)
            if start.startswith(b"PERFILE"):
                raise CochangeError(
                    "It is perf's own recording. Print it first: perf script -i FILE > perf.txt"
                )
            return _read_text(Text(stream.read(_HEAD_CHARACTERS), stream), numbers)
        except CochangeError as error:
            raise CochangeError(f"Cannot use {name}. {error}") from None


def _read_text(text: Text, numbers: FrameNumbers) -> Recording:
    head = without_colours(text.head)
    if not head.strip():
        raise CochangeError("It is empty. Check that the profiler ran, and was allowed to sample.")
    for reader in _TEXT_READERS:
        if reader.recognises(head):
            return reader.read(text, numbers)
    if "ncalls" in head and "tottime" in head:
        raise CochangeError("It is cProfile's printed table. Save the data with -o FILE instead.")
    raise CochangeError(
        "It is not a profile. Give the output of perf script, folded stacks, speedscope JSON or "
        "a cProfile file."
    )


def _with_rate(recording: Recording, rate: float | None) -> Recording:
    if recording.seconds_per_weight is not None:
        return recording
    if rate is not None:
        seconds = recording.stacks.samples / rate
        return replace(recording, seconds_per_weight=seconds / recording.stacks.weight)
    note = "The file does not say how long a sample lasts. For seconds, give --rate."
    return replace(recording, notes=(*recording.notes, note))


def _used_frames(numbers: FrameNumbers, recordings: list[Recording]) -> tuple[Frame, ...]:
    """The frames by number. One that ended up in no stack is blank, so nobody looks for it."""
    is_used = np.zeros(len(numbers), dtype=bool)
    for recording in recordings:
        is_used[list(recording.totals)] = True
        for batch in recording.stacks:
            is_used[batch.frames] = True
    return tuple(frame if is_used[number] else Frame(UNKNOWN) for frame, number in numbers.items())


def _quality_notes(profile: Profile) -> list[str]:
    notes = _missing_symbol_notes(profile)
    if not profile.has_callers:
        notes.append(
            "The profile has no call stacks, so total time is only self time, and callers are "
            "unknown. Record with perf record -g, or with --call-graph dwarf."
        )
    if profile.samples is not None and profile.samples < _FEW_SAMPLES:
        notes.append(
            f"With {counted(profile.samples, 'sample')}, a share can be off by 10 points or more. "
            "Record for longer, or at a higher rate."
        )
    return notes


def _missing_symbol_notes(profile: Profile) -> list[str]:
    """A note if much of the time is in functions without a name."""
    unnamed = [number for number, frame in enumerate(profile.frames) if frame.function == UNKNOWN]
    if not unnamed:
        return []
    own = np.zeros(len(profile.frames))
    for batch in profile.batches():
        own += np.bincount(batch.frames[batch.starts], batch.weights, len(own))
    share = own[unnamed].sum() / profile.weight
    if share < _NOTABLE_SHARE:
        return []
    module = profile.frames[max(unnamed, key=own.__getitem__)].module
    where = f", most of it in {module}" if module else ""
    return [
        f"{share:.0%} of the time has no symbol{where}. Build with -g and do not strip, or install "
        "the debug symbols; for code that is compiled at run time, turn on its perf map."
    ]
