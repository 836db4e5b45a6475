"""Tables as text, against pandas' and Python's own writers."""

import json

import numpy as np
import pandas as pd
import pytest

from cochange.common import tables
from cochange.common.tables import render_table

# Synthetic.
VALUES = {
    "float64": [0.0, -0.0, 1e16, 1e-5, 0.1 + 0.2, 1234.5, np.inf, None],
    "float32": [0.1, 3.0, 1e20, None],
    "Float64": [0.1, -0.0, 0.0, 1e22, None],
    "int64": [0, -1, 2**63 - 1],
    "Int64": [7, 2**63 - 1, None],
    "bool": [True, False],
    "boolean": [True, False, None],
    "str": ["", "a,b", 'a"b', "a\nb", "a\tb", " é ", None],
    "category": ["x", "y,z", None],
    "object": [1, True, 1.0, "1", [1, 2], None],
}


@pytest.fixture(params=range(5))
def table(request, monkeypatch):
    monkeypatch.setattr(tables, "ROWS_AT_A_TIME", 16)
    monkeypatch.setattr(tables, "_FEW_ROWS", 8)  # as many as the last part has
    random = np.random.default_rng(request.param)
    return pd.DataFrame(
        {
            dtype: pd.Series(
                [values[at] for at in random.integers(len(values), size=40)], None, dtype
            )
            for dtype, values in VALUES.items()
        }
    )


@pytest.mark.parametrize(("format", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_delimited_text_is_what_pandas_writes(table, format, delimiter):
    for part in (table, table[["str"]], table[:0]):
        expected = part.to_csv(sep=delimiter, index=False, lineterminator="\n")
        assert render_table(part, format) == expected


def test_json_holds_every_value(table):
    plain = table.replace(np.inf, np.nan).astype(object)
    rows = plain.where(plain.notna(), None).to_dict("records")
    assert json.dumps(json.loads(render_table(table, "json"))) == json.dumps(rows)


def test_a_wide_cell_in_a_later_part_widens_all_rows(monkeypatch):
    monkeypatch.setattr(tables, "ROWS_AT_A_TIME", 2)
    table = pd.DataFrame({"n": [-0.0, None, 12345.6], "path": ["a", "a", ""]})
    assert render_table(table, "table") == "     n  path\n     0  a\n     -  a\n12,346\n"
