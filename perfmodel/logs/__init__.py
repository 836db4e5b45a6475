"""One reader for each timing log format, all ending in the calls table."""
