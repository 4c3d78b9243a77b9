"""The shapes that an effect may take. A term is a product of factors."""

from typing import NamedTuple

MOST_LEAD = 7
"""Steps that an effect may come before its cause."""
HOLIDAYS, DATES = -1, -2
"""Sources of effects. Any other source is the first of a covariate's columns."""


class Reading(NamedTuple):
    """A column of the covariates: shifted, then averaged or decayed, then perhaps bent."""

    column: int
    lag: int = 0
    """Negative for a lead."""
    width: int = 1
    """The mean over this many steps, going back from the lag."""
    half_life: int = 0
    """Of an exponentially weighted mean, in steps."""
    knot: float = 0.0
    side: int = 0
    """1 or -1 makes a hinge, which keeps only what lies above or below the knot."""


class Anchor(NamedTuple):
    """Days that recur, such as a holiday or the first of December."""

    kind: str
    name: str = ""
    month: int = 0
    weekday: int = 0

    @property
    def is_holiday(self) -> bool:
        return self.kind.endswith("holiday")


class Event(NamedTuple):
    """`width` days that begin `offset` days after each day of an anchor."""

    anchor: Anchor
    offset: int = 0
    width: int = 1

    @property
    def source(self) -> int:
        """Weekends are counted beside holidays, as days off."""
        return HOLIDAYS if self.anchor.is_holiday or self.anchor.kind == "weekend" else DATES


class Cycle(NamedTuple):
    """Where a step lies in a day, week, year or season. It only modifies other factors."""

    kind: str
    order: int = 0
    """The weekday; or the harmonic, negative for a sine; or a lag within the profile."""


Factor = Reading | Event | Cycle
Term = tuple[Factor, ...]
"""Its first factor is the cause, which the others modify."""


def product(term: Term, factor: Factor) -> Term:
    return (term[0], *sorted([*term[1:], factor], key=repr))


def is_plain(term: Term) -> bool:
    """Whether it is a covariate or the holidays as they stand."""
    first = term[0]
    if isinstance(first, Reading):
        return term == (Reading(first.column),)
    return isinstance(first, Event) and term == (Event(Anchor(first.anchor.kind)),)
