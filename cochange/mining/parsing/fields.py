"""The fields of many answers, numbered across all of them.

An answer is a commit's dates, author and message, and then its raw entries.
A path can look like any other field, so a field is known only by its place.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

AUTHORED, COMMITTED, NAME, EMAIL, MESSAGE, _DIFF = range(1, 7)  # places in an answer


class Fields:
    """Where each answer's parts lie among ``values``.

    Attributes
    ----------
    starts
        By answer: its first field.
    headers, positions, is_rename
        By raw entry: its first field, its answer, and whether it has two paths.
    """

    def __init__(self, answers: Sequence[bytes]) -> None:
        split = pc.split_pattern(pa.array(answers, pa.large_binary()), b"\0")
        self.values: pa.Array = split.values
        self.starts = split.offsets.to_numpy()[:-1].astype("int64")

        widths = self._entry_widths()
        width_at = widths.tobytes()  # Python indexes bytes much faster than an array
        headers = []
        for field in (self.starts + _DIFF).tolist():
            while width := width_at[field]:
                headers.append(field)
                field += width
        self.headers = np.array(headers, "int64")
        self.positions = self.starts.searchsorted(self.headers, side="right") - 1
        self.is_rename = widths[self.headers] == 3

    def _entry_widths(self) -> np.ndarray:
        """By field: how many fields the raw entry has if one starts there, and else 0."""
        opens_diff = pc.starts_with(self.values, "\n:")
        is_header = pc.or_(pc.starts_with(self.values, ":"), opens_diff)
        has_score = pc.equal(pc.binary_slice(self.values, -4, -3), b"R")  # as in R087
        widths = pc.if_else(is_header, pc.if_else(has_score, 3, 2), 0)
        return widths.to_numpy().astype("uint8")

    def of_commits(self, place: int) -> pa.Array:
        """The field at this place of each answer."""
        return self.values.take(self.starts + place)
