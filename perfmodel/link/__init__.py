"""From operators to source files, and from files to the people who know them."""
