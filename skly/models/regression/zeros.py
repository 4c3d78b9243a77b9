"""Flags that have always meant zero, such as a closed store."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skly.data.arrays import Floats, Mask
from skly.models.regression.design import Design
from skly.models.regression.terms import Factor, Reading

_CHANCE = 1e-4
_STRAYS = 0.01  # the share of flagged values that may be other than zero


class ZeroFlag(NamedTuple):
    factor: Factor
    level: float
    """The factor's value that means zero."""
    is_general: bool
    """It holds in any history that does not contradict it. Else each must show it for itself."""


def find_zero_flags(design: Design) -> tuple[ZeroFlag, ...]:
    """The commonest first. A later one must explain zeros that the earlier ones do not."""
    values, found = design.values.copy(), []
    if not (values == 0).any():
        return ()
    tried = [(flag, _is_on(design, flag)) for flag in _candidates(design)]
    for flag, is_on in sorted(tried, key=lambda pair: -(pair[1] & (values == 0)).sum()):
        is_pure, is_shown = _judge(values.reshape(1, -1), is_on.reshape(1, -1))
        general = flag._replace(is_general=bool(is_pure & is_shown))
        if (closed := _closed(values, is_on, general) & ~np.isnan(values)).any():
            found.append(general)
            values[closed] = np.nan
    return tuple(found)


def with_zeros(design: Design, flags: Sequence[ZeroFlag]) -> Design:
    """The design with its closed steps marked, past and future."""
    if not flags:
        return design
    closed = np.zeros((len(design.panel), design.length + design.horizon), dtype=bool)
    for flag in flags:
        values = np.where(closed[:, : design.length], np.nan, design.values)
        closed |= _closed(values, _is_on(design, flag), flag)
    has_rest = (~np.isnan(design.values) & ~closed[:, : design.length]).any(axis=1)
    closed[~has_rest, : design.length] = False
    return replace(design, closed=closed)


def _candidates(design: Design) -> Iterator[ZeroFlag]:
    for number, column in enumerate(design.panel.columns):
        if column.role == "known" and design.setup.columns.is_flag[number]:
            yield from (ZeroFlag(Reading(number), level, False) for level in (0.0, 1.0))
    if design.spans and design.spans.step <= 1:
        factors: list[Factor] = [*design.spans.stated_events()]
        if factors or design.panel.columns:  # a closed weekday must not take on their effects
            factors += [cycle for cycle in design.setup.cycles() if cycle.kind == "weekday"]
        yield from (ZeroFlag(factor, 1.0, False) for factor in factors)


def _is_on(design: Design, flag: ZeroFlag) -> Mask:
    if not isinstance(flag.factor, Reading):
        return np.asarray(design.evaluate(flag.factor) == flag.level)
    columns, number = design.setup.columns, flag.factor.column
    given = design.given(number)[:, : design.length + design.horizon]
    return np.asarray(given == (columns.highs if flag.level else columns.lows)[number])


def _closed(values: Floats, is_on: Mask, flag: ZeroFlag) -> Mask:
    is_pure, is_shown = _judge(values, is_on[:, : values.shape[1]])
    return np.asarray(is_on & (is_pure & (is_shown | flag.is_general))[:, None])


def _judge(values: Floats, is_on: Mask) -> tuple[Mask, Mask]:
    """For each row: whether its flagged values are zero, and whether chance cannot explain that."""
    is_known, is_zero = ~np.isnan(values), values == 0
    flagged, zeros = (is_on & is_known).sum(axis=1), (is_on & is_zero).sum(axis=1)
    usual = (is_zero.sum(axis=1) - zeros + 1) / (is_known.sum(axis=1) - flagged + 2)
    return flagged - zeros <= _STRAYS * flagged, (zeros > 1) & (usual**zeros < _CHANCE)
