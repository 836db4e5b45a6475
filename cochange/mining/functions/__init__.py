"""The history of the functions inside files."""
