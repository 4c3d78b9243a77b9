"""What a user's table looked like, so that results can look the same."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from skly.data.rows import RawRows, Rows
from skly.data.tables.column_types import ColumnType


class Columns(NamedTuple):
    id: Any
    """The name of a column, or a tuple of several."""
    time: Any
    target: Any

    @property
    def ids(self) -> tuple[Any, ...]:
        return self.id if isinstance(self.id, tuple) else (self.id,)

    @property
    def names(self) -> tuple[Any, ...]:
        return (*self.ids, self.time, self.target)


@dataclass(frozen=True)
class TableStyle:
    id_names: tuple[Any, ...]
    time_name: Any
    is_panel: bool
    """Results name their series, even if there is only one."""
    library: str = "pandas"
    id_types: tuple[ColumnType | None, ...] = (None,)
    time_type: ColumnType | None = None
    """None where the axis makes times of the right type."""


class ParsedTable(NamedTuple):
    rows: Rows
    style: TableStyle
    freq: Any = None
    """The frequency of the index, if it has one."""
    raw: RawRows | None = None
    """What the `rows` were aggregated from."""
    logger_step: int = 0
    """The spacing that the stamps were moved to, if they jitter."""
