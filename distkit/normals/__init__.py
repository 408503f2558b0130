"""Strategies that generate standard normal draws."""
