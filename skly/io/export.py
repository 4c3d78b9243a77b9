"""From a file to the forecaster's long tables, and from its results back to the file's names."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, Self
from zoneinfo import ZoneInfo

import pandas as pd

from skly.data.notices import notify, quoted
from skly.io.future import find_future
from skly.io.placeholders import without_placeholders
from skly.io.reader.column import Column, brief, is_missing
from skly.io.reader.numbers import holds_numbers, read_numbers
from skly.io.reader.options import ReadOptions
from skly.io.reader.roles import listed
from skly.io.reader.table import Table, read_table

Source = str | os.PathLike[str] | IO[bytes] | IO[str]
Names = str | Sequence[str] | None

_JOIN = " \N{DIVISION SLASH} "  # a sign that nobody types, between parts that make one name
_ROW = "\N{NUMERO SIGN} in the file"
_MORE_THAN_A_NUMBER = r"[^\W\deE]|[%<*:\[]|[eE]$"
_DEFAULT_COLUMNS = {"id_col": "unique_id", "time_col": "ds", "target_col": "y"}


def read_file(source: Source, **options: Any) -> pd.DataFrame:
    """Read a CSV, Excel or Parquet file, as it was exported, into a long table.

    The times, ids and values are found as the command finds them, and the options overrule that.

    Parameters
    ----------
    source : str, path or open file
        The content tells the format, not the name.
    time_col : str or list of str, default=None
        The column of times, or its parts, such as a date and a time of day.
    target_col : str or list of str, default=None
        The columns of values, with ``*`` for any text. ``[]`` reads none, for rows to be counted.
    id_col : str or list of str, default=None
        The columns that name the series. ``[]`` reads none, for rows to be summed into one.
    covariates : str or list of str, default=None
        Columns to keep, besides those that have values in last rows without a target.
    missing : float, list of float or "none", default=None
        Numbers that stand for a missing value. By default, nines such as -999, if they lie far
        from all other values.
    sheet : str, default=None
    encoding : str, default=None
        Of text that is not in UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, default=None
    day_first : bool, default=None
        How to read 01/02/2024.
    zone : str or ZoneInfo, default=None
        The times' zone, such as "Europe/Berlin".

    Returns
    -------
    DataFrame
        ``unique_id`` if there are ids or several targets, ``ds``, ``y`` and the covariates, so that
        it serves as its own `X`. `skly.io.Export` keeps the file's names, and each id's column.

    Raises
    ------
    ValueError
        If a cell cannot be read, or in more than one way. The message gives its row.

    Examples
    --------
    >>> import io
    >>> read_file(io.StringIO("Umsatz 2024\\n\\nMonat;Umsatz\\nJan 24;1.200,5\\nFeb 24;980"))
            ds       y
    0  2024-01  1200.5
    1  2024-02   980.0
    """
    export = Export.read(source, **options)
    export.columns = _DEFAULT_COLUMNS
    return export.to_frame()


class Export:
    """A file's series, under the file's own names. `read` makes one.

    Attributes
    ----------
    columns : dict
        ``id_col``, ``time_col`` and ``target_col``, for a `skly.Forecaster`. Several targets are
        several series, told apart by the id column ``target``.

    Examples
    --------
    >>> import io
    >>> from skly import Forecaster
    >>> export = Export.read(io.StringIO("Year;Sold\\n2021;7\\n2022;7\\n2023;7\\n2024;7"))
    >>> forecaster = Forecaster(**export.columns).fit(*export.split())
    >>> export.with_own_names(forecaster.predict(level=None))
       Year  forecast
    0  2025       7.0
    """

    def __init__(
        self, table: Table, columns: dict[str, Any] | None, missing: list[float] | None
    ) -> None:
        targets = {
            name: without_placeholders(each, missing) for name, each in table.targets.items()
        }
        self._table = replace(table, targets=table.targets.assign(**targets))
        self._missing = missing
        self._id_names = ids = [*table.ids, *["target"] * (table.targets.shape[1] > 1)]
        self.columns = columns or {
            "id_col": ids if len(ids) > 1 else next(iter(ids), "unique_id"),
            "time_col": table.times.name,
            "target_col": _JOIN.join(table.targets) or "count",
        }

    @classmethod
    def read(
        cls,
        source: Source,
        *,
        time_col: Names = None,
        target_col: Names = None,
        id_col: Names = None,
        covariates: Names = None,
        missing: float | str | Sequence[float | str] | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        zone: str | ZoneInfo | None = None,
        exact: bool = False,
        like: Any = None,
    ) -> Self:
        """Read a file, with the options of `skly.read_file` and two more.

        Parameters
        ----------
        exact : bool, default=False
            Keep even the 17th digit, which the quick parser of long files may round.
        like : Forecaster, default=None
            A fitted one that is to get these rows. It says which columns to take, since a few new
            rows may not show that, and rows without times follow its own.
        """
        if decimal not in (None, ".", ","):
            raise ValueError(f'{decimal!r} is no decimal mark. Pass decimal="." or decimal=","')
        data = Path(source).read_bytes() if isinstance(source, str | os.PathLike) else source.read()
        if isinstance(data, str):
            data, encoding = data.encode(), None
        options = ReadOptions(
            time=_as_tuple(time_col),
            target=_as_tuple(target_col),
            id=_as_tuple(id_col),
            covariates=_as_tuple(covariates),
            sheet=sheet,
            encoding=encoding,
            decimal=decimal,
            day_first=day_first,
            zone=_as_zone(zone),
            exact=exact,
        )
        table = read_table(data, options) if like is None else _read_like(data, options, like)
        columns = like and {name: getattr(like, name) for name in _DEFAULT_COLUMNS}
        return cls(table, columns, _as_numbers(missing))

    @property
    def covariates(self) -> list[str]:
        """The columns that the option `covariates` named, as the file spells them."""
        return [column.name for column in self._table.covariates]

    def spelling_of(self, name: str) -> str:
        """The file's spelling of a column of labels, in any letter case; else the name."""
        labels = (column.name for column in self._table.others if not holds_numbers(column))
        names = [*self._table.ids, *labels]
        alike = [own for own in names if own.casefold() == name.casefold()]
        return alike[0] if alike and name not in alike else name

    def to_frame(self) -> pd.DataFrame:
        """All rows, past and future, as one long table with the covariates."""
        covariates = self._read([*self._table.covariates, *find_future(self._table, 1)[1]])
        return self._long(self._table.targets, covariates)

    def split(
        self, horizon: int = 1, covariates: Sequence[str] | None = None, also: Iterable[str] = ()
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Give `y` and `X` for a forecaster. Last rows with covariates alone are the future.

        Parameters
        ----------
        horizon : int, default=1
            Under a longer one, a single such row is a value that is not in yet.
        covariates : sequence of str, default=None
            Those of a fitted forecaster, which can use no others.
        also : iterable of str, default=()
            More columns for `X`, if the file has them.
        """
        table, names = self._table, None if covariates is None else tuple(covariates)
        is_future, known = find_future(table, horizon, names)
        extra = [column for column in table.others if column.name in also]
        values = self._read([*table.covariates, *known, *extra])
        y = self._long(table.targets[~is_future] if is_future.any() else table.targets)
        if values.empty:
            return y, None
        X = self._long(table.targets, values)
        return y, X.drop(columns=self.columns["target_col"], errors="ignore")

    def with_own_names(self, result: pd.DataFrame) -> pd.DataFrame:
        """Give a forecaster's table the file's columns of ids and times, in front."""
        id_col, time = self.columns["id_col"], self._table.times.name
        if self.columns["time_col"] in result and result.index.name is None:
            result = result.rename(columns={self.columns["time_col"]: time})
        else:
            result = result.rename_axis(time).reset_index(allow_duplicates=True)
        if isinstance(id_col, str) and id_col in result and self._id_names not in ([], [id_col]):
            ids, names = result[id_col].astype(str), self._id_names
            ids = (
                ids.str.split(_JOIN, n=len(names) - 1, expand=True) if names[1:] else ids.to_frame()
            )
            result = pd.concat([ids.set_axis(names, axis=1), result.drop(columns=id_col)], axis=1)
        if result.columns.has_duplicates:
            name = result.columns[result.columns.duplicated()][0]
            raise ValueError(f"The result has a column {quoted(name)} of its own. Rename yours.")
        return result

    def describe(self, forecaster: Any) -> dict[str, str]:
        """Say what a fitted forecaster took as what."""
        used = (*forecaster.covariates_, forecaster.holidays)
        table, missing = self._table, int(self._table.targets.isna().to_numpy().sum())
        time = quoted(table.times.name)
        if not table.has_times:
            is_reversed = table.times.iloc[0] > table.times.min()
            time = "the order of the rows" + ", newest first" * bool(is_reversed)
        blanks = f" ({missing:,} of {table.targets.size:,} cells blank)" * bool(missing)
        lines = {
            "Time": time,
            "Target": (listed(table.targets) or "the number of rows") + blanks,
            "Id": listed(table.ids) or "none",
            "Calendar": str(forecaster.calendar_),
            "Covariates": listed(forecaster.covariates_),
            "Not used": listed(each.name for each in table.others if each.name not in used),
        }
        return {name: text for name, text in lines.items() if text}

    def fill_gaps(self, forecaster: Any) -> pd.DataFrame:
        """The file's table with the gaps in its targets filled, and its other columns as they were.

        Its ``attrs`` count the values ``left`` blank at closed times and, unless rows were
        aggregated, those ``filled``.

        Parameters
        ----------
        forecaster : Forecaster
            With this export's `columns`. It need not be fitted.
        """
        table, (_, time, target) = self._table, self.columns.values()
        y = self._long(table.targets, table.times.index.to_frame(name=_ROW))
        filled = forecaster.fill_gaps(y)
        is_kept = _ROW in filled  # rows that were aggregated have no other columns
        values = filled[target]
        counts = {"filled": values.count() - y[target].count()} if is_kept else {}
        counts["left"] = values.isna().sum()
        if table.targets.shape[1] > 1:
            keys = [*table.ids, time, *[_ROW] * is_kept]
            filled = filled.pivot(index=keys, columns="target", values=target).reset_index()
        if is_kept and table.others:
            others = {column.name: self._as_it_was(column) for column in table.others}
            filled = filled.join(pd.DataFrame(others), on=_ROW)
        names = [name for name in dict.fromkeys([*table.names, target]) if name in filled]
        is_joined = table.has_times and time not in names
        filled = filled[[time] * is_joined + names].apply(_whole_if_possible)
        filled.attrs = {name: int(count) for name, count in counts.items()}
        return filled

    def _long(self, targets: pd.DataFrame, others: pd.DataFrame | None = None) -> pd.DataFrame:
        """Stack the targets, each with the ids, the times and the other columns of its rows."""
        id_col, time_col, target_col = self.columns.values()
        parts = []
        for target in list(targets) or [None]:
            ids = self._table.ids.assign(target=target) if targets.shape[1] > 1 else self._table.ids
            first, *rest = [column for _, column in ids.items()] or [None]
            if isinstance(id_col, str) and first is not None:
                ids = (first.str.cat(rest, _JOIN) if rest else first).to_frame(id_col)
            part = ids.assign(**{time_col: self._table.times})
            part = part if target is None else part.assign(**{target_col: targets[target]})
            part = part if len(part) == len(targets) else part.loc[targets.index]
            parts.append(part if others is None else part.join(others.rename(columns=self._free)))
        return pd.concat(parts, ignore_index=True)

    def _free(self, name: str) -> str:
        return f"{name} (in the file)" if name in self.columns.values() else name

    def _read(self, columns: list[Column]) -> pd.DataFrame:
        """Covariates as numbers or categories."""
        values = {}
        for column in columns:
            column.check_calculated()
            if _is_measurement(column):
                numbers = self._numbers(column).rename(column.name)
                values[column.name] = without_placeholders(numbers, self._missing)
            else:
                text = column.cells.astype(str).str.strip()
                values[column.name] = text.replace("", "(blank)").astype("category")
        return pd.DataFrame(values, self._table.times.index)

    def _as_it_was(self, column: Column) -> pd.Series:
        """Write numbers as numbers, unless that would lose a unit, a flag or a cell."""
        column.check_calculated()
        text = brief(column.coded[1][~is_missing(column.coded[1])])
        if _is_measurement(column) and not text.str.contains(_MORE_THAN_A_NUMBER).any():
            with suppress(ValueError):
                return self._numbers(column)
        return column.cells

    def _numbers(self, column: Column) -> pd.Series:
        return read_numbers(column, self._table.decimal, self._table.separator)


def _read_like(data: bytes, options: ReadOptions, like: Any) -> Table:
    id_names = _JOIN.join(_as_tuple(like.id_col) or ()).removesuffix(f"{_JOIN}target")
    usual = ReadOptions(
        time=tuple(str(like.time_col).split(" + ")),
        target=tuple(str(like.target_col).split(_JOIN)),
        id=tuple(id_names.split(_JOIN)),
    )
    if like.aggregate and options.id is None:
        is_lone = id_names == _DEFAULT_COLUMNS["id_col"] and len(like.ids_) == 1
        options = options._replace(id=() if is_lone else usual.id)
    if like.aggregate == "count" and options.target is None and like.target_col in ("y", "count"):
        options = options._replace(target=())
    table = read_table(data, options, usual)
    if options.target is None and usual.target not in (("y",), tuple(table.targets)):
        raise ValueError(
            f"The saved model forecasts {quoted(like.target_col)}, but the file has no such "
            "column. If it has another name now, give that with target_col=..."
        )
    if table.has_times:
        return table
    if not table.ids.columns.empty:
        raise ValueError("New rows of several series need times. Name them with time_col=...")
    ahead = like.predict(level=None, horizon=1)
    first = ahead.get(like.time_col, ahead.index).max()
    if not pd.api.types.is_integer(first):
        raise ValueError("The saved model has dates, but the file has none. Pass time_col=...")
    what = "row has no time|rows have no times"
    notify(len(table.times), what, [f"from step {first}"], "They follow the saved ones.")
    return replace(table, times=table.times + first - 1)


def _as_tuple(names: Any) -> tuple[str, ...] | None:
    if names is None:
        return None
    return tuple(map(str, names)) if pd.api.types.is_list_like(names) else (str(names),)


def _as_numbers(missing: Any) -> list[float] | None:
    texts = _as_tuple(missing)
    try:
        return None if texts is None else [float(each) for each in texts if each != "none"]
    except ValueError as error:
        raise ValueError(f'missing=... takes numbers, such as -999, or "none": {error}.') from error


def _as_zone(zone: str | ZoneInfo | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(zone) if isinstance(zone, str) else zone
    except (KeyError, ValueError, OSError) as error:
        raise ValueError(f'"{zone}" is no time zone. Write it as zone="Europe/Berlin".') from error


def _is_measurement(column: Column) -> bool:
    """Whether a column holds numbers, and not codes such as 007."""
    return holds_numbers(column) and not column.sample.str.match(r"0\d|\d{16}$").any()


def _whole_if_possible(column: pd.Series) -> pd.Series:
    is_whole = column.dtype.kind == "f" and (column.dropna() % 1 == 0).all()
    return column.astype("Int64") if is_whole and not (column.abs() > 2**53).any() else column
