"""What a user's table looked like, so that results can look the same."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from skly.data.rows import Rows


class Columns(NamedTuple):
    id: Any
    time: Any
    target: Any


@dataclass(frozen=True)
class TableStyle:
    id_name: Any
    time_name: Any
    is_panel: bool
    """Results name their series, even if there is only one."""
    library: str = "pandas"
    has_categorical_ids: bool = False


class ParsedTable(NamedTuple):
    rows: Rows
    style: TableStyle
    freq: Any = None
    """The frequency of the index, if it has one."""
    has_times: bool = True
    """False where rows were merely counted from zero, as in an array."""
    is_named: bool = True
    """Whether the table says which series it holds."""
