"""`pytest.approx` adds an absolute 1e-12 to every comparison, which would pass any far tail."""

import pytest


def approx(expected, rel=None, abs=0, **options):
    """Relative, to 1e-6 by default. With `abs` alone, absolute."""
    rel = (0 if abs else 1e-6) if rel is None else rel
    return pytest.approx(expected, rel=rel, abs=abs, **options)
