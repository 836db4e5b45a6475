"""From git, a saved log or a saved history to a History."""
