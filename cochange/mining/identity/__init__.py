"""Which file is which, and which person is which."""
