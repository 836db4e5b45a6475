"""The quick way through samples of one line each, when they have just perf's default fields.

Such a file holds ten million lines a gigabyte, which is too many to look at in Python. They are
split into columns and added up by Arrow, and only the distinct frames are then parsed.
"""

from __future__ import annotations

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

_MAX_ROWS = 400_000  # partial sums are merged when there are this many
_KEYS = ["event", "frame"]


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
        lines = pc.split_pattern(pa.array([block.rstrip("\n")]), "\n").flatten()
        try:
            _, counter, place = _split(lines, ": ", parts=3)
            period, event = _split(counter, " ", parts=2)
            _, frame = _split(place, " ", parts=2)
            periods = pc.cast(period, pa.int64()).cast(pa.float64())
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


def _split(texts: pa.Array, separator: str, *, parts: int) -> list[pa.Array]:
    """The texts as columns. Raises ArrowInvalid if one has too few."""
    pieces = pc.split_pattern(pc.ascii_ltrim_whitespace(texts), separator, max_splits=parts - 1)
    return [pc.list_element(pieces, index) for index in range(parts)]
