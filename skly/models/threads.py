"""Work on several threads, whose number never changes a result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, pairwise
from typing import TypeVar

from joblib import Parallel, delayed

Item = TypeVar("Item")
Result = TypeVar("Result")


def spread_over_threads(
    work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    """The results in the items' order."""
    if n_jobs in (None, 1) or len(items) < 2:
        return [work(item) for item in items]
    return list(Parallel(n_jobs, backend="threading")(delayed(work)(item) for item in items))


def one_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None
) -> Iterator[Result]:
    """The results in turn. With several threads, the next is made while the last is in use."""
    if n_jobs in (None, 1):
        yield from map(work, items)
        return
    with ThreadPoolExecutor(1) as thread:
        for future, _ in pairwise(chain((thread.submit(work, item) for item in items), [None])):
            assert future is not None
            yield future.result()
