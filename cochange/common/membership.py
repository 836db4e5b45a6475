"""Which of a column's texts are among many others."""

from __future__ import annotations

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def is_among(column: pd.Series, texts: Collection[str]) -> pd.Series:
    """``column.isin(texts)``, which would hand the texts to Arrow one by one."""
    found = pc.is_in(pa.array(column, pa.large_string()), pa.array(texts, pa.large_string()))
    return pd.Series(found.to_numpy(zero_copy_only=False), column.index)
