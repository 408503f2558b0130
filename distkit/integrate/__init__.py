"""Integrating a density or summing a mass function, over all doubles."""
