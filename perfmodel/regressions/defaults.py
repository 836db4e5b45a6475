"""The defaults that the functions and their commands share. This module loads no library."""

THRESHOLD = 0.02
MAX_Q = 0.01
