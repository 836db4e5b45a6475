"""What would be exposed if the chosen people left."""
