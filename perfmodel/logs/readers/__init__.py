"""One reader for each timing log format."""
