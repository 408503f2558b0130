"""Seeded goodness-of-fit tests that rest on SciPy alone."""

import numpy as np
from scipy import stats

FALSE_ALARM = 1e-6


def assert_uniform(u, bins=256):
    """A chi-squared test on equal bins, and a count of each far tail."""
    counts = np.bincount(np.minimum(u * bins, bins - 1).astype(int), minlength=bins)
    assert stats.chisquare(counts).pvalue > FALSE_ALARM
    tail = min(100 / u.size, 0.01)
    for hits in (u < tail, u > 1 - tail):
        assert stats.binomtest(int(hits.sum()), u.size, tail).pvalue > FALSE_ALARM


def assert_counts_follow(draws, cdf):
    values, index = np.unique(draws, return_inverse=True)
    below, at = cdf(values - 1)[index], cdf(values)[index]
    assert_uniform(below + np.random.default_rng(0).random(draws.size) * (at - below))
