"""Profiles from perf, py-spy and cProfile, as call stacks with weights."""
