"""Saved git logs as a source."""
