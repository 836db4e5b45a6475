"""How our programs start, and how they use memory and cores."""
