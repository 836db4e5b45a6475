"""From git's answers to columns. All answers are taken apart at once, by Arrow."""
