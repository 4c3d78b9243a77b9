"""The numbers that the page shows, as text and charts: series, totals and drivers."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pandas as pd

from skly.report.charts import Chart, drawable, lay_out, name_steps, name_times

_MOST_SERIES = 24
_MOST_ROWS = 60
_MOST_DRIVERS = 12
_LONGEST_NAME = 120  # characters


class Listing(NamedTuple):
    """A table as text. Each row has its labels, its forecast and its ranges."""

    labels: list[str]
    rows: list[tuple[list[str], str, list[str]]]
    n_hidden: int


class Card(NamedTuple):
    name: str
    chart: Chart
    numbers: Listing


class Effect(NamedTuple):
    name: str
    mean: str
    left: float
    width: float
    """The bar, in percent of its track, whose middle is zero."""
    peak: str


class Contents:
    """A fitted forecaster's results. Every table here has the ids as columns and a time index."""

    def __init__(self, forecaster: Any, level: float | Sequence[float]) -> None:
        self.forecaster, self.level = forecaster, level
        self.horizon, self.target = forecaster.horizon, forecaster.target_col
        self.forecast = _by_time(forecaster.predict(level=level), "forecast")
        self.history = _by_time(forecaster.history(), self.target)
        self.ids = _before(self.forecast, "forecast")
        bounds = (str(name) for name in self.forecast.columns[len(self.ids) :])
        self.levels = sorted((name[3:] for name in bounds if name.startswith("lo_")), key=float)
        self.n_series = len(self.forecast) // self.horizon
        self.duration = name_steps(self.horizon, self.history.index[-1000:])
        sizes = np.abs(self.forecast["forecast"].to_numpy()).reshape(-1, self.horizon).sum(axis=1)
        self.largest = np.argsort(-sizes, kind="stable")[:_MOST_SERIES]

    def title(self) -> str:
        return "Forecast" if self.target == "y" else f"Forecast of {self.target}"

    def facts(self) -> dict[str, str]:
        values, forecaster = self.history[self.target], self.forecaster
        first, last = _ends(self.history.index)
        missing = f", of which {values.isna().sum():,} are missing" * values.hasnans
        how = forecaster.aggregate
        facts = {
            "History": f"{len(values):,} values{missing}, from {first} to {last}",
            "Calendar": str(forecaster.calendar_),
            "Each step": how and f"the {how} of its rows",
            "Covariates": ", ".join(f'"{name}"' for name in forecaster.covariates_),
            "Holidays": forecaster.holidays,
        }
        return {name: text for name, text in facts.items() if text}

    def series(self) -> dict[str, Any]:
        owners = _series_of(self.history, self.ids)
        cards = []
        for number in self.largest:
            rows = self.forecast.iloc[number * self.horizon : (number + 1) * self.horizon]
            past = self.history[self.target][owners == number]
            cards.append(self._card(self._name(rows), past, rows))
        start, end = _ends(self.forecast.index)
        return {
            "cards": cards,
            "n_series": self.n_series,
            "span": start if start == end else f"{start} to {end}",
            "levels": self.levels,
            "point": self.forecaster.point_,
        }

    def totals(self, by: Sequence[Any] | None, over: int | str | None) -> dict[str, Any]:
        sections: dict[str, Any] = dict.fromkeys(("totals", "grand_total", "all_series"))
        is_asked = by is not None or over is not None
        if not is_asked and self.forecaster.aggregate not in (None, "sum", "count"):
            return sections
        try:
            table = self._total(by, over)
        except ValueError:  # as for a level too far out
            if is_asked:
                raise
            return sections
        # A lone series may be a price or a temperature, so its total does not lead the page.
        leads = is_asked or self.forecaster.aggregate is not None or self.n_series > 1
        if is_asked or len(table) > 1 or not leads:
            times = "From" if over is not None or not _before(table, "forecast") else None
            sections["totals"] = self._listing(_largest_first(table), times)
        # Several targets have no common unit, and series that end apart no common future.
        if not leads or "target" in self.ids or self.forecast.index.nunique() > self.horizon:
            return sections
        whole, past = self._total([], None), self._past_totals()
        before, when = self._to_compare_with(past)
        change = whole["forecast"].iloc[0] / before - 1 if before > 0 else None
        sections["grand_total"] = self._listing(whole, None).rows[0], change, when
        if self.n_series > 1:
            name = f"The total of {self.n_series:,} series"
            sections["all_series"] = self._card(name, past, self._total([], 1))
        return sections

    def drivers(self) -> dict[str, Any]:
        if not (self.forecaster.covariates_ or self.forecaster.holidays):
            return {"effects": []}
        ids = {"ids": self.forecaster.ids_[self.largest]} if self.ids else {}
        table = _by_time(self.forecaster.explain(**ids), "baseline")
        parts = table.drop(columns=[*self.ids, "baseline", "forecast"])
        means = parts.mean()[parts.abs().max().sort_values(ascending=False).index[:_MOST_DRIVERS]]
        spelled, widths = _signed(means), 50 * means / (means.abs().max() or 1)
        is_felt = parts.abs().max() > 1e-3 * table["forecast"].abs().mean()
        effects = []
        for name, width in widths.items():
            peak = table.iloc[[parts[name].abs().argmax()]]
            place = _name_among(peak.index, table.index)[0] + f", {self._name(peak)}" * bool(
                self.ids
            )
            largest = (
                f"{_signed(peak[name]).iloc[0]} ({place})" if is_felt[name] else "next to none"
            )
            effects.append(
                Effect(str(name), spelled[name], 50 + min(width, 0), abs(width), largest)
            )
        return {
            "effects": effects,
            "baseline": _spelling(table["baseline"])(table["baseline"].mean()),
        }

    def _past_totals(self) -> pd.Series:
        """The sum of all series, unknown where those that are missing would matter."""
        values = self.history[self.target]
        sizes = values.abs().groupby(_series_of(self.history, self.ids)).transform("mean")
        missing = (sizes * values.isna()).groupby(level=0).sum()
        return values.groupby(level=0).sum().where(missing <= 0.01 * sizes.groupby(level=0).sum())

    def _to_compare_with(self, past: pd.Series) -> tuple[float, str]:
        """The total of the same steps a year earlier, which share the season, or of the last."""
        known, ahead = (drawable(each.index.unique()) for each in (past, self.forecast))
        is_dated = isinstance(ahead, pd.DatetimeIndex)
        for year in (pd.Timedelta(weeks=52), pd.DateOffset(years=1)) if is_dated else ():
            places = known.get_indexer_for(ahead - year)
            if len(places) == self.horizon and places.min() >= 0 and not past.iloc[places].hasnans:
                return past.iloc[places].sum(), "a year earlier"
        return past.tail(self.horizon).sum(min_count=self.horizon), f"the last {self.duration}"

    def _total(self, by: Sequence[Any] | None, over: int | str | None) -> pd.DataFrame:
        return _by_time(
            self.forecaster.predict_total(by=by, over=over, level=self.level), "forecast"
        )

    def _name(self, rows: pd.DataFrame) -> str:
        name = " \N{MIDDLE DOT} ".join(map(str, rows[self.ids].iloc[0]))
        return name[:_LONGEST_NAME] + "\N{HORIZONTAL ELLIPSIS}" * (len(name) > _LONGEST_NAME)

    def _card(self, name: str, past: pd.Series, rows: pd.DataFrame) -> Card:
        rows = rows.drop(columns=_before(rows, "forecast"))
        return Card(name, lay_out(past, rows, self.levels), self._listing(rows, "Time"))

    def _listing(self, table: pd.DataFrame, time_label: str | None) -> Listing:
        ids, top = _before(table, "forecast"), table.head(_MOST_ROWS)
        text = top.drop(columns=ids).map(_spelling(top["forecast"]))
        labels = [top[name].astype(str).tolist() for name in ids]
        labels += [name_times(top.index)] if time_label else []
        rows = [
            (
                [each[row] for each in labels],
                cells["forecast"],
                [f"{cells[f'lo_{level}']} to {cells[f'hi_{level}']}" for level in self.levels],
            )
            for row, cells in enumerate(text.to_dict("records"))
        ]
        return Listing([*map(str, ids), *filter(None, [time_label])], rows, len(table) - len(top))


def _by_time(table: Any, first_value: Any) -> pd.DataFrame:
    frame = table if isinstance(table, pd.DataFrame) else nw.from_native(table).to_pandas()
    keys = _before(frame, first_value)
    return frame.set_index(keys[-1]) if keys else frame


def _before(table: pd.DataFrame, name: Any) -> list[Any]:
    return list(table.columns[: table.columns.get_loc(name)])


def _series_of(table: pd.DataFrame, ids: list[Any]) -> Any:
    """Number the series in the table's own order, which all of a forecaster's tables share."""
    if not ids:
        return np.zeros(len(table), int)
    return table.groupby(ids, sort=False, observed=True, dropna=False).ngroup().to_numpy()


def _largest_first(table: pd.DataFrame) -> pd.DataFrame:
    groups = _series_of(table, _before(table, "forecast"))
    sizes = np.bincount(groups, table["forecast"].abs())
    return table.iloc[np.argsort(-sizes[groups], kind="stable")]


def _name_among(times: pd.Index, others: pd.Index) -> list[str]:
    """Spell times as finely as the others need."""
    return name_times(times.append(others.unique()[:50]))[: len(times)]


def _ends(times: pd.Index) -> list[str]:
    return _name_among(times[[times.argmin(), times.argmax()]], times)


def _spelling(numbers: pd.Series) -> Callable[[float], str]:
    """Spell numbers with the decimals that three digits of a typical one need."""
    size = numbers.abs()[numbers != 0].median()
    if not 1e-6 < size < 1e15:
        return "{:z.3g}".format
    return f"{{:z,.{max(2 - math.floor(math.log10(size)), 0)}f}}".format


def _signed(numbers: pd.Series) -> pd.Series:
    text = numbers.map(_spelling(numbers.abs().nlargest(1)))
    return ("+" + text).str.replace("+-", "\N{MINUS SIGN}")
