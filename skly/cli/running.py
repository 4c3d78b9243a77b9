"""What each command does: a few calls of the public API."""

import copy
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd

import skly
from skly.cli.console import say
from skly.cli.printing import put_out
from skly.io import Export, atomic_write, stage
from skly.models import Naive

_READING = (
    "time_col", "target_col", "id_col", "missing", "sheet", "encoding", "decimal", "day_first",
    "zone",
)  # fmt: skip


def run_forecast(
    file: IO[bytes],
    horizon: int | None,
    level: tuple[float, ...],
    regressor: str | None,
    total_by: tuple[str, ...],
    total_over: str | None,
    output: Path | None,
    report: Path | None,
    plot: Path | None,
    save: Path | None,
    load: Path | None,
    notices: Callable[[], list[str]],
    **options: Any,
) -> None:
    if plot:
        skly.plotting  # noqa: B018 (a missing extra should show before the training)
    with stage("skly forecast", at_once=True):
        saved = skly.load(load) if load else None
        export, parameters = _read(file, options, like=saved)
        if regressor:
            parameters["regressor"] = getattr(skly, regressor)(random_state=options["random_state"])
        model = saved or skly.Forecaster(horizon or 1, **parameters)
        horizon = horizon or model.horizon
        totals = _totals(total_by, total_over, model.id_col) if total_by or total_over else {}
        y, X = export.split(horizon, saved and saved.covariates_, [model.holidays or ""])
        model.update(y, X) if saved else model.fit(y, X)
        ahead = copy.copy(model).set_params(horizon=horizon)  # a saved model keeps its own
        forecast = ahead.predict(level=level)
        _notify_of_blank_ends(model, y, forecast)
        forecast = ahead.predict_total(**totals, level=level) if totals else forecast
        result = export.with_own_names(forecast)
        facts = export.describe(model)
        if save:
            model.save(save)
        if report:
            data = () if saved else (y, X)
            extras = {f"total_{name}": value for name, value in totals.items()}
            skly.write_report(
                report, ahead, *data, level=level, **extras, facts=facts, notices=notices()
            )
    _describe(facts | {"Forecast": "totals, as means" if totals else f"the {model.point_}"})
    if report:
        say(f"Wrote the report to {report}.")
    if plot:
        _draw(model, forecast, plot)
    put_out(result, output)


def run_compare(file: IO[bytes], horizon: int, output: Path | None, **options: Any) -> None:
    with stage("skly compare", at_once=True):
        export, parameters = _read(file, options)
        y, X = export.split(horizon, also=[parameters.get("holidays", "")])
        scores = skly.compare(y, horizon, X, **parameters)
    _describe_without_training(export, parameters, y, X)
    origins, season, verdict = map(scores.attrs.get, ("origins", "season", "verdict"))
    say(f"Backtest: {origins} origins, {horizon:,} steps apart, with a season of {season:,}")
    put_out(scores, output)
    if scores["E1"][1:-2].nunique() == 1:
        say("The four networks tie: none improved on the linear model that they all start from.")
    say(verdict)


def run_fill(file: IO[bytes], output: Path | None, **options: Any) -> None:
    with stage("skly fill", at_once=True):
        export, parameters = _read(file, options, exact=True)
        filled = export.fill_gaps(skly.Forecaster(**parameters))
    _describe_without_training(export, parameters, export.split(covariates=())[0], None)
    if "filled" in filled.attrs:
        say(f"Values filled: {filled.attrs['filled']:,}.")
    if filled.attrs["left"]:
        say(f"Left blank, at closed times: {filled.attrs['left']:,}.")
    put_out(filled, output)


def _read(file: IO[bytes], options: dict[str, Any], **more: Any) -> tuple[Export, dict[str, Any]]:
    """Read the file, and give the forecaster's parameters. Options have Python's names."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    reading = {name: given.pop(name) for name in _READING if name in given}
    if "aggregate" in given:
        reading.setdefault("id_col", [])
        if given["aggregate"] == "count":
            reading.setdefault("target_col", [])
    with stage("Reading"):
        export = Export.read(file, covariates=given.get("past_covariates"), **reading, **more)
    if export.covariates:
        given["past_covariates"] = export.covariates
    if "holidays" in given:
        given["holidays"] = export.spelling_of(given["holidays"])
    return export, {**given, **export.columns, "n_jobs": -1}


def _totals(by: tuple[str, ...], over: str | None, id_col: Any) -> dict[str, Any]:
    """The arguments of `predict_total`. Column names may be in any letter case."""
    ids = [id_col] if isinstance(id_col, str) else list(id_col)
    names = {name.casefold(): name for name in ids}
    for name in by:
        if name.casefold() not in (*names, "none", ""):
            raise ValueError(f'total_by="{name}" is no id column. Name it with id_col=... too.')
    kept = [names[name] for name in map(str.casefold, by) if name in names]
    kept += ["target"] * (ids[-1] == "target")  # several targets have no common unit
    period = int(over) if over and over.isdecimal() else over
    return {"by": kept if by else None, "over": None if period == "horizon" else period}


def _describe(lines: Mapping[str, str]) -> None:
    for name, text in lines.items():
        say(f"{name}: {text}")


def _describe_without_training(
    export: Export, parameters: dict[str, Any], y: pd.DataFrame, X: pd.DataFrame | None
) -> None:
    with warnings.catch_warnings(action="ignore", category=skly.DataNotice):
        naive = skly.Forecaster(model=Naive(), **parameters).fit(y, X)
    _describe(export.describe(naive))


def _notify_of_blank_ends(model: skly.Forecaster, y: pd.DataFrame, forecast: pd.DataFrame) -> None:
    """A blank last value moves the start of the forecast, which may surprise."""
    if model.freq or model.target_col not in y or y[model.target_col].notna().all():
        return
    *ids, time, _ = y.columns
    y = y.sort_values(time)
    if ids:
        lasts = y.drop_duplicates(ids, keep="last")
        blank = lasts.loc[lasts[model.target_col].isna(), ids]
        starts = forecast[[*ids, time]].merge(blank).drop_duplicates(ids)
    else:
        starts = forecast.index.to_frame().head(y[model.target_col].tail(1).isna().sum())
    if len(starts):
        *names, start = starts.astype(str).iloc[0]
        what = "end in missing values" if len(starts) > 1 else "ends in a missing value"
        example = f'"{", ".join(names) or model.target_col}" is forecast from {start}'
        advice = "To forecast the blank rows themselves, delete them."
        message = f"{len(starts):,} series {what} ({example}). {advice}"
        warnings.warn(message, skly.DataNotice, stacklevel=1)


def _draw(model: skly.Forecaster, forecast: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")
    skly.plotting.plot_forecast(forecast, model.history(), target_col=model.target_col)
    with atomic_write(path) as file:
        plt.savefig(file, format=path.suffix[1:].lower(), dpi=120)
    plt.close()
    say(f"Drew the forecast in {path}.")
