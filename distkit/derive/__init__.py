"""One function of a distribution from another."""
