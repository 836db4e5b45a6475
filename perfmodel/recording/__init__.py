"""Running a PyTorch model, to get its calls and what a change would do to them.

This is the only part of the package that imports PyTorch, and `record` does so on first use.
"""
