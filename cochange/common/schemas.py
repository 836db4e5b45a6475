"""Tables with a fixed list of columns and types."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd


def make_table(
    schema: Mapping[str, str], columns: pd.DataFrame | Mapping[str, object] | None = None
) -> pd.DataFrame:
    """A table with exactly the schema's columns and types. Without ``columns`` it is empty."""
    if columns is None:
        columns = {name: pd.Series(dtype=kind) for name, kind in schema.items()}
    table = pd.DataFrame(columns).reset_index(drop=True)
    # Choosing and casting take their time even where nothing changes.
    if table.columns.tolist() != list(schema):
        table = table[list(schema)]
    for name, held in table.dtypes.items():
        if str(held) != schema[name]:
            table[name] = table[name].astype(schema[name])
    return table
