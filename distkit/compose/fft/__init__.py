"""Sums and compounds by the fast Fourier transform, on grids that are refined until their error is small enough.

`total` reads a sum as lines, each a count of claims. `claims` puts a claim on a grid, and `counts` has the count's
generating function. `window` inverts their transform over one range of x, and `sweep` lays windows over both tails.
What no grid can resolve, the atoms and the sums with a single continuous claim, is kept exact in `exact_part`.
"""
