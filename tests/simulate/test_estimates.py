import math
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import distkit as dk
from distkit.simulate.tally import Summary, Tally
from tests.compare import approx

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
    assert result.value == approx(1e12 + draws.mean(), abs=2e-4)
    assert result.stderr == approx(draws.std(ddof=1) / math.sqrt(size), rel=1e-9)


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


def coverage(model, truth, size, runs, source=None):
    intervals = [dk.estimate(model, size, rng=seed, source=source).interval() for seed in range(runs)]
    return np.mean([low <= truth <= high for low, high in intervals]), np.isinf(intervals).any(axis=1).mean()


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (dk.Normal(0, 2).map(np.exp), math.exp(2)),
        (dk.Normal(0, 2).map(lambda z: -np.exp(z)), -math.exp(2)),
        (U.map(lambda u: u ** (-1 / 1.5)), 3),
    ],
    ids=["lognormal", "its mirror image", "no variance"],
)
@pytest.mark.parametrize("source", [None, dk.Antithetic()], ids=repr)
def test_skewed_draws_are_covered(model, truth, source):
    covered, endless = coverage(model, truth, 1024, 400, source)
    assert covered > 0.9
    assert endless < 0.04


def test_the_far_end_is_halls():
    size, model = 2**18 + 2**17, dk.Exponential(rate=1).map(lambda x: 1e9 + x)
    result, draws = dk.estimate(model, size, rng=1), model.sample(size, rng=1) - 1e9
    skewness, t = stats.skew(draws) / math.sqrt(size), (result.value - np.array(result.interval())) / result.stderr
    transformed = t[1] + skewness * t[1] ** 2 / 3 + skewness**2 * t[1] ** 3 / 27 + skewness / 6
    assert [t[0], -transformed] == approx([stats.t.isf(0.025, size - 1)] * 2, rel=1e-4)


@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
@np.errstate(all="ignore")  # as in `estimate`
def test_tallies_merge_their_skewness(scale):
    parts = np.split(np.arange(100.0) ** 3, [1, 30])
    whole = sum((Tally.of(part * scale) for part in parts), Tally())
    assert whole.skewness == approx(stats.skew(np.concatenate(parts)) / 10, rel=1e-12)


@pytest.mark.parametrize("source", [None, dk.Antithetic(), dk.LatinHypercube(), dk.Sobol()], ids=repr)
def test_a_tail_with_no_mean_leaves_that_end_open(source):
    def ends(function):
        result = dk.estimate(U.map(function), 3 * 10**5, rng=1, source=source)
        assert result.stderr == math.inf
        return np.isinf(result.interval()).tolist()

    assert ends(lambda u: 1e6 + u ** (-1 / 0.9)) == [False, True]
    assert ends(lambda u: -(np.floor(0.01 / u) ** 1.2)) == [True, False]
    assert ends(stats.cauchy.ppf) == [True, True]


def test_a_distribution_knows_whether_it_has_a_mean():
    assert coverage(dk.Pareto(alpha=0.9), math.inf, 300, 30) == (1, 1)
    assert coverage(dk.LogNormal(mu=0, sigma=3), math.exp(4.5), 10**4, 30) == (1, 0)


LIGHT = {
    "normal": dk.Normal().map(np.negative),
    "counts": dk.Poisson(0.5).map(np.negative),
    "rare excess": U.map(lambda u: np.maximum(-np.log(u) - 3, 0)),
    "two clusters": U.map(lambda u: u + 1e6 * (u < 0.003)),
    "capped power law": U.map(lambda u: np.minimum(u**-2, 2000)),
}


@pytest.mark.parametrize("model", LIGHT.values(), ids=LIGHT)
def test_light_tails_raise_no_alarm(model):
    for size in (30, 100, 1000, 10**4):
        assert coverage(model, 0, size, 30)[1] == 0


def test_the_printed_form_shows_what_is_not_known():
    text = repr(dk.estimate(U.map(lambda u: u > 1), 1000))
    assert "stderr" not in text
    assert "interval=(0.0, 0.00368" in text  # 1 - 0.025^(1/1000)
    assert "interval=(4.98" in repr(dk.estimate(dk.Constant(5), 1000))


@pytest.mark.parametrize(
    ("model", "truth", "size", "source"),
    [
        (dk.Normal(), 0, 101, dk.Antithetic()),
        (U.map(lambda u: u + (u < 1e-4)), 0.5001, 1000, dk.Antithetic()),
        (U.map(lambda u: 1 + 5 * (u < 0.2501)), 2.2505, 1024, dk.Sobol()),
    ],
    ids=["an unpaired draw", "pairs that cancel", "replicates that agree"],
)
def test_exact_agreement_is_not_certainty(model, truth, size, source):
    assert coverage(model, truth, size, 20, source)[0] >= 0.9


def test_an_unpaired_draw_counts_in_the_error():
    assert dk.estimate(dk.Normal(), 1001, rng=1, source=dk.Antithetic()).stderr == approx(1 / 1001, rel=0.1)


def test_a_source_that_is_not_random():
    class Midpoints(dk.Source):
        def uniforms(self, size, *, rng=None):
            return (np.arange(size) + 0.5) / size

    with pytest.raises(dk.ParameterError, match="repeats"):
        dk.estimate(U.map(np.exp), 1024, source=Midpoints())


def test_an_estimate_from_release_0_2_0_keeps_its_interval():
    tally, old = Tally.__new__(Tally), dk.Estimate.__new__(dk.Estimate)
    tally.__setstate__({"count": 100, "origin": 1.0, "offset": 0.0, "scatter": math.sqrt(9900)})
    summary = Summary(tally, tally, 100, False, -20.0, 20.0)
    old.__setstate__({"value": 1.0, "stderr": 1.0, "size": 100, "_summary": summary, "_group": 1})
    assert old.interval() == approx(stats.t.interval(0.95, 99, loc=1))
    assert repr(old).startswith("Estimate(value=1.0, stderr=1.0, size=100, interval=(-0.98")
