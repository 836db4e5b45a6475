"""The levels of noisy series, each judged by itself: its noise, its jumps, and its steps."""
