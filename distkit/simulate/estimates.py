"""The mean of a model's draws, with an honest error, in constant memory."""

import contextlib
import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import attrs
import numpy as np
import scipy
from numpy.random import Generator

from distkit.errors import NumericalError, ParameterError
from distkit.extras import load_extra
from distkit.numerics.arrays import quietly
from distkit.parameters import Range
from distkit.sampling.layout import Layout
from distkit.sampling.plan import Plan
from distkit.sampling.sampler import Sampler
from distkit.sampling.source import Source, Streamed, require_source
from distkit.sampling.streams import CHUNK, Seed, as_shape
from distkit.sampling.workers import Workers, in_order, require_workers
from distkit.simulate.tally import Summary, Tally

#: With this many independent designs, the standard error is itself good to 13%.
_REPLICATES = 32
#: The most draws in one replicate of a user's source, which is stored whole, and of a built-in one.
_STORED_REPLICATE, _STREAMED_REPLICATE = 2**20, 2**32
#: With fewer hits than this, the mean is too skewed for Student's interval.
_FEW_HITS = 200
#: A task's result is tiny, so an executor gets this many chunks at a time.
_CHUNKS_PER_TASK = 8
_level = Range(1e-9, 1 - 1e-15, "between 0 and 1")


@attrs.frozen
class Estimate:
    """The mean of `size` draws, and its standard error."""

    value: float
    stderr: float
    size: int
    _summary: Summary = attrs.field(repr=False)
    _group: int | None = attrs.field(repr=False)

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        """A confidence interval for the true mean: Student's, widened where hits are too few for it."""
        _level.check("level", level)
        tail, summary = (1 - float(level)) / 2, self._summary
        reach = -float(scipy.special.stdtrit(summary.groups.count - 1, tail)) * self.stderr
        if summary.is_binary and self._group == 1:
            return self._binomial(tail)
        if summary.is_binary or summary.least == summary.greatest:
            # Replicates can agree exactly, and still miss an event as rare as this.
            reach = max(reach, -math.log(tail) / self.size * (1.0 if summary.is_binary else abs(self.value)))
        low, high = self.value - reach, self.value + reach
        if summary.is_binary:
            if min(summary.non_zero, self.size - summary.non_zero) < _FEW_HITS:
                exact = self._binomial(tail)
                low, high = min(low, exact[0]), max(high, exact[1])
            return max(low, 0.0), min(high, 1.0)
        if summary.non_zero < min(_FEW_HITS, self.size / 2) and summary.least * summary.greatest == 0:
            near, far = self._weighted_poisson(tail)
            return (near, max(far, high)) if self.value > 0 else (min(-far, low), -near)
        return low, high

    def _binomial(self, tail: float) -> tuple[float, float]:
        """Clopper and Pearson 1934. The draws of a pair may hit together, so they count as one."""
        trials, hits = (n / (self._group or 1) for n in (self.size, self._summary.non_zero))
        low = scipy.special.betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
        return float(low), float(scipy.special.betainccinv(hits + 1, trials - hits, tail)) if hits < trials else 1.0

    def _weighted_poisson(self, tail: float) -> tuple[float, float]:
        """Fay and Feuer 1997, "Confidence intervals for directly standardized rates", for the mean's magnitude."""
        summary = self._summary
        largest = max(-summary.least, summary.greatest) / self.size * (self._group or 1)
        mean, variance = abs(self.value) / largest, (max(self.stderr, summary.draws.stderr) / largest) ** 2
        near = variance / mean * scipy.special.gammaincinv(mean**2 / variance, tail)
        far = (variance + 1) / (mean + 1) * scipy.special.gammainccinv((mean + 1) ** 2 / (variance + 1), tail)
        return float(near * largest), float(far * largest)


@quietly
def estimate(
    sampler: Sampler[Any],
    size: int,
    *,
    rng: Seed = None,
    source: Source | None = None,
    workers: Workers = 1,
    progress: bool = False,
) -> Estimate:
    """The mean of `size` draws of a model that gives one number a draw; for booleans, a probability.

    The error comes from pairs for `Antithetic`, and from 32 independent replicates for other designs.
    """
    if not isinstance(sampler, Sampler):
        raise ParameterError(f"estimate takes a distribution or a sampler, got {sampler!r}")
    require_workers(workers)
    if source is not None:
        require_source(source)
    group, total = getattr(source, "group", 1), math.prod(as_shape(size))
    if total < 2 * (group or 1):
        raise ParameterError(f"size must be at least {2 * (group or 1)} for a standard error, got {size}")
    longest = _STREAMED_REPLICATE if isinstance(source, Streamed) else _STORED_REPLICATE
    replicates = 1 if group else min(max(_REPLICATES, -(-total // longest)), total)
    plans = _plans(sampler, total, replicates, np.random.default_rng(rng), source)
    tasks = ((plan, index) for plan in plans for index in plan.chunks)
    whole, replicate, means = Summary(), Tally(), Tally()
    workers = workers if replicates > 1 or total > CHUNK else 1
    job = partial(_summarise, sampler, group)
    with _progress_bar(total, progress) as advance, in_order(job, tasks, workers, _CHUNKS_PER_TASK) as results:
        for summary, ends_replicate in results:
            whole, replicate = whole + summary, replicate + summary.draws
            if ends_replicate:
                means, replicate = means + Tally(1, replicate.origin, replicate.offset), Tally()
            advance(summary.draws.count)
    whole = whole if group else attrs.evolve(whole, groups=means)
    value = whole.non_zero / total if whole.is_binary else whole.draws.mean
    return Estimate(value, whole.groups.stderr, total, whole, group)


def _plans(sampler: Sampler[Any], total: int, replicates: int, rng: Generator, source: Source | None) -> Iterator[Plan]:
    if source is None:
        yield Plan.of(Layout(total), rng)
        return
    dimensions = sampler._dimensions()
    for k in range(replicates):
        layout = Layout((total + k) // replicates)
        design = source.design(layout, dimensions, rng)
        plan = Plan.of(layout, rng, design, dimensions, detach=replicates > 1)
        yield attrs.evolve(plan, shuffle=False, is_last=k == replicates - 1)


def _summarise(sampler: Sampler[Any], group: int | None, task: tuple[Plan, int]) -> tuple[Summary, bool]:
    plan, index = task
    values = sampler._chunk(plan, index)
    if not (isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuf"):
        raise ParameterError(f"estimate needs one real number a draw, which `map` can make of {sampler!r}")
    summary = Summary.of(values.astype(np.float64, copy=False), group)
    if not math.isfinite(summary.draws.mean):
        bad = values[~np.isfinite(values)]
        cause = f"gave {'NaN' if np.isnan(bad).any() else bad[0]}" if bad.size else "gave draws whose sum overflows"
        raise NumericalError(f"{sampler!r} {cause}, so it has no mean; mend the model where that happens")
    return summary, index == plan.chunks[-1]


@contextlib.contextmanager
def _progress_bar(total: int, shown: bool) -> Iterator[Callable[[int], object]]:
    if not shown:
        yield lambda _: None
        return
    with load_extra("tqdm", "progress").tqdm(total=total, unit="draw", unit_scale=True) as bar:
        yield bar.update
