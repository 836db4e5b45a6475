"""The quick way through blocks of samples that have just perf's default fields.

A gigabyte is over ten million lines, which is too many to look at in Python. They are split into
columns by Arrow, and only the distinct frames are parsed. A block that holds anything else is
turned down, and is then read line by line.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from perfmodel.profiles.stacks import Batch

_MAX_ROWS = 400_000  # of partial sums, and of remembered frames
_KEYS = ["event", "frame"]


class StackedBlocks:
    """Turns samples with call stacks into batches. ``number_of`` numbers a frame from its text."""

    def __init__(self, number_of: Callable[[str], int]) -> None:
        self._number_of = number_of
        self._known = pa.array([], pa.string())
        self._numbers = np.zeros(0, np.int32)

    def parse(self, block: str) -> dict[str, Batch] | None:
        """A batch for each event, or None if the block is not plain samples."""
        lines = _lines(block)
        is_frame = pc.starts_with(lines, "\t").to_numpy(zero_copy_only=False)
        is_heading = ~is_frame & (pc.binary_length(lines).to_numpy() > 0)
        if not is_heading[0]:
            return None
        try:
            period, event, _ = _fields(lines.filter(is_heading))
            periods = period.to_numpy()
            _, texts = _split(lines.filter(is_frame), " ", parts=2)
        except pa.ArrowInvalid:
            return None

        depths = np.add.reduceat(is_frame, np.flatnonzero(is_heading), dtype=np.int64)
        frames = self._look_up(texts)
        if not depths.all():  # a sample without frames gets an unknown one
            frames = np.insert(frames, np.cumsum(depths)[depths == 0], self._number_of(""))
            depths = np.maximum(depths, 1)
        batch = Batch(frames, depths, periods, np.ones(len(depths)))
        return {
            name.as_py(): batch.only(pc.equal(event, name).to_numpy(zero_copy_only=False))
            for name in pc.unique(event)
        }

    def _look_up(self, texts: pa.Array) -> np.ndarray:
        if len(self._known) > _MAX_ROWS:
            self._known, self._numbers = self._known[:0], self._numbers[:0]
        encoded = pa.concat_arrays([self._known, texts]).dictionary_encode()
        positions = encoded.indices.to_numpy()[len(self._known) :]
        new_texts = encoded.dictionary[len(self._known) :].to_pylist()
        new_numbers = np.array([self._number_of(text) for text in new_texts], np.int32)
        self._known = encoded.dictionary
        self._numbers = np.concatenate([self._numbers, new_numbers])
        return self._numbers[positions]


class FlatSums:
    """The periods and samples of each event and frame."""

    def __init__(self) -> None:
        self._parts: list[pa.Table] = []

    @property
    def is_full(self) -> bool:
        """Whether the sums should be taken out, to bound the memory."""
        return bool(self._parts) and len(self._parts[0]) > _MAX_ROWS

    def add(self, block: str) -> bool:
        """Add whole lines. If any is not ``…time: period event: address frame``, add none."""
        lines = _lines(block)
        try:
            periods, event, place = _fields(lines)
            _, frame = _split(place, " ", parts=2)
        except pa.ArrowInvalid:
            return False
        samples = pa.repeat(1, len(lines))
        columns = {"event": event, "frame": frame, "period": periods, "samples": samples}
        self._parts.append(pa.table(columns))
        if sum(len(part) for part in self._parts[1:]) > _MAX_ROWS:
            self._parts = [self._merged()]
        return True

    def take(self) -> Iterator[tuple[str, str, float, int]]:
        """Remove and give each event, frame, sum of periods and number of samples."""
        if self._parts:
            merged = self._merged()
            self._parts = []
            yield from zip(*(column.to_pylist() for column in merged.columns), strict=True)

    def _merged(self) -> pa.Table:
        groups = pa.concat_tables(self._parts).group_by(_KEYS, use_threads=False)
        sums = groups.aggregate([("period", "sum"), ("samples", "sum")])
        sums = sums.select([*_KEYS, "period_sum", "samples_sum"])
        return sums.rename_columns([*_KEYS, "period", "samples"])


def _lines(block: str) -> pa.Array:
    return pc.split_pattern(pa.array([block.rstrip("\n")]), "\n").flatten()


def _fields(headings: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array]:
    """The period, the event and the rest. Raises ArrowInvalid if a heading has other fields."""
    _, counter, rest = _split(headings, ": ", parts=3)
    period, event = _split(counter, " ", parts=2)
    event = pc.ascii_ltrim_whitespace(event)  # the names of several events are aligned
    if not pc.all(pc.match_substring_regex(pc.unique(event), r"^[a-zA-Z]\S*$")).as_py():
        raise pa.ArrowInvalid("a thread's name holds the separator")
    return pc.cast(period, pa.int64()).cast(pa.float64(), safe=False), event, rest


def _split(texts: pa.Array, separator: str, *, parts: int) -> list[pa.Array]:
    """The texts as columns. Raises ArrowInvalid if one has too few."""
    pieces = pc.split_pattern(pc.ascii_ltrim_whitespace(texts), separator, max_splits=parts - 1)
    return [pc.list_element(pieces, index) for index in range(parts)]
