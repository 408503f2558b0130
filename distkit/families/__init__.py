"""The built-in families, a file each: fields, support, densities, tails, quantiles, draws, moments."""
