"""Predicting which other files belong in a change.

The past is held as arrays (`timeline`). `signals` reads numbers from it for a shortlist of files,
and `ranker` turns those into probabilities. `suggest` asks about the present, and `backtest`
replays the past against the published `baselines`.
"""
