import math
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import distkit as dk

U = dk.Uniform()
PAIR = dk.Joint({"a": U, "b": U})
MODELS = {
    "smooth": (PAIR.map(lambda d: np.exp(d["a"] * d["b"])), 1.3179021514544038),
    "large offset": (U.map(lambda u: 1e9 + u * u), 1e9 + 1 / 3),
    "common event": (U.map(lambda u: u < 0.2501), 0.2501),
    "rare event": (PAIR.map(lambda d: d["a"] + d["b"] < 0.05), 0.05**2 / 2),
    "rare loss": (U.map(lambda u: np.maximum(0.004 - u, 0)), 0.004**2 / 2),
}


@pytest.mark.parametrize(("model", "truth"), MODELS.values(), ids=MODELS)
@pytest.mark.parametrize("source", [None, dk.Antithetic(), dk.LatinHypercube(), dk.Sobol()], ids=repr)
def test_intervals_cover(model, truth, source):
    rng, runs = np.random.default_rng(1), 40 if source == dk.Sobol() else 150
    intervals = [dk.estimate(model, 2048, rng=rng, source=source).interval(0.9) for _ in range(runs)]
    covered = sum(low <= truth <= high for low, high in intervals)
    assert stats.binomtest(covered, runs, 0.9, alternative="less").pvalue > 1e-3


def test_matches_the_plain_formulas_at_a_large_offset():
    size, model = 3 * 2**18 + 1, dk.Normal().map(lambda z: 1e12 + z)
    result, draws = dk.estimate(model, size, rng=1), model.sample(size, rng=1) - 1e12
    assert result.size == size
    assert result.value == pytest.approx(1e12 + draws.mean(), abs=2e-4)
    assert result.stderr == pytest.approx(draws.std(ddof=1) / math.sqrt(size), rel=1e-9)


@pytest.mark.parametrize("source", [None, dk.Antithetic(), dk.Sobol()], ids=repr)
def test_no_hits_leave_an_interval(source):
    low, high = dk.estimate(U.map(lambda u: u < 1e-12), 10_001, rng=1, source=source).interval()
    assert low == 0
    assert 3e-4 < high < 8e-4


def test_variance_reduction_shows_in_the_error():
    errors = [dk.estimate(U.map(np.exp), 2**14, rng=1, source=s).stderr for s in (None, dk.Antithetic(), dk.Sobol())]
    assert errors[0] > 4 * errors[1] > 40 * errors[2]


def test_a_model_without_a_mean():
    with pytest.raises(dk.NumericalError, match="NaN"):
        dk.estimate(dk.Normal().map(np.log), 100, rng=1)
    with pytest.raises(dk.ParameterError, match="one real number"):
        dk.estimate(PAIR, 100)
    with pytest.raises(dk.ParameterError, match="size"):
        dk.estimate(U, 1)


@pytest.mark.parametrize("source", [None, dk.LatinHypercube(), dk.Sobol()], ids=repr)
def test_memory_is_constant(source):
    tracemalloc.start()
    dk.estimate(U, 2 * 10**7, rng=1, source=source)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_progress(capsys, monkeypatch):
    dk.estimate(U, 10**6, progress=True)
    assert "100%" in capsys.readouterr().err
    monkeypatch.setitem(sys.modules, "tqdm", None)
    with pytest.raises(ImportError, match=r"\.\[progress\]"):
        dk.estimate(U, 10, progress=True)
