"""Verified piecewise polynomials and look-up tables, for large requests."""
