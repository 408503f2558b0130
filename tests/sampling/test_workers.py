import signal
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import distkit as dk
from distkit.sampling.streams import CHUNK

SIZE = 5 * CHUNK + 11
JOINT = dk.Joint({"a": dk.Gamma(shape=2), "b": dk.Poisson(3)}, copula=dk.StudentCopula(0.5, 4))


@pytest.mark.parametrize("sampler", [dk.Normal(), dk.Beta(2, 5), dk.Poisson(3), JOINT], ids=repr)
@pytest.mark.parametrize("source", [None, dk.Sobol()], ids=repr)
def test_every_choice_gives_the_same_bits(sampler, source):
    wanted = sampler.sample(SIZE, rng=1, source=source)
    with ThreadPoolExecutor(3) as pool:
        for workers in (2, pool):
            np.testing.assert_equal(sampler.sample(SIZE, rng=1, source=source, workers=workers), wanted)


@pytest.mark.parametrize("source", [dk.Antithetic(), dk.LatinHypercube(), dk.Sobol()], ids=repr)
@pytest.mark.parametrize("size", [(1001, 300), (CHUNK + 1, 2)], ids=str)
def test_columns_have_the_same_bits_too(source, size):
    np.testing.assert_equal(*(dk.Uniform().sample(size, rng=1, source=source, workers=workers) for workers in (1, 2)))


def test_other_processes_leave_the_generator_in_the_same_state():
    first, second = np.random.default_rng(1), np.random.default_rng(1)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        for size in (100, SIZE):
            assert dk.estimate(dk.Beta(2, 5), size, rng=first, workers=pool) == dk.estimate(
                dk.Beta(2, 5), size, rng=second
            )


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_dask_cluster_runs_a_model_with_lambdas(tmp_path):
    from distributed import Client, LocalCluster

    model = dk.from_pdf(lambda x: np.exp(-(x**4))).map(lambda x: x * x)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # or it wants port 8787, dashboard or not
    with LocalCluster(processes=True, **options) as cluster, Client(cluster) as client:
        workers = client.get_executor()
        assert (model.sample(SIZE, rng=1, workers=workers) == model.sample(SIZE, rng=1)).all()
        remote = dk.estimate(model, SIZE, rng=1, source=dk.Sobol(), workers=workers)
        assert remote == dk.estimate(model, SIZE, rng=1, source=dk.Sobol())
        with pytest.raises(ZeroDivisionError):
            model.map(lambda x: 1 // 0).sample(SIZE, workers=workers)

        # Dask keeps a result for as long as its future lives, which is otherwise up to the garbage collector.
        futures, submit, file = [], client.submit, tmp_path / "level"
        client.submit = lambda *arguments, **options: futures.append(submit(*arguments, **options)) or futures[-1]
        reader = dk.Uniform().map(lambda u: 0 * u + float(file.read_text()))
        for level in (1, 2):
            file.write_text(str(level))
            assert dk.estimate(reader, CHUNK + 1, rng=1, workers=workers).value == level
            assert (reader.sample(CHUNK + 1, rng=1, workers=workers) == level).all()


def test_ctrl_c_cancels_what_has_not_started():
    calls = []

    def slow(x):
        calls.append(1)
        if len(calls) == 3:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)
        return x

    with pytest.raises(KeyboardInterrupt):
        dk.estimate(dk.Uniform().map(slow), 10**10, workers=2)
    assert len(calls) < 30


@pytest.mark.parametrize("workers", [0, -1, 1.5, "2", None])
def test_bad_workers(workers):
    with pytest.raises(dk.ParameterError, match="workers"):
        dk.Normal().sample(3, workers=workers)
