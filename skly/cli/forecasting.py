"""``skly forecast``."""

from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pandas as pd

from skly import forecaster
from skly._atomic import atomic_write
from skly.cli.console import progress, say
from skly.cli.dataset import Dataset
from skly.cli.future import find_future
from skly.cli.writing import write_result
from skly.data.axis import to_ticks
from skly.data.notices import notify, quoted
from skly.forecaster import Forecaster


def run_forecast(
    file: IO[bytes],
    horizon: int | None,
    level: tuple[float, ...],
    regressor: str | None,
    output: Path | None,
    plot: Path | None,
    save: Path | None,
    load: Path | None,
    **options: Any,
) -> None:
    if plot:
        import skly.plotting  # noqa: F401 (a missing extra should show before the training)
    with progress() as begin:
        begin("Reading")
        saved = forecaster.load(load) if load else None
        data = Dataset.read(file, options, saved)
        if saved and not data.table.has_times:
            data = _numbered_after(saved, data)
        model = saved or data.forecaster(horizon or 1, regressor)
        horizon = horizon or model.horizon
        future = find_future(data.table, horizon, saved.covariates_ if saved else None)
        history = data.history(model, future.is_past)
        begin("Updating" if saved else "Training")
        learn = model.update if saved else model.fit
        learn(history, data.covariates(model, future.covariates))
        begin("Forecasting")
        forecast = model.predict(level=level, horizon=horizon)
    result = data.with_own_keys(forecast)
    data.describe(model.calendar_, model.covariates_)
    _notify_of_blank_ends(model, history, forecast)
    if save:
        model.save(save)
    if plot:
        _draw(model, forecast, history, plot)
    write_result(result, output)


def _numbered_after(saved: Forecaster, data: Dataset) -> Dataset:
    """Rows without times can only follow the saved ones."""
    if not data.table.ids.columns.empty:
        raise ValueError("New rows of several series need a column of times. Name it with --time.")
    ahead = saved.predict(level=None, horizon=1)
    first = ahead.get(saved.time_col, ahead.index).max()
    if not pd.api.types.is_integer(first):
        raise ValueError("The saved model has dates, but the file has none. Name them with --time.")
    say(f"The file has no times, so its rows follow the saved ones, from step {first}.")
    return replace(data, table=replace(data.table, times=data.table.times + first - 1))


def _notify_of_blank_ends(model: Forecaster, history: pd.DataFrame, forecast: pd.DataFrame) -> None:
    """A blank last value moves the start of the forecast, which may surprise."""
    if history[model.target_col].notna().all():
        return
    ticks = pd.Series(to_ticks(history[model.time_col], "the file")[1])
    ids = history.get(model.id_col, pd.Series(model.target_col, history.index))
    last = ticks.groupby(ids).idxmax()
    blank = last.index[history[model.target_col][last].isna()]
    if model.id_col in history:
        starts = forecast.iloc[:, 1].groupby(forecast.iloc[:, 0]).first()[blank[:3]]
    else:
        starts = pd.Series(forecast.index[:1], [model.target_col])
    notify(
        len(blank),
        "series ends in a missing value|series end in missing values",
        (f"{quoted(name)} is forecast from {start}" for name, start in starts.astype(str).items()),
        "To forecast the blank rows themselves, delete them.",
    )


def _draw(model: Forecaster, forecast: pd.DataFrame, history: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    from skly.plotting import plot_forecast

    plt.switch_backend("agg")
    plot_forecast(forecast, history, target_col=model.target_col)
    with atomic_write(path) as temporary:
        plt.savefig(temporary, dpi=120)
    plt.close()
    say(f"Drew the forecast in {path}.")
