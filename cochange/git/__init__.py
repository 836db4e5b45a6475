"""Asking git, without ever writing to the repository."""
