"""Who knows which files."""
