"""The architecture review. ``review.py`` writes it, from one module a section in ``sections/``."""
