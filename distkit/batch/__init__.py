"""A family with arrays for its parameters."""
