"""Tables with a fixed list of columns and types."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd


def make_table(schema: Mapping[str, str], columns: Any = None) -> pd.DataFrame:
    """A table with exactly the schema's columns and types, from a frame or a mapping of columns; empty from None."""
    table = pd.DataFrame({name: [] for name in schema} if columns is None else columns)
    return table[list(schema)].astype(dict(schema)).reset_index(drop=True)
