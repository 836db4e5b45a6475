"""The edits that made some lines what they are: the past of a function, or of part of a file."""
