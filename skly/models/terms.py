"""The shapes that a covariate's effect may take."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.histories import per_value, ratio
from skly.models.statics import moving_columns

_MOST_TERMS = 160
_LEVELS_APART = 3
_KNOTS = (0.15, 0.4, 0.6, 0.85)


class Term(NamedTuple):
    column: int
    delay: int = 0
    """Above 0, the mean over this many earlier steps."""
    knot: float = 0.0
    side: int = 0
    """1 or -1 keeps only what lies above or below the knot."""
    relative: bool = False
    """In units of the history's own mean, as a price is among cheap and dear products."""

    @property
    def plain(self) -> bool:
        return self.delay == self.side == 0


def candidate_terms(panel: Panel) -> tuple[Term, ...]:
    """Each moving covariate itself and, as far as the data allows, its delays and bends."""
    plain = [_plain_term(panel, int(column)) for column in np.flatnonzero(moving_columns(panel))]
    extras = []
    for term in plain:
        values = _read(panel, term.column, term.relative)[:: len(panel.values) // 20_000 + 1]
        values = values[~np.isnan(values)]
        extras.append(term._replace(delay=1))
        if len(np.unique(values)) > 2 * len(_KNOTS):
            extras.append(term._replace(delay=6))
            for share, knot in zip(_KNOTS, np.quantile(values, _KNOTS).tolist(), strict=True):
                bent = term._replace(knot=knot, side=1 if share > 0.5 else -1)
                extras += [bent, bent._replace(delay=6)]
    room = min(_MOST_TERMS, len(panel.values) // 8) - len(plain)
    extras.sort(key=lambda term: (term.delay > 0, term.delay > 0 and term.side != 0))
    return (*plain, *extras[: max(room, 0)])


def _plain_term(panel: Panel, column: int) -> Term:
    values = panel.covariates[:, column]
    means = _past_means(panel, values)
    differ = means.max() > _LEVELS_APART * means.min(initial=np.inf, where=means > 0)
    return Term(column, relative=bool(differ and not (values <= 0).any()))


def _read(panel: Panel, column: int, relative: bool) -> Floats:
    values = panel.covariates[:, column]
    if not relative:
        return values
    means = _past_means(panel, values)
    return np.asarray(values / per_value(panel, np.where(means > 0, means, np.nan)))


def _past_means(panel: Panel, values: Floats) -> Floats:
    past = ~np.isnan(values) & (np.arange(len(values)) < per_value(panel, panel.ends))
    sums = np.add.reduceat(np.where(past, values, 0.0), panel.starts)
    return ratio(sums, np.add.reduceat(past, panel.starts, dtype=np.int64))


def evaluate(terms: tuple[Term, ...], panel: Panel) -> Floats:
    """A row for each value of a packed panel and a column for each term; NaN where unknown."""
    places, starts = np.arange(len(panel.values)), per_value(panel, panel.starts)
    columns = np.empty((len(places), len(terms)))
    read = cache(partial(_read, panel))  # a column's delays and bends share one reading
    for place, term in enumerate(terms):
        values = read(term.column, term.relative)
        if term.side:
            values = np.maximum(term.side * (values - term.knot), 0.0)
        if term.delay:
            earlier = [values[np.maximum(places - back - 1, starts)] for back in range(term.delay)]
            values = np.where(np.isnan(earlier), values, earlier).sum(axis=0) / term.delay
        columns[:, place] = values
    return columns
