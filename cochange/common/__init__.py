"""What cochange and perfmodel share. Nothing here imports the rest of either package's insides."""
