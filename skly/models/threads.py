"""Work on several threads, whose number never changes a result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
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
        waiting: list[Future[Result]] = []
        for item in items:
            waiting.append(thread.submit(work, item))
            if len(waiting) > 1:
                yield waiting.pop(0).result()
        yield from (future.result() for future in waiting)
