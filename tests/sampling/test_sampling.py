import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import distkit as dk
from distkit.sampling.streams import CHUNK
from distkit.sampling.urn import Urn, _alias_table
from tests.compare import approx
from tests.examples import ORDINARY
from tests.fits import FALSE_ALARM, assert_counts_follow, assert_uniform

each_family = pytest.mark.parametrize("dist", ORDINARY[:7], ids=repr)


@each_family
def test_types_and_shapes(dist):
    scalar, dtype = (int, np.int64) if isinstance(dist, dk.Discrete) else (float, np.float64)
    assert type(dist.sample(rng=1)) is type(next(dist.stream(1))) is scalar
    for size in (0, 1, np.int32(3), (), (2, 0), [2, 3], (3, CHUNK)):
        for source in (None, dk.PseudoRandom()):
            draws = dist.sample(size, rng=1, source=source)
            assert (draws.shape, draws.dtype) == (np.empty(size).shape, dtype)


@pytest.mark.parametrize("size", [-1, (2, -1), 2.5, 1e3, "3"])
def test_a_bad_size(size):
    with pytest.raises(dk.ParameterError, match="size"):
        dk.Normal().sample(size)


@each_family
def test_a_source_means_plain_inversion(dist):
    for size in (50, 3 * CHUNK):
        uniforms = dk.PseudoRandom().uniforms(size, rng=1)
        assert (dist.sample(size, rng=1, source=dk.PseudoRandom()) == dist.ppf(uniforms)).all()


def test_a_users_source_keeps_its_array():
    kept = np.array([0.1, 0.5])

    class Fixed(dk.Source):
        def uniforms(self, size, *, rng=None):
            return kept

    assert dk.Uniform(0, 10).sample(2, source=Fixed()).tolist() == [1, 5]
    assert kept.tolist() == [0.1, 0.5]
    with pytest.raises(dk.ParameterError, match="shape"):
        dk.Uniform().sample(3, source=Fixed())


@each_family
def test_draws_do_not_depend_on_earlier_calls(dist):
    fresh = dist.with_inverter(None)
    first = fresh.sample(50, rng=1), fresh.ppf(0.3)
    fresh.sample(2**21), fresh.ppf(np.full(2**19, 0.3))
    assert (fresh.sample(50, rng=1) == first[0]).all()
    assert fresh.ppf(0.3) == first[1]


def test_a_large_request_follows_the_generators_state():
    rng = np.random.default_rng(1)
    state = rng.bit_generator.state
    first, second = (dk.Uniform().sample(2 * CHUNK + 1, rng=rng) for _ in range(2))
    rng.bit_generator.state = state
    assert (dk.Uniform().sample(2 * CHUNK + 1, rng=rng) == first).all()
    assert np.unique([first, second]).size == 2 * first.size


def test_seeded_output_is_pinned():
    """A change here must be flagged in the changelog."""
    assert dk.Uniform().sample(2, rng=1).tolist() == np.random.default_rng(1).random(2).tolist()
    last = [dist.sample(2**21, rng=1)[-1] for dist in ORDINARY[:7]]
    assert last == approx(
        [2.886010776199, 2.243222777578, 1.359891851013, 2.072401114188, 2.967618045422, 0.1163836030613, 2.0],
        rel=1e-11,
    )


def test_stream():
    draws = np.fromiter(itertools.islice(dk.Gamma(shape=2).stream(1), 60_000), float)
    assert_uniform(stats.gamma(2).cdf(draws))
    assert np.unique(draws).size == draws.size


def test_threads_may_first_use_a_distribution_together():
    def make():
        return dk.from_pdf(lambda x: np.exp(-(x**4)))

    shared = make()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: shared.sample(10**5, rng=1), range(4)))
    assert all((result == make().sample(10**5, rng=1)).all() for result in results)


@pytest.mark.parametrize("power", [0, 1, 30])
@pytest.mark.parametrize("count", [1, 5, 64, 1000])
def test_an_alias_table_holds_the_masses(count, power):
    masses = np.random.default_rng(count).random(count) ** power
    masses[1::4] = 0
    size = 1 << (count - 1).bit_length()
    entries, slots = _alias_table(masses, size), np.arange(size)
    kept = (entries & -size) / 2.0**64 + 0.5
    held = kept + np.bincount(slots ^ (entries & size - 1), 1 - kept, size)
    assert held[:count] / size == approx(masses / masses.sum(), abs=1e-14)
    assert not held[:count][masses == 0].any()


@pytest.mark.parametrize("count", [3, 3000, 100_000])
def test_urn(count):
    masses = 1 + np.random.default_rng(0).random(count)
    masses /= masses.sum()
    out = np.empty(2_000_000, np.int64)
    Urn(masses).draw(out, np.random.default_rng(1), first=-7)
    assert stats.chisquare(np.bincount(out + 7, minlength=count), masses * out.size).pvalue > FALSE_ALARM


@pytest.mark.parametrize("p", [0.9, 0.2, 5e-4, 1e-6])
def test_many_geometric_draws(p):
    assert_counts_follow(dk.Geometric(p).sample(10**6, rng=1), stats.geom(p).cdf)
