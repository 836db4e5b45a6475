"""What a file's path and text say: its role, functions and imports, and what an edit changes."""
