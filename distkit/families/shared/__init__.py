"""Formulas that several families have in common."""
