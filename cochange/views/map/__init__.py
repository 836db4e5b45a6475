"""The map of the files that change together, with a panel on a file, a pair or a cluster."""
