"""``skly compare``."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from scipy import stats

from skly import metrics
from skly.cli.baselines import SIMPLE_FORECASTS, simple_forecasts
from skly.cli.console import progress, say
from skly.cli.dataset import Dataset, lay_out
from skly.cli.future import find_future
from skly.cli.writing import write_result

_LEVELS = (80, 95)
_MOST_ORIGINS = 30
_CHANCE = 0.05


def run_compare(
    models: Mapping[str, str | None],
    file: IO[bytes],
    horizon: int,
    output: Path | None,
    **options: Any,
) -> None:
    with progress(len(models) + 1) as begin:
        begin("Reading")
        data = Dataset.read(file, options)
        model = data.forecaster(horizon)
        future = find_future(data.table, horizon)
        history = data.history(model, future.is_past)
        covariates = data.covariates(model, future.covariates)
        timeline = lay_out(model, history)
        n_origins = _count_origins(int(timeline.rows.lengths.max()), horizon)
        folds, seconds = {}, {}
        for name, regressor in models.items():
            begin(f"Backtesting {name}")
            start = time.perf_counter()
            folds[name] = data.forecaster(horizon, regressor).backtest(
                history, covariates, n_origins, refit=False, level=_LEVELS
            )
            seconds[name] = round(time.perf_counter() - start, 2)
    simple, season = simple_forecasts(model, timeline, folds["auto"])
    folds |= {name: simple[[name]].set_axis(["forecast"], axis=1) for name in SIMPLE_FORECASTS}
    is_known = simple["actual"].notna().to_numpy()
    if not is_known.any():
        raise ValueError("The later half of the file has no values to compare forecasts with.")
    simple, folds = simple[is_known], {name: rows[is_known] for name, rows in folds.items()}

    data.describe(timeline.calendar, future.covariates.columns)
    say(f"Backtest: {n_origins} origins, {horizon:,} steps apart, with a season of {season:,}")
    scores = [
        {"model": name, **_scores(rows, simple), "seconds": seconds.get(name)}
        for name, rows in folds.items()
    ]
    table = pd.DataFrame(scores)
    write_result(table[[*table.columns.drop("seconds"), "seconds"]], output)
    if table["E1"][1 : len(models)].nunique() == 1:
        say("The four networks tie: none improved on the linear model that they all start from.")
    say(verdict(_losses(folds, simple)))


def _count_origins(length: int, horizon: int) -> int:
    """Folds do not overlap, and leave at least half of the rows to learn from."""
    if length < 2 * horizon + 2:
        raise ValueError(
            f"The longest series has {length:,} rows, too few to test a horizon of {horizon:,}. "
            "Lower --horizon to under half of that."
        )
    return min(length // 2 // horizon, _MOST_ORIGINS)


def _scores(rows: pd.DataFrame, simple: pd.DataFrame) -> dict[str, float]:
    """Each series counts in its own scale, so that the largest does not decide alone."""
    actual, forecast = simple["actual"].to_numpy(), rows["forecast"].to_numpy()
    scale = simple["scale"].to_numpy()
    scaled = actual / scale, forecast / scale, simple["last value"].to_numpy() / scale
    scores = {
        "Theil": metrics.theil(*scaled),
        "correlation": metrics.correlation(*scaled),
        "E1": metrics.e1(actual, forecast),
        "MASE": float(np.abs(scaled[0] - scaled[1]).mean()),
    }
    for level in _LEVELS if "cutoff" in rows else ():
        is_inside = (rows[f"lo_{level}"] <= actual) & (actual <= rows[f"hi_{level}"])
        scores[f"coverage {level}"] = 100 * is_inside.mean()
    return scores


def _losses(folds: Mapping[str, pd.DataFrame], simple: pd.DataFrame) -> pd.DataFrame:
    """Each forecast's scaled error, with a row per origin."""
    errors = {name: rows["forecast"].to_numpy() - simple["actual"] for name, rows in folds.items()}
    return pd.DataFrame(errors).abs().div(simple["scale"], axis=0).groupby(simple["origin"]).mean()


def verdict(losses: pd.DataFrame) -> str:
    """Test each model against both simple forecasts, allowing for the number of models tried."""
    models = losses.drop(columns=list(SIMPLE_FORECASTS))
    if len(losses) < 3:
        return (
            "There are too few origins to tell whether any model beat the simple forecasts by "
            "more than chance; a shorter --horizon gives more."
        )
    needed = stats.t.isf(_CHANCE / models.shape[1], len(losses) - 1)
    is_better = pd.Series(True, models.columns)
    for name in SIMPLE_FORECASTS:
        gains = models.rsub(losses[name], axis=0)
        is_better &= gains.mean() > needed * gains.sem() + 1e-9  # rounding is no gain
    winners = models.mean()[is_better].sort_values().index
    return (
        f"{', '.join(winners) or 'No model'} beat both simple forecasts by more than chance "
        f"(paired t-tests over {len(losses)} origins, at {_CHANCE:.0%})."
    )
