"""Tables with a fixed list of columns and types."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd


def make_table(
    schema: Mapping[str, str], columns: pd.DataFrame | Mapping[str, object] | None = None
) -> pd.DataFrame:
    """A table with exactly the schema's columns and types. Without ``columns`` it is empty."""
    if columns is None:
        columns = {name: [] for name in schema}
    table = pd.DataFrame(columns)[list(schema)].reset_index(drop=True)
    # Casting takes its time even where nothing changes.
    for name, held in table.dtypes.items():
        if str(held) != schema[name]:
            table[name] = table[name].astype(schema[name])
    return table
