"""Finding the commit that slowed a command, by running it at revisions in scratch clones."""
