"""Which files change together, and what that says about structure."""
