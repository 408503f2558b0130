"""The compiled table."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

import distkit as dk

LAWS = [dk.Gamma(shape=2.5), dk.Beta(0.5, 0.5), dk.clip(dk.Normal(), -1, 2), dk.Poisson(30), dk.Zipf(2)]


@pytest.mark.parametrize("dist", LAWS, ids=repr)
def test_gives_the_same_bits(dist):
    plain, compiled = (dist.with_inverter(dk.Table(jit=jit)) for jit in (False, True))
    p = np.append(np.random.default_rng(1).random(300_000) ** 3, [0, 5e-324, 1e-300, 0.5, 1 - 2**-53, 1, np.nan])
    np.testing.assert_array_equal(compiled.ppf(p), plain.ppf(p))
    np.testing.assert_array_equal(compiled.isf(p[::-7]), plain.isf(p[::-7]))
    assert compiled.ppf(0.3) == plain.ppf(0.3)
    np.testing.assert_array_equal(compiled.sample(600_000, rng=1, workers=2), plain.sample(600_000, rng=1))
    for bad in (-0.1, 1.5, np.inf, -np.inf):
        with pytest.raises(dk.ParameterError, match="probability"):
            compiled.ppf([0.5, bad])


def test_reads_and_pickles_like_its_call():
    table = dk.Table(jit=True)
    assert pickle.loads(pickle.dumps(table)) == eval(repr(table), vars(dk)) == table != dk.Table()


def test_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    dk.tables.compiled.compiled.cache_clear()
    with pytest.raises(ImportError, match=r"\[jit\]"):
        dk.Normal(inverter=dk.Table(jit=True)).ppf(0.3)


def test_a_later_process_loads_it_from_disk():
    dk.Gamma(shape=2.5, inverter=dk.Table(jit=True)).ppf([0.3])
    code = """
import distkit as dk
dk.Gamma(shape=2.5, inverter=dk.Table(jit=True)).ppf([0.3])
loop = dk.tables.compiled.compiled()[0]
assert loop.stats.cache_hits and not loop.stats.cache_misses and loop.targetoptions["nogil"]
"""
    subprocess.run([sys.executable, "-c", code], check=True)
