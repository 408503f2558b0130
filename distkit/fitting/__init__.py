"""Parameters from data, or from quantiles."""
