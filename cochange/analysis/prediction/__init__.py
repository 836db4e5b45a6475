"""What `suggest` and `backtest` share: the past as arrays, the signals read from it, the ranker and its rivals."""
