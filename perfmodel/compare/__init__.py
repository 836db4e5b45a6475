"""What got slower or faster between two sets of runs."""

from perfmodel.compare.calls import compare_calls

__all__ = ["compare_calls"]
