"""Mining many repositories."""
