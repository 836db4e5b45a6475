"""Ranking the commits of an event's range by how likely each is to have caused it.

`clues` takes words from the benchmarks that moved. `signals` holds each commit against them, with
what `project` knows of the history and `diffs` of the changed lines. `model` weighs the signals,
and `ranking` makes the table.
"""
