"""The content security policy of every page: nothing is loaded from anywhere."""

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"
