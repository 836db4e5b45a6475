"""Our own studies. Nothing in the library imports them."""
