"""Writing, compiling and caching vector code."""
