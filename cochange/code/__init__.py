"""What the text of a file says: its functions and its imports."""
