"""Where faults come from: the cause of each fix, and the code that needs more than its share."""
