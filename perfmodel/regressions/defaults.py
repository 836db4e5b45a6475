"""The defaults that the functions and their commands share. This module loads no library."""

THRESHOLD = 0.02
MAX_Q = 0.01
LEFT_WHEN_RECOVERED = 0.25  # of a step, on a logarithmic scale
HEADLINES = 3  # of each kind, on the page

PASS, FAIL, UNDECIDED = "pass", "fail", "undecided"
EXIT_STATUS = {PASS: 0, FAIL: 1, UNDECIDED: 3}
