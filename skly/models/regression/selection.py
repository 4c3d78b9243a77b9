"""Forward selection of terms and their products, after MARS (Friedman, 1991).

Each round screens all candidates against the residuals, and lets the best of them compete with
the terms so far in a stepwise regression on prewhitened rows.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from skly.data.arrays import Floats
from skly.models.histories import ratio
from skly.models.regression.design import Design
from skly.models.regression.events import EventSearch
from skly.models.regression.sample import Sample
from skly.models.regression.screening import Screen
from skly.models.regression.stepwise import stepwise
from skly.models.regression.terms import Event, Factor, Reading, Term, is_plain

_MOST_TERMS, _NEW_PER_ROUND, _MOST_PARTNERS = 72, 24, 24
_PRIOR_SPREAD = 2.0  # how far a term may move the target, in the target's standard deviations
_LEAST_GAIN = 0.01  # of the residuals' spread, for another round
_FEWEST_STEPS = 2.5  # that a term rests on, unless it is plain or an event
_PRICE = 4.0  # of a term, in deviance
_HOLIDAY_HURDLE, _DATE_HURDLE, _NEVER = 8.0, 10.0, 1e300


class _Column(NamedTuple):
    whitened: Floats
    variance: float
    n_steps: float
    """Kish's effective number of steps at which it varies."""


class Selection:
    """The state of the search. `terms` and `coefs` are the regression so far."""

    def __init__(
        self, design: Design, target: Floats, columns: Sequence[int], calendar: set[int]
    ) -> None:
        """`columns` share one role. `calendar` holds those of `HOLIDAYS` and `DATES` to search."""
        self.design, self.calendar = design, calendar
        is_past = bool(columns) and design.panel.columns[columns[0]].role == "past"
        # A measured covariate must beat the values' own past, which it may just repeat.
        self.sample = sample = Sample(design, target, may_be_slow=not is_past)
        self.terms: list[Term] = []
        self.coefs, self.design_effects = np.empty(0), np.empty(0)
        self._is_done, self._n_products = sample.is_explained, 0
        self._columns: dict[Term, _Column] = {}
        self._admitted: set[Event] = set()
        self._rejected: set[Term] = set()
        self._screen = Screen(sample, columns, is_past)
        self._search = (
            EventSearch(design.spans, sample.known) if design.spans and calendar else None
        )

    @property
    def effect(self) -> Floats:
        effect = np.zeros(self.sample.target.shape)
        for term, coef in zip(self.terms, self.coefs, strict=True):
            effect += coef * self.design.term(term)
        return effect

    @property
    def deviance(self) -> float:
        return self.sample.deviance + _PRICE * len(self.terms)

    def start_from(self, terms: Sequence[Term]) -> None:
        """Begin with the terms of an earlier fit, as far as they still pass."""
        if terms and not self._is_done:
            self._admitted.update(term[0] for term in terms if isinstance(term[0], Event))
            self.terms, self.coefs = list(terms), np.zeros(len(terms))
            self._fit([])

    def run(self, rounds: int) -> None:
        for _ in range(rounds):
            if self._is_done:
                return
            before, old = self.deviance, set(self.terms)
            self._fit(self._candidates())
            new, slips = set(self.terms) - old, self.sample.slips()
            if slips.any() and not new:  # until then they might have been an effect
                self.sample.known &= ~slips
                self._columns = {}
                self.sample.measure(self.effect)
            self._is_done = not (
                before - self.deviance > 2 * _LEAST_GAIN * self.sample.known.sum()
                or any(len(term) == 1 and isinstance(term[0], Event) for term in new)
                or (new and slips.any())
            )

    def finish(self) -> None:
        """Fit once more, with the weights that the final terms leave."""
        self._fit([])

    def _candidates(self) -> list[Term]:
        sample, screen, design = self.sample, self._screen, self.design
        weighted = sample.residuals * sample.root_weights**2
        pool: list[Term] = [(event,) for event in self._events(weighted)]
        if not (screen.columns or self.terms):
            return pool
        scores = sample.whiten(weighted, direction=-1)
        plain: list[Factor] = []
        if screen.columns:
            columns, readings = screen.readings(scores)
            plain = [] if screen.is_past else [Reading(one) for one in columns[:_MOST_PARTNERS]]
            pool += [(one,) for one in plain] + self._untried((one,) for one in readings)
        statics = [
            one
            for one in design.panel.columns_of("static").tolist()
            if design.setup.columns.scales[one]
        ]
        partners: list[Factor] = [*design.setup.cycles(), *map(Reading, statics[:_MOST_PARTNERS])]
        partners += dict.fromkeys([*plain, *(term[0] for term in self.terms if len(term) == 1)])
        parents = list(dict.fromkeys([*self.terms, *((one,) for one in plain)]))
        self._n_products = len(parents) * len(partners)
        return pool + self._untried(screen.products(scores, parents, partners))

    def _events(self, weighted: Floats) -> list[Event]:
        """Those that pass the rank test, and the most promising of the holidays themselves."""
        if self._search is None:
            return []
        sample = self.sample
        found = [term[0] for term in self.terms if isinstance(term[0], Event)]
        scores = sample.whiten(sample.residuals * sample.precisions, direction=-1)
        admitted = self._search.admit(scores, found)
        self._admitted.update(admitted)
        promise = self._search.spans.stated_scores(weighted, sample.known)
        stated = sorted(promise, key=lambda one: -promise[one] if one.anchor.name else -np.inf)
        return [one for one in admitted + stated[:_NEW_PER_ROUND] if one.source in self.calendar]

    def _untried(self, ranked: Iterable[Term]) -> list[Term]:
        taken = {frozenset(term) for term in [*self.terms, *self._rejected]}
        fresh = {frozenset(term): term for term in ranked if frozenset(term) not in taken}
        return list(islice(fresh.values(), _NEW_PER_ROUND))

    def _column(self, term: Term) -> _Column:
        if term not in self._columns:
            values = self.design.term(term)
            parts = self.sample.variances_by_step(values)
            n_steps = float(ratio(parts.sum() ** 2, parts @ parts))
            self._columns[term] = _Column(self.sample.whiten(values), parts.sum(), n_steps)
        return self._columns[term]

    def _hurdle(self, term: Term) -> float:
        """The squared t value to pass. It rises with the rivals, and falls as some are found true.

        That is Foster and Stine's (2004) adaptive threshold. Events have passed their own test.
        """
        cause = term[0]
        if is_plain(term):
            return float(3.5 + 1.5 * np.log(max(len(self._screen.columns), 1)))
        if len(term) == 1 and isinstance(cause, Event):
            if cause in self._admitted or not cause.offset:
                return _HOLIDAY_HURDLE if cause.anchor.is_holiday else _DATE_HURDLE
        elif self._column(term).n_steps < _FEWEST_STEPS:
            return _NEVER
        rivals = self._n_products if len(term) > 1 else self._screen.n_shapes
        found = sum((len(one) > 1) == (len(term) > 1) for one in self.terms)
        return float(_PRICE + 2 * np.log(max(rivals / (1 + found), 8)))

    def _fit(self, candidates: list[Term]) -> None:
        sample, freedom = self.sample, self.sample.freedom
        pool = list(dict.fromkeys(self.terms + candidates))[: freedom // 2]
        if not pool:
            return
        columns = [self._column(term) for term in pool]
        whitened = *(column.whitened for column in columns), sample.whiten(sample.target)
        rows = np.empty((len(whitened), *sample.known.shape))
        for row, values in zip(rows, whitened, strict=True):
            np.multiply(values, sample.root_weights, out=row)
        rows = rows.reshape(len(rows), -1)
        products = rows @ rows.T
        # Without a prior, the rounding of a drifting price could explain anything.
        prior = _PRIOR_SPREAD**2 * sample.variances_by_step(sample.target).sum()
        ridges = ratio(np.array([column.variance for column in columns]), prior) + 1e-9
        products[np.diag_indices(len(pool))] += ridges
        coefs = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1], rcond=1e-12)[0]
        null_scores = sample.null_scores(rows[:-1], rows[-1] - coefs @ rows[:-1])

        hurdles = np.array([self._hurdle(term) for term in pool])
        is_old, most = np.arange(len(pool)) < len(self.terms), min(_MOST_TERMS, freedom // 4 + 1)
        is_chosen, self.coefs, self.design_effects = stepwise(
            products, null_scores, freedom, hurdles, is_old, most
        )
        self.terms = [pool[place] for place in np.flatnonzero(is_chosen)]
        self._rejected, smoothing = set(pool) - set(self.terms), sample.smoothing
        factors = [factor for term in self.terms for factor in term]
        self.design.forget([*self.design.setup.cycles(), *factors])
        sample.measure(self.effect)
        kept = [*self.terms, *filter(is_plain, pool)] if sample.smoothing == smoothing else []
        self._columns = {term: self._columns[term] for term in kept}
