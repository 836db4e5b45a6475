"""What cochange and perfmodel share. It reaches the rest of cochange by public names alone."""
