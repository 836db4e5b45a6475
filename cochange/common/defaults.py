"""Defaults that functions and commands share. Nothing is imported, so ``--help`` stays quick."""

MAX_FILES = 30
"""A commit of more files is a sweep, not evidence of coupling. code-maat and ROSE use this cap."""

FOCUSED_FILES = 10
"""A larger commit may be a sweep, which touches files that are not related."""

A_GOOD_PIECE = 20
"""Lines of one file, added or deleted: more than a sweep touches."""

MIN_SHARED = 3
"""The fewest shared commits that make a pair."""

ALPHA = 0.05
"""A pair or a correlation is significant when its q-value is under this."""

ACTIVE_DAYS = 365
"""A person is active who committed within this many days of the history's last commit."""

DEPTH = 2
"""How many folder levels make a component."""

QUERIES = 2000
"""The most commits that a backtest asks about."""

REPORT_ROWS = 50
"""The rows that a table shows on a report's page. The CSV file beside it has all of them."""
