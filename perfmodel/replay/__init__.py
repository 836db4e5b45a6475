"""Running matrix products on this machine: a log's shapes, and the repacking experiment."""
