"""The figures that a report shows. They are drawn on a `Plane`, and load no matplotlib."""
