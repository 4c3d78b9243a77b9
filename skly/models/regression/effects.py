"""Fitted effects: taken out of the values before a model sees them, and put back after."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from skly.data.arrays import Floats, Ints, Mask, ranges
from skly.data.panel import Panel
from skly.models.histories import known_mean, packed, ratio
from skly.models.quantiles import GRID, MEDIAN
from skly.models.regression.design import Design, Setup, read
from skly.models.regression.deviations import robust_evidence
from skly.models.regression.robust import spreads_of
from skly.models.regression.terms import MOST_LEAD, Reading, Term
from skly.models.regression.zeros import ZeroFlag, with_zeros

_SHORTEST_CONTEXT = 4096  # values that the inner model gets
_VALUES_AT_ONCE = 2**17
_MEMORY = 256  # steps back that an unknown covariate can matter
_LARGEST_LOG = 5.0
_MANY_ZEROS = 0.1
_OBSCURING = 2.0  # standard deviations of the noise
_LEAST_FACTOR = 0.2  # dividing by less would mostly magnify noise


class Split(NamedTuple):
    """A value is ``plain * stretch + shift``. Each has a row per history and a column per step."""

    plain: Floats
    """Of the past steps; NaN where nothing can be said."""
    stretch: Floats
    shift: Floats
    open_values: Floats
    """The past values as they are, but NaN where a flag makes them zero."""


@dataclass(frozen=True)
class Effects:
    setup: Setup
    zero_flags: tuple[ZeroFlag, ...]
    terms: tuple[Term, ...]
    coefs: Floats
    """Pooled over all series."""
    sources: Ints
    """For each term, the covariate, holidays or dates that it belongs to."""
    source_variances: Floats
    """For each term, how much the factor on its source's whole effect varies between segments."""
    term_variances: Floats
    """And how much its own coefficient does."""
    surprises: Floats
    """For each term of a rare source, the variance that the errors gain while that acts."""
    smoothing: float
    design_effect: float

    def only(self, kept: Mask) -> Self:
        """With some of the terms."""
        names = "coefs", "sources", "source_variances", "term_variances", "surprises"
        arrays = {name: getattr(self, name)[kept] for name in names}
        return replace(self, terms=tuple(self.terms[at] for at in np.flatnonzero(kept)), **arrays)

    def design(self, panel: Panel, horizon: int, most: int | None = None) -> Design:
        most = most or max(_SHORTEST_CONTEXT, 4 * max(panel.seasons, default=1))
        return with_zeros(Design.of(self.setup, panel, most, horizon), self.zero_flags)

    @property
    def loadings(self) -> Floats:
        """The terms' coefficients in each column that deviates: the sources, then single terms."""
        by_source = (self.sources == np.unique(self.sources)[:, None]) * self.coefs
        return np.vstack([by_source, np.eye(len(self.terms))[self.term_variances > 0]])

    @property
    def variances(self) -> Floats:
        """For each row of `loadings`."""
        firsts = np.unique(self.sources, return_index=True)[1]
        return np.append(
            self.source_variances[firsts], self.term_variances[self.term_variances > 0]
        )

    def columns(self, design: Design) -> Floats:
        """The rows of `loadings` evaluated, then the target less the pooled effects."""
        loadings = self.loadings
        columns = np.zeros((len(loadings) + 1, len(design.panel), design.length + design.horizon))
        for term, weights in zip(self.terms, loadings.T, strict=True):
            values = design.term(term)
            for row in np.flatnonzero(weights):
                columns[row] += weights[row] * values
        columns[-1] = -columns[: len(np.unique(self.sources))].sum(axis=0)
        columns[-1, :, : design.length] += design.target
        return columns

    def split(self, design: Design) -> tuple[Split, Floats]:
        """Also returns the terms' coefficients in each history's last segment."""
        effect, coefs, noise = self._effect(design)
        values, (units, offsets) = design.values, design.scale
        stretch, shift = np.ones_like(effect), effect * units
        if offsets is not None:
            stretch = np.exp(np.clip(effect, -_LARGEST_LOG, _LARGEST_LOG))
            shift = offsets * (stretch - 1)
        elif (is_sparse := has_many_zeros(values)).any():
            # A sum would move the zeros, so the effect becomes a share of what is usual.
            stretch[is_sparse], shift[is_sparse] = _as_factors(design, effect)[is_sparse], 0.0
        stretch, shift = _without_last_digits(stretch), _without_last_digits(shift)
        if design.closed is not None:
            stretch[design.closed] = shift[design.closed] = 0.0
        past = stretch[:, : design.length]
        least = _LEAST_FACTOR if offsets is None else 0.0
        plain = (values - shift[:, : design.length]) / np.where(past > least, past, np.nan)
        plain[self._is_obscured(design, coefs, noise)] = np.nan
        return Split(plain, stretch, shift, values), coefs

    def _is_obscured(self, design: Design, coefs: Floats, noise: Floats) -> Mask:
        """The past steps at which a blank covariate leaves more doubt than the noise, if few."""
        is_known = ~np.isnan(design.values)
        errors = np.zeros(is_known.shape)
        for (cause, *modifiers), weights in zip(self.terms, coefs.T, strict=True):
            if isinstance(cause, Reading) and not modifiers and not cause.side:
                own = design.column(cause.column)[1][:, : design.length] * is_known
                if own.any():
                    # The zeros in front keep a lag from depending on how far a row is padded.
                    own = np.pad(own, ((0, 0), (1, MOST_LEAD)))
                    errors += weights[:, None] * read(cause, own)[:, 1:]
        is_obscured = (np.abs(errors) > _OBSCURING * noise) & is_known
        return np.asarray(
            is_obscured & (2 * is_obscured.sum(axis=1) < is_known.sum(axis=1))[:, None]
        )

    def _effect(self, design: Design) -> tuple[Floats, Floats, Floats]:
        """In the target's units and zero on average; the last coefficients; the noise's spread."""
        n, length = len(design.panel), design.length
        if not self.terms:
            return np.zeros((n, length + design.horizon)), np.empty((n, 0)), np.zeros((n, 1))
        columns = self.columns(design)
        rows, known = design.segments(columns), design.segments(~np.isnan(design.target))
        settings = self.variances, self.design_effect
        evidence, errors = robust_evidence(
            rows, known, self.setup.period, self.smoothing, *settings
        )
        noise = spreads_of(errors.reshape(n, length), known.reshape(n, length))
        deviations = evidence.deviations(*settings)

        effect = columns[: len(np.unique(self.sources))].sum(axis=0)
        effect -= known_mean(np.where(np.isnan(design.target), np.nan, effect[:, :length]))[:, None]
        own = np.einsum("cst,sc->st", rows[:-1], deviations)
        means = ratio((own * known).sum(axis=1), known.sum(axis=1))
        effect[:, :length] += (own - means[:, None]).reshape(n, length)
        latest = deviations.reshape(n, -1, deviations.shape[1])[:, -1]
        effect[:, length:] += np.einsum("cnt,nc->nt", columns[:-1, :, length:], latest)
        effect[:, length:] -= means.reshape(n, -1)[:, -1:]
        return effect * (design.scale.units > 0), self.coefs + latest @ self.loadings, noise

    def widened(
        self, quantiles: Floats, probabilities: Floats, design: Design, coefs: Floats
    ) -> Floats:
        """Quantiles, the median among them, that also allow for what is unsure in the effects."""
        median = quantiles[..., np.searchsorted(probabilities, 0.5), None]
        spreads = self._uncertainty(design, coefs) * design.scale.slopes(median[..., 0])
        spreads = _without_last_digits(spreads)
        if design.closed is not None:
            spreads[design.closed[:, design.length :]] = 0.0
        distances = np.hypot(quantiles - median, spreads[..., None] * ndtri(probabilities))
        return np.asarray(median + np.sign(probabilities - 0.5) * distances)

    def _uncertainty(self, design: Design, coefs: Floats) -> Floats:
        """The standard deviation that the future effects add, in the target's units."""
        horizon = design.horizon
        variances = np.zeros((len(design.panel), horizon))
        for source in np.unique(self.sources[self.surprises > 0]):
            own = np.flatnonzero(self.sources == source)
            is_on = np.any(
                [design.factor(self.terms[at][0])[:, -horizon:] >= 0.5 for at in own], axis=0
            )
            variances += is_on * self.surprises[own[0]]
        readings = [one for term in self.terms for one in term if isinstance(one, Reading)]
        for number in sorted({one.column for one in readings}):
            values, errors = (
                rows[:, -_MEMORY - horizon - MOST_LEAD :] for rows in design.column(number)
            )
            # The steps after the horizon are always unknown, but only a lead reads them.
            has_lead = any(one.column == number and one.lag < 0 for one in readings)
            if (errors if has_lead else errors[:, :-MOST_LEAD]).any():
                usual = self._future_with(design, coefs, number, values)
                for sign in (1, -1):
                    moved = self._future_with(design, coefs, number, values + sign * errors)
                    variances += (moved - usual) ** 2 / 2
        is_additive = self.setup.log_offset is None
        return np.minimum(np.sqrt(variances), np.inf if is_additive else _LARGEST_LOG)

    def _future_with(self, design: Design, coefs: Floats, number: int, values: Floats) -> Floats:
        """The future effect of the terms that read a column, if it had these last values."""
        effect, future = np.zeros((len(coefs), design.horizon)), np.s_[:, -design.horizon :]
        for term, weights in zip(self.terms, coefs.T, strict=True):
            readings = [one for one in term if isinstance(one, Reading) and one.column == number]
            if readings:
                factors = [read(one, values)[future] for one in readings]
                factors += [design.factor(one)[future] for one in term if one not in readings]
                effect += weights[:, None] * np.prod(factors, axis=0)
        return effect

    def without_foresight(self, grid: Floats, origins: Panel) -> Floats:
        """Take from forecasts at `GRID` what they were told of past covariates' future."""
        measured, horizon = (
            self.only(np.isin(self.sources, origins.columns_of("past"))),
            grid.shape[1],
        )
        if not measured.terms:
            return grid
        revealed = tuple(
            one._replace(role="known") if one.role == "past" else one for one in origins.columns
        )
        parts, size = [], _VALUES_AT_ONCE // (_MEMORY + horizon) + 1
        for number, part in enumerate(origins.in_parts(size)):
            blind, seeing = (
                Design.of(self.setup, one, _MEMORY, horizon)
                for one in (part, replace(part, columns=revealed))
            )
            pairs = zip(measured.terms, measured.coefs, strict=True)
            moves = np.sum(
                [c * (blind.term(term) - seeing.term(term)) for term, c in pairs], axis=0
            )
            rows = grid[number * size :][:size]
            rows = rows + (moves[:, -horizon:] * blind.scale.slopes(rows[..., MEDIAN]))[..., None]
            coefs = np.tile(measured.coefs, (len(part), 1))
            parts.append(measured.widened(rows, np.array(GRID), blind, coefs))
        return np.concatenate(parts)

    def split_buffer(self, panel: Panel) -> Split:
        """`split` with an entry for each value of a panel whose histories do not overlap."""
        values = panel.values
        whole = Split(values.copy(), np.ones(len(values)), np.zeros(len(values)), values.copy())
        for part in _similar_parts(panel):
            design = self.design(part, 0, int(part.lengths.max()))
            is_inside = np.arange(-design.length, 0) >= -part.lengths[:, None]
            for buffer, rows in zip(whole, self.split(design)[0], strict=True):
                buffer[ranges(part.starts, part.lengths)] = rows[is_inside]
        return whole


def _without_last_digits(values: Floats) -> Floats:
    """They depend on how far a row is padded, and so on the other histories of its batch."""
    fractions, exponents = np.frexp(values)
    return np.asarray(np.ldexp(fractions.astype(np.float32).astype(np.float64), exponents))


def as_panel(design: Design, rows: Floats) -> Panel:
    """The design's histories with other values, in a buffer of their own."""
    panel = packed(design.panel, design.length, design.horizon if design.panel.columns else 0)
    is_inside = np.arange(-design.length, 0) >= -panel.lengths[:, None]
    values = panel.values.copy()
    values[ranges(panel.starts, panel.lengths)] = rows[is_inside]
    return with_values(panel, values)


def with_values(panel: Panel, values: Floats) -> Panel:
    """The panel on another buffer, whose blanks at the histories' ends are filled in place.

    A model may count on a known last value. It repeats that of a season before, or the latest.
    """
    period, is_blank = min(panel.seasons, default=1), np.isnan(values[panel.ends - 1])
    for start, end in zip(panel.starts[is_blank], panel.ends[is_blank], strict=True):
        known = np.flatnonzero(~np.isnan(values[start:end]))
        latest = values[start + known[-1]] if len(known) else panel.values[end - 1]
        is_seasonal = end - start - 1 - period in known[-period:]
        values[end - 1] = values[end - 1 - period] if is_seasonal else latest
    return replace(panel, values=values)


def has_many_zeros(rows: Floats) -> Mask:
    counts = (~np.isnan(rows)).sum(axis=1)
    return np.asarray(((rows == 0).sum(axis=1) > _MANY_ZEROS * counts) & ~(rows < 0).any(axis=1))


def _as_factors(design: Design, effect: Floats) -> Floats:
    """Additive effects as factors on each phase's mean."""
    period, phases = design.setup.period, design.phases
    past = np.where(np.isnan(design.target), np.nan, effect[:, : design.length])
    past = np.pad(past, ((0, 0), (-design.length % period, 0)), constant_values=np.nan)
    effect = effect - known_mean(past.reshape(len(past), -1, period))[:, phases]
    usual = design.phase_means()
    usual = np.maximum(usual, 0.1 * usual.mean(axis=1, keepdims=True))
    return np.clip(1 + ratio(effect, usual[:, phases]), _LEAST_FACTOR / 4, np.exp(_LARGEST_LOG))


def _similar_parts(panel: Panel) -> Iterator[Panel]:
    """The histories in pieces, and those in groups of similar length and of bounded size."""
    counts = -(-panel.lengths // _VALUES_AT_ONCE)
    pieces = panel.take(np.repeat(np.arange(len(panel)), counts))
    pieces = pieces.without_last(_VALUES_AT_ONCE * ranges(0 * counts, counts))
    pieces = replace(pieces, starts=np.maximum(pieces.starts, pieces.ends - _VALUES_AT_ONCE))
    order = np.argsort(-pieces.lengths, kind="stable")
    while len(order):
        size = _VALUES_AT_ONCE // int(pieces.lengths[order[0]])
        yield pieces.take(order[:size])
        order = order[size:]
