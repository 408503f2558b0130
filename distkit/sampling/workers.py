"""Running chunks on threads or on an executor, with results in order."""

import collections
import itertools
import numbers
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from distkit.errors import ParameterError
from distkit.numerics.arrays import quietly

#: A number of threads, or an executor.
Workers: TypeAlias = int | Executor
Task = TypeVar("Task")
Result = TypeVar("Result")
#: How many tasks wait on an executor, whose size is unknown. It bounds memory, and what Ctrl-C must cancel.
_IN_FLIGHT = 64


def require_workers(workers: object) -> None:
    if not isinstance(workers, Executor) and not (isinstance(workers, numbers.Integral) and int(workers) >= 1):
        raise ParameterError(
            f"workers must be a positive count or an Executor, such as Dask's client.get_executor(), got {workers!r}"
        )


@contextmanager
def in_order(
    job: Callable[[Task], Result], tasks: Iterable[Task], workers: Workers, group: int = 1
) -> Iterator[Iterator[Result]]:
    """The results of `job`. Leaving the block, by an error or Ctrl-C too, cancels what has not started.

    An executor gets `group` tasks at a time, since another process must repeat the set-up for each message.
    """
    pending: collections.deque[Future[list[Result]]] = collections.deque()

    def results(executor: Executor, group: int, window: int) -> Iterator[Result]:
        remaining = iter(tasks)
        while some := list(itertools.islice(remaining, group)):
            pending.append(executor.submit(_run, job, some, uuid.uuid4().hex))
            if len(pending) >= window:
                yield from pending[0].result()
                pending.popleft()
        while pending:
            yield from pending[0].result()
            pending.popleft()

    if workers == 1:
        yield map(job, tasks)
    elif isinstance(workers, Executor):
        try:
            yield results(workers, group, _IN_FLIGHT)
        finally:
            for future in pending:
                future.cancel()
    else:
        threads = ThreadPoolExecutor(workers)
        try:
            yield results(threads, 1, 4 * workers)
        finally:
            threads.shutdown(cancel_futures=True)


@quietly
def _run(job: Callable[[Task], Result], tasks: list[Task], _token: str) -> list[Result]:
    """Dask answers a call with the result of an earlier one that had equal arguments, so each gets a unique token."""
    return [job(task) for task in tasks]
