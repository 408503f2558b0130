"""Joint laws, copulas and estimates."""
