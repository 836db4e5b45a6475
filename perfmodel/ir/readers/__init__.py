"""One reader for each compiler IR."""
