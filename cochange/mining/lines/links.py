"""How an added line continues an earlier one."""

NO_LINE = 0  # lines are numbered from 1

MERGED = 0  # a merge brings it from another parent than the first
MOVED = 1  # or copied, within its file
COPIED = 2  # or moved, from another file that the commit changes
REWRITTEN = 3  # it is new text in the place of that line
NEW = 4
UNSURE = 5  # it is from this commit or an earlier one, whose version the clone lacks

# The letters and digits that a run of lines needs to count as moved, and as copied. They are git's.
LEAST_MOVED, LEAST_COPIED = 20, 40
