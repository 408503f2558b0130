"""Distributions built from others, an operation to a file."""
