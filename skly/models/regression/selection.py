"""Forward selection of terms and their products, after MARS (Friedman, 1991).

Each round screens all candidates against the residuals, and lets the best of them compete with
the terms so far in a stepwise regression on prewhitened rows.
"""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from skly.data.arrays import Floats, Mask
from skly.models.histories import known_mean, ratio
from skly.models.regression.design import Design
from skly.models.regression.events import EventSearch
from skly.models.regression.filters import whiten
from skly.models.regression.robust import huber_weights, slips_in, spreads_of
from skly.models.regression.screening import Screen
from skly.models.regression.stepwise import stepwise
from skly.models.regression.terms import (
    DATES,
    HOLIDAYS,
    Event,
    Factor,
    Reading,
    Term,
    is_plain,
)

_MOST_TERMS = 72
_NEW_PER_ROUND = 24
_MOST_PARTNERS = 24
_NULL_DRAWS = 32
_SMOOTHINGS = (0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 1.0)
_STEPS_TO_SPARE = 300
"""With more, the level may follow slowly, so that slow effects are measured too."""
_PRIOR_SPREAD = 2.0
"""How far a term may move the target, in units of the target's own spread."""
_LEAST_GAIN = 0.01
_FEWEST_TIMES = 2.5


class Selection:
    """The state of the search. `terms` and `coefs` are the regression so far."""

    def __init__(
        self, design: Design, target: Floats, columns: Sequence[int], calendar: set[int]
    ) -> None:
        """`calendar` holds those of `HOLIDAYS` and `DATES` that may be searched."""
        self.design, self.target, self.calendar = design, target, calendar
        self.known: Mask = ~np.isnan(target)
        roles = [column.role for column in design.panel.columns]
        self.is_past = any(roles[column] == "past" for column in columns)
        self.statics = [
            Reading(number)
            for number, role in enumerate(roles)
            if role == "static" and design.setup.columns.scales[number] > 0
        ]
        self.terms: list[Term] = []
        self.coefs, self.design_effects = np.empty(0), np.empty(0)
        self.smoothing, self.is_done = 1.0, not self.known.any()
        self._whitened: dict[Term, tuple[Floats, float, float]] = {}
        self._admitted: set[Event] = set()
        self._rejected: set[Term] = set()
        self._screen = Screen(design, self.known, columns, self.is_past, self._energy)
        self._search = EventSearch(design.spans, self.known) if design.spans and calendar else None
        self._measure()
        self.is_done |= not self.spreads.max() > 1e-9 * np.abs(target[self.known]).max(initial=0)

    def run(self, rounds: int) -> None:
        for _ in range(rounds):
            if not self.is_done:
                before, terms = self.deviance, set(self.terms)
                self._fit(self._candidates())
                is_new = any(
                    isinstance(term[0], Event) and len(term) == 1
                    for term in set(self.terms) - terms
                )
                is_better = before - self.deviance > 2 * _LEAST_GAIN * self.known.sum()
                self.is_done = not (self._drop_slips() or is_better or is_new)

    def start_from(self, terms: Sequence[Term]) -> None:
        """Try the terms of an earlier fit first."""
        if terms and not self.is_done:
            self._admitted.update(term[0] for term in terms if isinstance(term[0], Event))
            self._fit(list(terms), list(terms))

    def finish(self) -> None:
        """Fit once more, with the weights that the final terms leave."""
        if self.terms:
            self._fit([])

    @property
    def effect(self) -> Floats:
        effect = np.zeros(self.target.shape)
        for term, coef in zip(self.terms, self.coefs, strict=True):
            effect += coef * self.design.term(term)
        return effect

    @property
    def deviance(self) -> float:
        """Minus twice the log-likelihood in the values' own units, and a price for each term."""
        scale, counts = self.design.scale, self.known.sum(axis=1, keepdims=True)
        logs = np.log(np.maximum(self.spreads * scale.units, 1e-300))
        if scale.offsets is not None:
            logs += known_mean(np.where(self.known, self.target, np.nan))[:, None]
        return float(2 * ((logs * counts)[self.spreads > 0]).sum() + 4 * len(self.terms))

    def _whiten(self, rows: Floats, smoothing: float = 0.0) -> Floats:
        design = self.design
        known, period = design.segments(self.known), design.setup.period
        errors = whiten(design.segments(rows)[None], known, period, smoothing or self.smoothing)
        return errors.reshape(rows.shape)

    def _energy(self, rows: Floats) -> float:
        return float((self._whiten(rows) ** 2).sum())

    def _measure(self) -> None:
        """Choose the smoothing that suits the residuals, and weigh the rows by them."""
        residuals, steps = self.target - self.effect, self.known.sum(axis=1).max()
        # A measured covariate must beat the values' own past, which it may just repeat.
        most = 1.0 if self.is_past else max(_STEPS_TO_SPARE / max(steps, 1), _SMOOTHINGS[0])
        tried = {one: self._whiten(residuals, one) for one in _SMOOTHINGS if one <= most}
        sizes = {one: np.abs(errors).sum(axis=1) for one, errors in tried.items()}
        best = min(sizes, key=lambda one: np.log(sizes[one] + 1e-300).sum())
        if best != self.smoothing:
            self.smoothing, self._whitened = best, {}
        self.residuals = tried[best]
        self.spreads = spreads_of(self.residuals, self.known)
        # No quiet series may outvote the rest.
        floor = 0.3 * np.median(self.spreads[self.spreads > 0]) if self.spreads.any() else 1.0
        self._precisions = (self.spreads > 0) / np.maximum(self.spreads, floor)
        self._roots = np.sqrt(huber_weights(self.residuals, self.spreads)) * self._precisions

    def _drop_slips(self) -> bool:
        """Set the grossest residuals aside, unless they are just the tail of many large ones."""
        slips = slips_in(self.residuals, self.spreads)
        share = ratio((self.residuals**2 * slips).sum(axis=1), (self.residuals**2).sum(axis=1))
        slips &= (share > 0.2)[:, None]
        if not slips.any() or not self._is_settled:
            return bool(slips.any())
        self.known &= ~slips
        self._whitened = {}
        self._measure()
        return bool(share.mean() > 0.1)

    def _candidates(self) -> list[Term]:
        scores = self.residuals * self._roots**2
        pool: list[Term] = []
        if self._search is not None:
            found = [term[0] for term in self.terms if isinstance(term[0], Event)]
            events = [*self._search.admit(self._back(self.residuals * self._precisions), found)]
            self._admitted.update(events)
            stated = self._search.spans.stated_events()
            stated.sort(key=lambda event: self._promise(event, scores))
            pool += [
                (one,)
                for one in events + stated[:_NEW_PER_ROUND]
                if source_of_event(one) in self.calendar
            ]
        plain: list[Factor] = []
        scores = self._back(scores)
        if self._screen.columns:
            columns, readings = self._screen.readings(scores)
            plain = [] if self.is_past else [Reading(one) for one in columns[:_MOST_PARTNERS]]
            pool += [(one,) for one in plain] + self._untried((one,) for one in readings)
        parents = list(dict.fromkeys([*self.terms, *((one,) for one in plain)]))
        partners = [*plain, *(term[0] for term in self.terms if len(term) == 1)]
        partners = [*self.design.setup.cycles(), *self.statics[:_MOST_PARTNERS], *partners]
        partners = list(dict.fromkeys(partners))
        self._n_products = len(parents) * len(partners)
        products = self._untried(self._screen.products(scores, parents, partners))
        return pool + products

    def _promise(self, event: Event, scores: Floats) -> float:
        counts = self.design.evaluate(event) * self.known
        return (
            -np.inf if not event.anchor.name else -ratio((counts * scores).sum() ** 2, counts.sum())
        )

    def _back(self, rows: Floats) -> Floats:
        """Prewhitening backwards in time, so that raw columns score as prewhitened ones would."""
        design = self.design
        known = design.segments(self.known)[:, ::-1]
        errors = whiten(
            design.segments(rows)[None, :, ::-1], known, design.setup.period, self.smoothing
        )
        return errors[0, :, ::-1].reshape(rows.shape)

    def _untried(self, ranked: Iterable[Term]) -> list[Term]:
        taken = {frozenset(term) for term in [*self.terms, *self._rejected]}
        fresh = {frozenset(term): term for term in ranked if frozenset(term) not in taken}
        return list(islice(fresh.values(), _NEW_PER_ROUND))

    def _column(self, term: Term) -> tuple[Floats, float, float]:
        """A term prewhitened; its variance within the histories; on how many steps it rests."""
        if term not in self._whitened:
            values = self.design.term(term) * self.known
            means = ratio(values.sum(axis=1), self.known.sum(axis=1))[:, None]
            squares = ((values - means) ** 2 * self.known).sum(axis=0)
            times = ratio(squares.sum() ** 2, squares @ squares)
            self._whitened[term] = (
                self._whiten(values),
                squares.sum() / self.known.sum(),
                float(times),
            )
        return self._whitened[term]

    def _hurdle(self, term: Term) -> float:
        """The squared t value to pass: it rises with the rivals, and falls as true ones are found."""
        cause = term[0]
        if is_plain(term):
            return float(3.5 + 1.5 * np.log(max(len(self._screen.columns), 1)))
        if len(term) == 1 and isinstance(cause, Event):
            if cause in self._admitted or not cause.offset:
                return 8.0 if cause.anchor.is_holiday else 10.0
        elif self._column(term)[2] < _FEWEST_TIMES:
            return 1e300
        rivals = self._n_products if len(term) > 1 else self._screen.n_shapes
        found = sum((len(one) > 1) == (len(term) > 1) for one in self.terms)
        return float(4 + 2 * np.log(max(rivals / (1 + found), 8)))

    _n_products = 100
    _is_settled = False

    def _fit(self, candidates: list[Term], start: list[Term] | None = None) -> None:
        design, known = self.design, self.known
        cut = design.segments(known).sum(axis=1)
        freedom = (
            known.sum()
            - np.minimum(
                cut, np.where(cut >= 2.5 * design.setup.period, design.setup.period, 1) + 1
            ).sum()
        )
        pool = list(dict.fromkeys(self.terms + candidates))[: max(int(freedom) // 2, 0)]
        self._is_settled = True
        if not pool:
            return
        columns = [self._column(term) for term in pool]
        rows = np.array([*(one[0] for one in columns), self._whiten(self.target)])
        rows *= self._roots
        rows = rows.reshape(len(rows), -1)
        products = rows @ rows.T

        target = np.where(known, self.target, np.nan)
        variance = known_mean(((target - known_mean(target)[:, None]) ** 2).reshape(1, -1))[0]
        ridges = np.array([one[1] for one in columns]) / (_PRIOR_SPREAD**2 * variance) + 1e-9
        products[np.diag_indices(len(pool))] += ridges
        coefs = np.linalg.lstsq(products[:-1, :-1], products[:-1, -1], rcond=1e-12)[0]
        noise = _shifted_copies(
            (rows[-1] - coefs @ rows[:-1]).reshape(known.shape), known, design.setup.period
        )
        null_scores = rows[:-1] @ noise.T

        hurdles = np.array([self._hurdle(term) for term in pool])
        is_first = np.array([term in (start or self.terms) for term in pool])
        most = int(min(_MOST_TERMS, freedom // 4 + 1))
        fit = stepwise(products, null_scores, freedom, hurdles, is_first, most)
        terms = [term for term, is_chosen in zip(pool, fit.is_chosen, strict=True) if is_chosen]
        self._is_settled = set(terms) <= set(self.terms)
        self.terms, self.coefs, self.design_effects = terms, fit.coefs, fit.design_effects
        self._rejected = set(pool) - set(terms)
        self._whitened = {
            term: self._whitened[term] for term in pool if term in terms or is_plain(term)
        }
        design.forget([*design.setup.cycles(), *(factor for term in terms for factor in term)])
        self._measure()


def source_of_event(event: Event) -> int:
    return HOLIDAYS if event.anchor.is_holiday or event.anchor.kind == "weekend" else DATES


def _shifted_copies(residuals: Floats, known: Mask, period: int) -> Floats:
    """Residuals of variance 1, turned in time by the same steps in all series, a row per turn.

    They keep their correlations along time and across series, and owe nothing to any column.
    """
    first = int(known.any(axis=0).argmax())
    length = residuals.shape[1] - first
    stride = period if length > 1.5 * _NULL_DRAWS * period else 1
    shifts = stride * np.unique(np.linspace(0.05, 0.95, _NULL_DRAWS) * length // stride).astype(int)
    copies = np.zeros((len(shifts), *residuals.shape))
    for copy, shift in zip(copies, shifts, strict=True):
        copy[:, first:] = np.roll(residuals[:, first:], shift, axis=1)
    copies = (copies * known).reshape(len(shifts), -1)
    return ratio(copies, np.sqrt(np.einsum("ij,ij->i", copies, copies) / known.sum())[:, None])
