"""One named column of a file."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NoReturn, Self

import pandas as pd

_MARKERS = (
    "", ".", "..", "...", ":", "?", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "\\n",
    "na", "n/a", "n.a.", "nan", "nat", "<na>", "none", "null", "missing",
    "n/d", "n.d.", "k.a.", "***", "unknown", "unavailable",
    "#n/a", "#na", "#nv", "#n/d", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!",
)  # fmt: skip
MISSING = {spell(marker) for marker in _MARKERS for spell in (str, str.upper, str.title)} | {"NaN"}
UNCALCULATED = "=0 (a formula)"
"""Stands in for a formula whose result the workbook lacks."""
_SAMPLE_SIZE = 60


@dataclass(frozen=True, eq=False)
class Column:
    """Cells, indexed by their row numbers."""

    name: str
    cells: pd.Series
    rows: pd.Index | None = None
    """The row numbers, where a row gave several cells and the index counts those."""

    @cached_property
    def sample(self) -> pd.Series:
        """The text of a few filled cells from all over the column, to judge its kind by."""
        sample = _filled(spread(self.cells))
        return sample if len(sample) else spread(_filled(self.cells.drop_duplicates()))

    @cached_property
    def coded(self) -> tuple[Any, pd.Series]:
        """Each cell's place among the distinct cells, and those, so that each is read once."""
        codes, distinct = pd.factorize(self.cells, use_na_sentinel=False)
        return codes, pd.Series(distinct.astype(str)).fillna("")

    def expand(self, values: pd.Series) -> pd.Series:
        """Give each cell the value at its place among the distinct cells, or NaN."""
        codes, distinct = self.coded
        return values.reindex(distinct.index).take(codes).set_axis(self.cells.index)

    def having(self, marks: pd.Series) -> pd.Series:
        """Mark each cell whose place among the distinct cells is marked."""
        return self.expand(marks.reindex(self.coded[1].index, fill_value=False))

    def is_named(self, *words: re.Pattern[str]) -> bool:
        """Whether the whole name is one of the words, as "Date" and "<DATE>" are."""
        return any(word.fullmatch(self.name.strip("<>#* ")) for word in words)

    def filled_down(self) -> Self:
        """Repeat a label that stands only in the first of its rows, as in merged cells."""
        is_filled = self.cells.head(1000).to_numpy(object) != ""
        if len(is_filled) < 3 or not is_filled[0] or (is_filled[1:] & is_filled[:-1]).any():
            return self
        return replace(self, cells=self.cells.mask(self.cells == "").ffill())

    def refuse(self, bad: pd.Series, problem: str) -> NoReturn:
        """Name the first of the cells that `bad` marks."""
        row, count = bad.idxmax(), bad.sum()
        others = f" {count - 1:,} more of its cells are like that." if count > 1 else ""
        cell = "" if pd.isna(self.cells[row]) else str(self.cells[row])[:40]
        row = row if self.rows is None else self.rows[row]
        raise ValueError(f'Row {row}: "{cell}" in column "{self.name}" {problem}{others}')

    def check_calculated(self) -> None:
        if self.cells.dtype == object and (is_formula := self.cells == UNCALCULATED).any():
            advice = "Open the workbook in a spreadsheet, recalculate it and save it."
            self.refuse(is_formula, f"was never calculated. {advice}")


def is_missing(cells: pd.Series) -> pd.Series:
    """Mark the cells that say, in any of the usual ways, that they hold nothing."""
    if cells.dtype.kind != "O":
        return cells.isna()
    return cells.str.strip().str.lower().isin(_MARKERS)


def mostly(marks: Any) -> bool:
    """Judge by the majority, so that a mistyped cell is refused and hides no column."""
    return len(marks) > 0 and bool(marks.mean() > 0.5)


def spread(cells: pd.Series) -> pd.Series:
    """A few cells from all over."""
    return cells.iloc[:: (len(cells) // _SAMPLE_SIZE) | 1]


def brief(cells: pd.Series) -> pd.Series:
    """Strip the cells, and cut any too long for a name, date or number, to spare the patterns."""
    text = cells.astype(str).str.strip()
    return text.where(text.str.len() <= 300, text.str[:40] + "...").astype(object)


def _filled(cells: pd.Series) -> pd.Series:
    return brief(cells[~is_missing(cells)])
