"""What a History holds, and what each thing was taken for."""

from __future__ import annotations

import pandas as pd

from cochange.classify.roles import roles
from cochange.common.schemas import make_table
from cochange.history import History

FILES = {"path": "str", "role": "str"}


def files(history: History) -> pd.DataFrame:
    """Each living file's path and role (code, test, docs, generated, vendored …), by path."""
    table = history.files.assign(role=roles(history))
    return make_table(FILES, table[table["alive"]].sort_values("path"))
