"""An elementwise graph as one kernel."""
