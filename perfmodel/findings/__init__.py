"""Where the time is lost, and the likeliest reason, found by rules that know no particular log."""

from perfmodel.findings.losses import explain_calls, find_losses

__all__ = ["explain_calls", "find_losses"]
