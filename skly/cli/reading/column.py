"""One named column of a file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn

import pandas as pd

_MARKERS = (
    "", ".", "..", "...", ":", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n",
    "na", "n/a", "n.a.", "nan", "nat", "<na>", "none", "null", "missing",
    "#n/a", "#na", "#nv", "#n/d", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
)  # fmt: skip
MISSING = {spell(marker) for marker in _MARKERS for spell in (str, str.upper, str.title)} | {"NaN"}
_SAMPLE_SIZE = 60


@dataclass(frozen=True, eq=False)
class Column:
    """Cells, indexed by their row numbers."""

    name: str
    cells: pd.Series

    @cached_property
    def sample(self) -> pd.Series:
        """The text of a few filled cells from all over the column, to judge its kind by."""
        sample = _filled(_spread(self.cells))
        return sample if len(sample) else _spread(_filled(self.cells.drop_duplicates()))

    def refuse(self, bad: pd.Series, problem: str) -> NoReturn:
        """Name the first of the cells that `bad` marks."""
        row, count = bad.idxmax(), bad.sum()
        others = f" {count - 1:,} more of its cells are like that." if count > 1 else ""
        cell = str(self.cells[row])[:40]
        raise ValueError(f'Row {row}: "{cell}" in column "{self.name}" {problem}{others}')


def is_missing(cells: pd.Series) -> pd.Series:
    """Mark the cells that say, in any of the usual ways, that they hold nothing."""
    if cells.dtype.kind != "O":
        return cells.isna()
    return cells.str.strip().str.lower().isin(_MARKERS)


def mostly(marks: Any) -> bool:
    """Judge by the majority, so that a mistyped cell is refused and hides no column."""
    return len(marks) > 0 and bool(marks.mean() > 0.5)


def _spread(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: (len(cells) // _SAMPLE_SIZE) | 1]


def _filled(cells: pd.Series) -> pd.Series:
    return cells[~is_missing(cells)].astype(str).astype(object).str.strip()
