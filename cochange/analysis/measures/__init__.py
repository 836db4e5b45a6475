"""What could be known of each commit when it was made."""
