"""From tables and figures to the performance report."""
