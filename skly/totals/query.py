"""Checking what is asked of `predict_total` and `simulate`, before anything is computed."""

from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from skly.data.aggregation.periods import UNITS, offset_of
from skly.data.limits import MAX_HORIZON, MAX_RESULT_NUMBERS
from skly.data.notices import quoted
from skly.data.tables.style import TableStyle
from skly.fitted.request import Request
from skly.models.settings import check_count
from skly.totals.marginals import PROBABILITIES

_HIGHEST_LEVEL = round(100 - 200 * PROBABILITIES[0], 6)
_DRAWS = 50_000_000  # for one table of totals, as far as these allow:
_FEWEST_PATHS, _MOST_PATHS = 1000, 10_000
_PATHS_PAST_A_BOUND = 10


class TotalQuery(NamedTuple):
    by: tuple[int, ...]
    """The positions of the id columns to keep."""
    over: Any
    """A count of steps, a unit or offset as in ``freq``, or None for the horizon."""
    request: Request

    @classmethod
    def checked(cls, by: Any, over: Any, request: Request, style: TableStyle) -> Self:
        if max(request.levels, default=0) > _HIGHEST_LEVEL:
            raise ValueError(
                f"level={max(request.levels):g} is too far out for a total. Ask for at most "
                f"level={_HIGHEST_LEVEL:g}."
            )
        return cls(_check_by(by, style), _check_over(over), request)

    def n_paths(self, n_series: int) -> int:
        affordable = np.clip(
            _DRAWS // (n_series * self.request.horizon), _FEWEST_PATHS, _MOST_PATHS
        )
        tail = (100 - max(self.request.levels, default=0)) / 200
        return int(max(affordable, round(_PATHS_PAST_A_BOUND / tail)))


def check_joint(n_series: int, horizon: int) -> None:
    """Refuse a distribution that is too large to hold."""
    size = n_series * horizon * (3 + len(PROBABILITIES))
    if size > MAX_RESULT_NUMBERS:
        raise ValueError(
            f"The distribution of {n_series:,} series and {horizon:,} steps would be {size:,} "
            f"numbers, and the limit is {MAX_RESULT_NUMBERS:,}. Lower horizon=..., or use Dask."
        )


def check_paths(n_paths: int, n_series: int, horizon: int, style: TableStyle) -> None:
    """Refuse a table of paths that is too large to return."""
    size = n_paths * n_series * horizon * (3 + len(style.id_names))
    if size > MAX_RESULT_NUMBERS:
        raise ValueError(
            f"{n_paths:,} paths of {n_series:,} series and {horizon:,} steps would be {size:,} "
            f"numbers, and the limit is {MAX_RESULT_NUMBERS:,}. Lower n_paths=..., choose series "
            "with ids=..., or use predict_total, which never holds all paths."
        )


def _check_by(by: Any, style: TableStyle) -> tuple[int, ...]:
    if by is None:
        return tuple(range(len(style.id_names)))
    known = list(style.id_names) if style.is_panel else []
    names = list(by) if pd.api.types.is_list_like(by) else [by]
    for name in names:
        if name not in known:
            offer = f"Choose among {', '.join(map(quoted, known))}" if known else "There is none"
            raise ValueError(
                f"by={name!r} is not an id column. {offer}; to sum by another column, name it in "
                "id_col=... too."
            )
    return tuple(dict.fromkeys(map(known.index, names)))


def _check_over(over: Any) -> Any:
    if isinstance(over, Integral):
        return check_count("over", over, MAX_HORIZON)
    if over is not None:
        try:
            offset_of(over)
        except ValueError:
            raise ValueError(
                f"over={over!r} is not known. Give a count of steps, one of {', '.join(UNITS)}, or "
                'a pandas offset, such as "W-SAT".'
            ) from None
    return over
