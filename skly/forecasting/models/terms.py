"""The shapes that a covariate's effect may take."""

from typing import NamedTuple

import numpy as np

from skly.forecasting.models.histories import Floats, per_value
from skly.forecasting.models.statics import moving_columns
from skly.forecasting.panel import Panel

_MOST_TERMS = 160
_KNOTS = (0.15, 0.4, 0.6, 0.85)


class Term(NamedTuple):
    column: int
    delay: int = 0
    """Above 0, the mean over this many earlier steps."""
    knot: float = 0.0
    side: int = 0
    """1 or -1 keeps only what lies above or below the knot."""

    @property
    def plain(self) -> bool:
        return self.delay == self.side == 0


def candidate_terms(panel: Panel) -> tuple[Term, ...]:
    """Each moving covariate itself and, as far as the data allows, its delays and bends."""
    columns = np.flatnonzero(moving_columns(panel)).tolist()
    extras = []
    for column in columns:
        values = panel.covariates[:: len(panel.values) // 20_000 + 1, column]
        values = values[~np.isnan(values)]
        extras.append(Term(column, delay=1))
        if len(np.unique(values)) > 2 * len(_KNOTS):
            extras.append(Term(column, delay=6))
            for share, knot in zip(_KNOTS, np.quantile(values, _KNOTS).tolist(), strict=True):
                extras += [Term(column, delay, knot, 1 if share > 0.5 else -1) for delay in (0, 6)]
    room = min(_MOST_TERMS, len(panel.values) // 8) - len(columns)
    extras.sort(key=lambda term: (term.delay > 0, term.delay > 0 and term.side != 0))
    return (*(Term(column) for column in columns), *extras[: max(room, 0)])


def evaluate(terms: tuple[Term, ...], panel: Panel) -> Floats:
    """A row for each value of a packed panel and a column for each term; NaN where unknown."""
    places, starts = np.arange(len(panel.values)), per_value(panel, panel.starts)
    columns = np.empty((len(places), len(terms)))
    for place, term in enumerate(terms):
        values = panel.covariates[:, term.column]
        if term.side:
            values = np.maximum(term.side * (values - term.knot), 0.0)
        if term.delay:
            earlier = [values[np.maximum(places - back - 1, starts)] for back in range(term.delay)]
            values = np.where(np.isnan(earlier), values, earlier).sum(axis=0) / term.delay
        columns[:, place] = values
    return columns
