"""From a column of ``X`` to the numeric columns that a model sees."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from skly._rounding import is_constant
from skly.data.arrays import Floats, Ints
from skly.data.limits import MAX_CATEGORIES
from skly.data.notices import quoted
from skly.data.panel import Covariate, Role
from skly.data.tables.covariates import BLANK, Labels, label_of


@dataclass(frozen=True)
class Encoding:
    """What the training rows showed of one covariate. Categories are one-hot encoded."""

    name: str
    role: Role
    """A static covariate's last value holds until another is given."""
    low: float = np.nan
    high: float = np.nan
    """The range of a number. The two are equal if it was constant up to rounding."""
    labels: Labels = None
    """The categories with a column of their own; None for a number."""
    shares: Floats | None = None
    """How common each is. Any other category is this average mix of them."""
    has_others: bool = False

    @classmethod
    def learn(cls, name: str, role: Role, labels: Labels, values: Floats, series: Ints) -> Self:
        """`values` are those on the training rows alone, so no other row can matter."""
        is_known = ~np.isnan(values)
        values, series = values[is_known], series[is_known]
        differs, is_inner = np.diff(values) != 0, np.diff(series) == 0
        if differs.any() and is_inner.any() and not (differs & is_inner).any():
            role = "static"
        if labels is None:
            low, high = (values.min(), values.max()) if len(values) else (np.nan, np.nan)
            return cls(name, role, float(low), float(low if is_constant(values) else high))
        counts = np.bincount(values.astype(np.int64), minlength=len(labels))
        kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
        kept = kept[counts[kept] > 0]
        return cls(
            name,
            role,
            labels=tuple(labels[code] for code in kept),
            shares=counts[kept] / max(counts[kept].sum(), 1),
            has_others=bool(np.count_nonzero(counts) > len(kept)),
        )

    @property
    def columns(self) -> list[Covariate]:
        labels = (None,) if self.labels is None else self.labels
        return [Covariate(self.name, self.role, label) for label in labels]

    def conform(self, values: Floats, labels: Labels) -> tuple[Floats, Labels]:
        """A later column as numbers or as categories, whichever it was in training."""
        if self.labels is None:
            return values if labels is None else self._numbers(labels)[values.astype(int)], None
        if labels is None:
            codes, distinct = pd.factorize(values)
            labels = (*map(label_of, distinct.tolist()), BLANK)
            values = np.where(codes < 0, len(distinct), codes).astype(np.float64)
        if BLANK in labels and BLANK not in self.labels:
            values = np.where(values == labels.index(BLANK), np.nan, values)
        return values, labels

    def recode(self, values: Floats, labels: Labels) -> Floats:
        """Positions among `labels` as positions among this encoding's, or -1. NaN stays."""
        if labels is None or self.labels is None:
            return values
        return recoded(values, labels, self.labels)

    def expand(self, values: Floats) -> Floats:
        """The numeric columns, from numbers or from the result of `recode`."""
        if self.shares is None:
            # What never varied has no known effect, and its last digits must not seem to have one.
            return (values if self.low < self.high else 0 * values + self.low)[:, None]
        width = len(self.shares)
        table = np.vstack([np.eye(width), np.full(width, np.nan), self.shares])
        expanded: Floats = table[np.nan_to_num(values, nan=width).astype(np.int64)]
        return expanded

    def _numbers(self, labels: tuple[str, ...]) -> Floats:
        numbers: Floats = pd.to_numeric(np.array(labels, object), errors="coerce").astype(float)
        for label in np.array(labels)[~np.isfinite(numbers)]:
            if label != BLANK:
                raise ValueError(
                    f"X has {quoted(label)} in {quoted(self.name)}, which held numbers in fit. "
                    "Give a finite number."
                )
        return numbers


def recoded(values: Floats, labels: tuple[str, ...], others: tuple[str, ...]) -> Floats:
    """Positions among `labels` as positions among `others`, or -1. NaN stays."""
    positions = {label: code for code, label in enumerate(others)}
    table = np.array([*(positions.get(label, -1) for label in labels), np.nan])
    codes: Floats = table[np.nan_to_num(values, nan=-1).astype(np.int64)]
    return codes
