"""Strategies that turn a cdf into a quantile function."""
