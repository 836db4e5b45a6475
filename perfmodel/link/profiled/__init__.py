"""From a profile's frames to a repository's files, functions and people."""
