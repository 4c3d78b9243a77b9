"""From a file and the command's options to the forecaster and its long table, and back."""

from dataclasses import dataclass
from typing import IO, Any, Self

import pandas as pd

import skly
from skly.cli.console import say
from skly.data.history import History
from skly.data.notices import quoted, some
from skly.data.options import DataOptions
from skly.data.steps.timeline import Timeline
from skly.data.tables import reading
from skly.data.tables.style import Columns
from skly.forecaster import Forecaster
from skly.io.reader.options import ReadOptions
from skly.io.reader.table import Table, read_table

# The forecaster takes one id, so the parts of ours are joined by a sign that nobody types.
JOIN = " \N{DIVISION SLASH} "


@dataclass(frozen=True)
class Dataset:
    """A file's series, and what the options say of how to model them."""

    table: Table
    parameters: dict[str, Any]

    @classmethod
    def read(
        cls, file: IO[bytes], options: dict[str, Any], saved: Forecaster | None = None
    ) -> Self:
        """A saved model says which columns it had, since a few new rows may not show that."""
        given = ReadOptions(**{k: v for k, v in options.items() if hasattr(ReadOptions, k)})
        usual = ReadOptions()
        if saved:
            usual = ReadOptions(
                time=tuple(str(saved.time_col).split(" + ")),
                target=tuple(str(saved.target_col).split(JOIN)),
                id=tuple(str(saved.id_col).removesuffix(f"{JOIN}target").split(JOIN)),
            )
        table = read_table(file.read(), given, usual)
        if saved and not given.target and usual.target not in (("y",), tuple(table.targets)):
            raise ValueError(
                f"The saved model forecasts {quoted(saved.target_col)}, but the file has no such "
                "column. If it has another name now, give that with --target."
            )
        parameters = {
            "season": options["season"] or "auto",
            "absent": options["absent"],
            "random_state": options["seed"],
        }
        return cls(table, parameters)

    @property
    def id_names(self) -> list[str]:
        """Several targets are several series, so the target's name is a part of the id."""
        return [*self.table.ids, *["target"] * (self.table.targets.shape[1] > 1)]

    def forecaster(self, horizon: int = 1, regressor: str | None = None) -> Forecaster:
        seed = self.parameters["random_state"]
        return Forecaster(
            horizon,
            regressor=regressor and getattr(skly, regressor)(random_state=seed),
            id_col=JOIN.join(self.id_names) or "unique_id",
            time_col=self.table.times.name,
            target_col=JOIN.join(self.table.targets),
            n_jobs=-1,
            **self.parameters,
        )

    def history(self, model: Forecaster, rows: Any = slice(None)) -> pd.DataFrame:
        """The targets of some rows, under the model's names for its columns."""
        targets = self.table.targets.loc[rows]
        values = [column.to_frame(model.target_col) for _, column in targets.items()]
        return self._keyed(model, values)

    def covariates(self, model: Forecaster, columns: pd.DataFrame) -> pd.DataFrame | None:
        return (
            None
            if columns.empty
            else self._keyed(model, [columns] * len(self.table.targets.columns))
        )

    def _keyed(self, model: Forecaster, per_target: list[pd.DataFrame]) -> pd.DataFrame:
        parts = []
        for target, values in zip(self.table.targets, per_target, strict=True):
            keys = {model.time_col: self.table.times}
            ids = [column for _, column in self.table.ids.items()]
            if len(per_target) > 1:
                ids.append(pd.Series(target, self.table.times.index))
            if ids:
                keys[model.id_col] = ids[0].str.cat(ids[1:], JOIN) if ids[1:] else ids[0]
            parts.append(pd.DataFrame(keys).join(values, how="right"))
        return pd.concat(parts, ignore_index=True)

    def with_own_keys(self, result: pd.DataFrame) -> pd.DataFrame:
        """Put a panel's ids back in their columns, and the times after them."""
        if "forecast" not in result.columns[:1]:
            ids, times, result = result.iloc[:, 0], result.iloc[:, 1], result.iloc[:, 2:]
            keys = split_ids(ids, self.id_names or [str(ids.name)])
        else:
            keys, times = pd.DataFrame(), result.index.to_series().reset_index(drop=True)
        parts = [keys, times.rename(self.table.times.name), result.reset_index(drop=True)]
        table = pd.concat(parts, axis=1)
        if table.columns.has_duplicates:
            name = table.columns[table.columns.duplicated()][0]
            raise ValueError(f"The result has a column {quoted(name)} of its own. Rename yours.")
        return table

    def describe(self, calendar: object, covariates: Any = ()) -> None:
        """Say what was taken as what."""
        table, missing = self.table, int(self.table.targets.isna().to_numpy().sum())
        time = quoted(table.times.name)
        if not table.has_times:
            is_reversed = table.times.iloc[0] > table.times.min()
            time = "the order of the rows" + ", newest first" * bool(is_reversed)
        blanks = f" ({missing:,} of {table.targets.size:,} cells blank)" * bool(missing)
        say(f"Time: {time}")
        say(f"Target: {_listed(table.targets)}{blanks}")
        say(f"Id: {_listed(table.ids) or 'none'}")
        say(f"Calendar: {calendar}")
        if len(covariates):
            say(f"Covariates: {_listed(covariates)}")
        if unused := [column.name for column in table.others if column.name not in covariates]:
            say(f"Not used: {_listed(unused)}")


def lay_out(model: Forecaster, history: pd.DataFrame) -> Timeline:
    """Put the rows on their calendar, as the forecaster does, with no training."""
    columns = Columns(model.id_col, model.time_col, model.target_col)
    options = DataOptions(columns, model.absent, model.random_state)
    return History.of(reading.parse_table(history, columns), None, options).timeline


def split_ids(ids: pd.Series, names: list[str]) -> pd.DataFrame:
    if len(names) == 1:
        return ids.to_frame(names[0])
    return ids.str.split(JOIN, n=len(names) - 1, expand=True).set_axis(names, axis=1)


def _listed(names: Any) -> str:
    names = list(names)
    return (
        some(map(quoted, names), len(names)) if len(names) > 12 else ", ".join(map(quoted, names))
    )
