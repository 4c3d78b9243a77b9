"""The forecaster's parameters that say how a table becomes a history."""

from typing import Any, NamedTuple

from skly.data.calendars import Absent
from skly.data.tables.style import Columns


class DataOptions(NamedTuple):
    columns: Columns
    absent: Absent
    seed: int
    """It chooses the training sample."""
    holidays: str | None = None
    """The code of a region, or the name of a column of such codes."""
    past_covariates: tuple[str, ...] = ()
    freq: Any = None
    aggregate: str | None = None

    @property
    def aggregates(self) -> bool:
        """Whether the rows are raw, and not yet one per step."""
        return self.freq is not None or self.aggregate is not None
