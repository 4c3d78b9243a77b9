"""From a panel to its effects: the sample, the form, the terms and how much they vary."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from skly.data.arrays import Floats, Ints, Mask, ranges
from skly.data.days import Extent
from skly.data.panel import Panel
from skly.models.histories import known_mean, ratio, spread_sample
from skly.models.regression.design import Design, Setup
from skly.models.regression.deviations import robust_evidence
from skly.models.regression.effects import Effects, has_many_zeros
from skly.models.regression.events import SHORTEST_SEARCHED
from skly.models.regression.robust import spreads_of
from skly.models.regression.selection import Selection
from skly.models.regression.terms import DATES, HOLIDAYS, Cycle, Event, Reading, Term
from skly.models.regression.zeros import ZeroFlag, find_zero_flags, with_zeros

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 60_000, 4_000, 300_000
_FIRST_ROUNDS, _MORE_ROUNDS = 2, 6
_MOST_TRIED, _MOST_VARYING = 24, 10  # terms, for coefficients of each series' own
_MOST_SEEN = 200  # series, to tell since when a column is recorded
_LEAST_VARIANCE = 0.01  # of a source's factor, so that a new series can differ
_RARE = 0.2  # of the steps
_PRICE_OF_LOGS = 4.0  # in deviance


def may_have_effects(panel: Panel) -> bool:
    """Whether there are changing covariates, holidays, or dates fine enough to show events."""
    if any(column.role != "static" for column in panel.columns):
        return True
    extent = Extent.of(panel)
    if panel.dates is None or extent is None:
        return False
    return panel.dates.holidays is not None or (
        extent.step <= 7 and extent.span >= SHORTEST_SEARCHED
    )


def fit_effects(
    panel: Panel, barred: Collection[int] = (), earlier: Effects | None = None
) -> Effects | None:
    """None where nothing shows an effect. `barred` are sources; `earlier` is a head start."""
    if not may_have_effects(panel):
        return None
    design = _sample(panel, earlier)
    zero_flags = find_zero_flags(design)
    design, sources = with_zeros(design, zero_flags), _sources(panel)
    usable = (design.setup.columns.scales > 0) & ~np.isin(sources, list(barred))
    usable &= ~_is_newly_recorded(panel)
    known, past = (
        np.intersect1d(np.flatnonzero(usable), panel.columns_of(role)).tolist()
        for role in ("known", "past")
    )
    selection = _select(design, known, {HOLIDAYS, DATES} - set(barred), earlier)
    design, terms, coefs = selection.design, selection.terms, selection.coefs
    if past:  # these come second, so that they cannot take the place of what is known ahead
        second = Selection(design, design.target - selection.effect, past, set())
        second.run(_MORE_ROUNDS)
        second.finish()
        terms, coefs = terms + second.terms, np.append(coefs, second.coefs)
    # Series may respond in opposite ways, and so not at all on average.
    spare: list[Term] = [(Reading(one),) for one in known if (Reading(one),) not in terms]
    spare = spare[:_MOST_TRIED] if len(design.panel) > 1 else []
    effects = _pooled(selection, zero_flags, terms + spare, np.pad(coefs, (0, len(spare))), sources)
    if effects.terms:
        effects = _with_variances(effects, design)
    return effects if effects.terms or zero_flags else None


def _sources(panel: Panel) -> Ints:
    """For each column, the first that comes from the same column of X."""
    firsts: dict[str, int] = {}
    return np.array([firsts.setdefault(one.name, at) for at, one in enumerate(panel.columns)], int)


def _is_newly_recorded(panel: Panel) -> Mask:
    """The columns that were blank until lately, so that the season could pass for their effect."""
    sample = spread_sample(panel, _MOST_SEEN)
    lately = np.minimum(2 * min(panel.seasons, default=1), sample.lengths // 2)
    before = np.minimum(sample.lengths - lately, _MOST_CELLS // len(sample))
    rows = panel.covariates[ranges(sample.ends - lately - before, before)]
    return np.asarray(np.isnan(rows).all(axis=0))


def _sample(panel: Panel, earlier: Effects | None) -> Design:
    """The last values of some series. A few long ones do not crowd out all the others."""
    budget = int(np.clip(_MOST_CELLS // max(len(panel.columns), 1), _FEWEST_ROWS, _MOST_ROWS))
    usual = int(np.quantile(panel.lengths, 0.9, method="higher"))
    length = min(usual, budget // min(len(panel), 4))
    sample = spread_sample(panel.take(panel.lengths >= usual // 8), budget // length)
    setup = Setup.fit(sample, length)
    if earlier is not None:
        setup = setup._replace(log_offset=earlier.setup.log_offset)
    return Design.of(setup, sample, length)


def _select(
    design: Design, columns: list[int], calendar: set[int], earlier: Effects | None
) -> Selection:
    """Search in both forms, and go on with the likelier."""
    best = Selection(design, design.target, columns, calendar)
    if earlier is not None:
        best.start_from(
            [term for term in earlier.terms if _is_allowed(term, design, columns, calendar)]
        )
    best.run(_FIRST_ROUNDS)
    if earlier is None and (columns or best.terms) and (offset := _log_offset(design)) is not None:
        logged = Design(
            design.setup._replace(log_offset=offset),
            design.panel,
            design.length,
            closed=design.closed,
        )
        rival = Selection(logged, logged.target, columns, calendar)
        rival.run(_FIRST_ROUNDS)
        best = rival if rival.deviance + _PRICE_OF_LOGS < best.deviance else best
    best.run(_MORE_ROUNDS if earlier is None else 1)
    best.finish()
    return best


def _is_allowed(term: Term, design: Design, columns: list[int], calendar: set[int]) -> bool:
    cause, scales = term[0], design.setup.columns.scales
    if not all(scales[one.column] > 0 for one in term if isinstance(one, Reading)):
        return False
    if any(isinstance(one, Cycle) and one not in design.setup.cycles() for one in term):
        return False
    if any(isinstance(one, Event) and one.source not in calendar for one in term):
        return False
    return isinstance(cause, Event) or cause[0] in columns


def _log_offset(design: Design) -> float | None:
    """What to add before taking logarithms, as a share of the mean. None if they do not suit."""
    values = design.values
    shares = ratio(values, known_mean(np.abs(values))[:, None])[~np.isnan(values)]
    if (shares < 0).mean() > 0.01 or has_many_zeros(values).mean() > 0.5:
        return None
    return 0.0 if np.quantile(shares, 0.001) > 0.05 else 0.25


def _pooled(
    selection: Selection,
    zero_flags: tuple[ZeroFlag, ...],
    terms: list[Term],
    coefs: Floats,
    sources: Ints,
) -> Effects:
    causes = [term[0] for term in terms]
    own = [one.source if isinstance(one, Event) else sources[int(one[0])] for one in causes]
    design_effect = float(np.median(selection.design_effects)) if selection.terms else 1.0
    zeros, setup = np.zeros(len(terms)), selection.design.setup
    return Effects(
        setup,
        zero_flags,
        tuple(terms),
        coefs,
        np.array(own, int),
        zeros,
        zeros,
        zeros,
        selection.sample.smoothing,
        design_effect,
    )


def _with_variances(effects: Effects, design: Design) -> Effects:
    """Estimate how much the segments differ, and how much less sure rare effects are."""
    known = design.segments(~np.isnan(design.target))
    is_tried = np.zeros(len(effects.terms), dtype=bool)
    if len(design.panel) > 1:
        sizes = np.abs(effects.coefs) * [design.term(term).std() for term in effects.terms]
        is_tried[np.argsort(-sizes, kind="stable")[:_MOST_TRIED]] = True
        is_tried |= effects.coefs == 0
    sources, which = np.unique(effects.sources, return_inverse=True)
    trial = replace(effects, source_variances=np.ones(len(which)), term_variances=1.0 * is_tried)
    rows, period = design.segments(trial.columns(design)), design.setup.period
    evidence, residuals = robust_evidence(
        rows, known, period, effects.smoothing, trial.variances, effects.design_effect
    )
    variances = evidence.variances(effects.design_effect) * (len(known) > 1)

    term_variances, gains = np.zeros((2, len(which)))
    term_variances[is_tried] = variances[len(sources) :]
    gains[is_tried] = (variances * np.einsum("nii->i", evidence.products)[:-1])[len(sources) :]
    term_variances[np.argsort(-gains, kind="stable")[_MOST_VARYING:]] = 0.0
    surprises = [
        _surprise(effects.only(effects.sources == one), design, residuals) for one in sources
    ]
    effects = replace(
        effects,
        source_variances=np.maximum(variances[which], _LEAST_VARIANCE),
        term_variances=term_variances,
        surprises=np.array(surprises)[which],
    )
    return effects.only((effects.coefs != 0) | (term_variances > 0))


def _surprise(effects: Effects, design: Design, residuals: Floats) -> float:
    """How much larger the errors' variance is while a rare flag or event acts."""
    causes, is_flag = {term[0] for term in effects.terms}, design.setup.columns.is_flag
    if any(isinstance(one, Reading) and not is_flag[one.column] for one in causes):
        return 0.0
    known = design.segments(~np.isnan(design.target))
    is_on = design.segments(np.any([design.factor(one) >= 0.5 for one in causes], axis=0)) & known
    if not 0 < is_on.sum() < _RARE * known.sum():
        return 0.0
    during, otherwise = (
        spreads_of(residuals[one][None], one[one][None]).item() ** 2
        for one in (is_on, known & ~is_on)
    )
    # The coefficients were fitted to these very steps.
    used = min(len(effects.terms) * effects.design_effect / is_on.sum(), 0.5)
    return float(max(during * (1 + used) / (1 - used) - otherwise, 0.0))
