"""Work on several threads, whose number never changes a result."""

from collections.abc import Callable, Sequence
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
