"""Which source files and functions an operator runs through."""
