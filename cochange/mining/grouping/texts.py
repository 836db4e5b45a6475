"""Reading a number or a hash out of every message at once."""

from __future__ import annotations

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def found_in(texts: pd.Series, pattern: str) -> dict[int, str]:
    """By row, what the group ``it`` holds at the first match. The syntax is that of RE2."""
    array = pa.chunked_array(pa.array(texts, pa.large_string())).combine_chunks()
    rows = pc.indices_nonzero(pc.match_substring_regex(array, pattern))  # many times as fast
    found = pc.extract_regex(array.take(rows), pattern).field("it")
    return dict(zip(rows.to_pylist(), found.to_pylist(), strict=True))
