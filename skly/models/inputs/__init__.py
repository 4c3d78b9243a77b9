"""What a learner sees besides the values: dates, holidays and covariates, as bounded numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skly.data.arrays import Ints
from skly.data.panel import Panel
from skly.models.inputs.covariates import CovariateInputs
from skly.models.inputs.dates import DateInputs

__all__ = ["Inputs"]


@dataclass(frozen=True)
class Inputs:
    """A row of named inputs for each history and future step.

    Each is about as large as a standard score, lies between -5 and 5, and is 0 where unknown.
    There are none for a panel without covariates whose steps are undated or longer than a week.

    Examples
    --------
    >>> panel = Panel.from_lengths(np.arange(5.0), np.array([2, 3]))
    >>> Inputs.fit(panel, horizon=2).rows(panel, np.array([[1, 2], [1, 2]])).shape
    (2, 2, 0)
    """

    dates: DateInputs
    covariates: CovariateInputs

    @classmethod
    def fit(cls, panel: Panel, horizon: int) -> Self:
        """Choose the inputs that the histories are long enough for, and their scales."""
        return cls(DateInputs.fit(panel), CovariateInputs.fit(panel, horizon))

    @property
    def names(self) -> tuple[str, ...]:
        return self.dates.names + self.covariates.names

    def rows(self, panel: Panel, steps: Ints, horizon: int | None = None) -> NDArray[np.float32]:
        """The inputs by history, step and name.

        `steps` has a row for each history, and 1 is the step after its end. Known covariates are
        read up to `horizon` steps after each end, by default up to the furthest of `steps`.
        """
        rows = np.empty((*steps.shape, len(self.names)), np.float32)
        if rows.size:
            n_dates = len(self.dates.names)
            self.dates.write(panel, steps, rows[..., :n_dates])
            self.covariates.write(panel, steps, horizon or int(steps.max()), rows)
        return rows
