"""Other tools' exact tables."""
