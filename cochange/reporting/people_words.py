"""How the findings on people say what they counted."""

from __future__ import annotations

from collections import Counter

import pandas as pd

from cochange.code.paths import folders_of
from cochange.common.pages.findings import Code, Part
from cochange.common.wording import counted
from cochange.reporting.subject import Review

KNOWS = "wrote a tenth of the lines or made five commits (sweeps aside)"
_FEW_HELPERS = 0.1  # of all files of code


def scope(review: Review) -> list[Part]:
    """That the count of source files lacks the helpers, if those are many."""
    code = review.role_of.index[review.role_of == "code"]
    helpers = code.difference(review.code_paths)
    if len(helpers) <= _FEW_HELPERS * len(code):
        return []
    with_source = files_under(review.code_paths)
    others = (one for one, _ in files_under(helpers).most_common() if one not in with_source)
    example = next(others, helpers[0])
    return [f" (without {counted(len(helpers), 'helper')}, as in ", Code(example), ")"]


def files_under(paths: pd.Index | pd.Series) -> Counter[str]:
    """For each folder, the files anywhere under it. An outer one comes before those inside it."""
    return Counter(folder for path in paths.tolist() for folder in folders_of(path))
