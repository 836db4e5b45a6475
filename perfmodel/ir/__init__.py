"""One reader for each compiler IR, all ending in one graph type."""
