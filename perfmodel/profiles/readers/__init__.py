"""One reader for each format of profile. Each knows how to recognise its own."""
