"""`sample` gives the type that the function in `map` returns."""

import collections
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import distkit as dk
from distkit.sampling.streams import CHUNK

PAIR = dk.Joint({"x": dk.Normal(), "n": dk.Poisson(3)})
Point = collections.namedtuple("Point", ["x", "n"])


def as_frame(draws):
    sign = pd.Categorical.from_codes((draws["x"] > 0).astype(int), ["down", "up"])
    return pd.DataFrame(draws).assign(sign=sign, n=lambda frame: frame["n"].astype("Int64"))


FRAME = PAIR.map(as_frame)
SERIES = FRAME.map(lambda frame: frame["x"])


@pytest.mark.parametrize("size", [0, 1, 50, CHUNK + 3])
@pytest.mark.parametrize("source", [None, dk.Sobol()], ids=repr)
def test_pandas_objects_keep_their_type_columns_and_dtypes(size, source):
    wanted = as_frame(PAIR.sample(size, rng=1, source=source))
    with ThreadPoolExecutor(2) as pool:
        for workers in (1, 2, pool):
            got = FRAME.sample(size, rng=1, source=source, workers=workers)
            pd.testing.assert_frame_equal(got, wanted, check_exact=True)
    pd.testing.assert_series_equal(SERIES.sample(size, rng=1, source=source), wanted["x"], check_exact=True)


@pytest.mark.parametrize("size", [(4, 3), (2, 0), (2, 3, 2), (CHUNK // 2 + 1, 2)], ids=str)
@pytest.mark.parametrize("source", [None, dk.LatinHypercube()], ids=repr)
def test_a_tuple_size_gives_an_index_level_for_each_axis(size, source):
    got, wanted = (model.sample(size, rng=1, source=source) for model in (FRAME, PAIR))
    assert got.index.levshape == size
    assert got.index.is_monotonic_increasing
    np.testing.assert_equal(got["x"].to_numpy().reshape(size), wanted["x"])


def test_one_draw():
    wanted = PAIR.sample(rng=1)
    got = FRAME.sample(rng=1)
    assert got == wanted | {"sign": "up" if wanted["x"] > 0 else "down"}
    assert [type(value) for value in got.values()] == [float, int, str]
    assert SERIES.sample(rng=1) == wanted["x"]
    assert FRAME.sample((), rng=1).shape == (1, 3)


def test_pandas_objects_pass_along_a_chain():
    def around(x):
        return dk.Batch(dk.Normal, mu=x)

    plain = PAIR.map(lambda draws: draws["x"])
    np.testing.assert_equal(SERIES.then(around).sample(50, rng=1), plain.then(around).sample(50, rng=1))
    assert dk.estimate(SERIES, CHUNK + 3, rng=1) == dk.estimate(plain, CHUNK + 3, rng=1)
    counts = FRAME.map(lambda frame: frame["n"] > 3), PAIR.map(lambda draws: draws["n"] > 3)
    assert dk.estimate(counts[0], 100, rng=1) == dk.estimate(counts[1], 100, rng=1)
    nested = dk.Normal().then(lambda _: dk.Joint({"table": FRAME})).sample(5, rng=1)
    assert list(nested["table"].columns) == ["x", "n", "sign"]
    with pytest.raises(dk.ParameterError, match="one real number"):
        dk.estimate(FRAME, 100)


def test_rows_are_numbered_again():
    relabelled = dk.Normal().map(lambda x: pd.Series(x, index=np.arange(x.size) + 7))
    got = relabelled.map(lambda x: x + pd.Series(np.ones(len(x)))).sample(50, rng=1)
    pd.testing.assert_series_equal(got, pd.Series(dk.Normal().sample(50, rng=1) + 1))


@pytest.mark.parametrize(
    ("function", "size", "why"),
    [
        (lambda frame: frame.assign(x=frame["x"] - frame["x"].mean()), 50, "each draw on its own"),
        (lambda frame: frame["x"].rank(), 50, "each draw on its own"),
        (lambda frame: frame[frame["x"] > 0], 50, "one value for each"),
        (lambda frame: frame.assign(n=frame["n"].mask(frame["x"] > 0)), 50, "masked"),
        (lambda frame: frame if len(frame) == CHUNK else frame.rename(columns=str.upper), CHUNK + 9, "same shape and"),
        (lambda frame: frame["x"] if len(frame) == CHUNK else frame["x"].to_numpy(), CHUNK + 9, "same shape and"),
    ],
)
def test_a_frame_is_checked_as_arrays_are(function, size, why):
    with pytest.raises(dk.ParameterError, match=why):
        FRAME.map(function).sample(size, rng=1)


class Row(tuple):
    pass


@pytest.mark.parametrize(
    "make",
    [
        lambda draws: Point(**draws),
        lambda draws: Row(draws.values()),
        collections.OrderedDict,
        lambda draws: collections.defaultdict(list, draws),
    ],
)
@pytest.mark.parametrize("size", [None, (2, 3), CHUNK + 3], ids=str)
def test_tuples_and_dicts_keep_their_class(make, size):
    got, wanted = PAIR.map(make).map(lambda batch: batch).sample(size, rng=1), make(PAIR.sample(size, rng=1))
    assert type(got) is type(wanted)
    np.testing.assert_equal(got, wanted)


def test_pandas_is_optional():
    code = "import sys, distkit as dk; dk.Normal().map(abs).sample((2**18, 2)); assert 'pandas' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
