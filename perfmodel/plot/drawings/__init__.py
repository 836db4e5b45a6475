"""The figures that a report shows. They are drawn on a `Sheet`, and load no matplotlib."""
