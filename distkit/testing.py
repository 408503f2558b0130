"""Checks for users' own test suites."""
