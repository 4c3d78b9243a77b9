"""Backtests of several models beside the naive forecasts, and whether a gain is more than luck."""

import time
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import clone

from skly import metrics, regressors
from skly._progress import stage
from skly.data.arrays import owners
from skly.data.axis import to_ticks
from skly.data.history import History
from skly.data.notices import DataNotice
from skly.data.steps.timeline import Timeline
from skly.data.tables.style import Columns
from skly.data.tables.view import as_pandas
from skly.forecaster import Forecaster
from skly.models import Naive, SeasonalNaive
from skly.models.settings import check_count

_SIMPLE = {"last value": Naive(), "seasonal naive": SeasonalNaive()}
_AS_IN_THE_TEXTBOOK = {
    "regressor": None,
    "n_lags": "auto",
    "strategy": "auto",
    "point": "median",
    "outliers": False,
    "bounds": (None, None),
}
_NETWORKS = {
    "bp": regressors.BackpropMLPRegressor(),
    "lyapunov": regressors.LyapunovMLPRegressor(),
    "dbn-bp": regressors.DBNBackpropRegressor(),
    "dbn-sga": regressors.DBNSGARegressor(),
}
_LEVELS = (80, 95)
_SIGNIFICANCE = 0.05


def compare(
    y: Any,
    horizon: int,
    X: Any = None,
    models: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    max_origins: int = 30,
    **parameters: Any,
) -> pd.DataFrame:
    """Backtest models beside the last value and the seasonal naive forecast.

    Folds of one horizon lie end to end in the later half of the steps. Each model is trained once,
    before the first fold, and sees every row up to a fold's cutoff.

    Parameters
    ----------
    y, horizon, X
        As in `skly.Forecaster`.
    models : list, or dict by name, default=None
        Each is one of `skly.models` or follows their contract, or is a scikit-learn regressor, a
        `Forecaster`, or None for the default. By default, that one and the four networks.
    max_origins : int, default=30
        The most folds for a series.
    **parameters
        Of `Forecaster`, for every model, such as ``id_col`` or ``freq``. The seed defaults to 0.

    Returns
    -------
    pandas.DataFrame
        A row for each ``model``, with ``Theil``, ``correlation``, ``E1``, ``MASE``,
        ``coverage 80``, ``coverage 95`` and ``seconds``. Its ``attrs`` hold ``origins``,
        ``season``, the ``winners`` that beat both simple forecasts by more than chance, and that
        ``verdict`` in words.

    Examples
    --------
    >>> from skly.models import Naive
    >>> scores = compare(np.arange(40.0), 5, models={"drift": Naive(drift=True)}, season=1)
    >>> scores[["model", "MASE"]].round(2)
                model  MASE
    0           drift   0.0
    1      last value   3.0
    2  seasonal naive   3.0
    """
    forecasters = {
        name: _as_forecaster(model, {"horizon": horizon, **parameters})
        for name, model in _by_name(models).items()
    }
    first = next(iter(forecasters.values()))
    simple = {
        name: clone(first).set_params(model=model, **_AS_IN_THE_TEXTBOOK)
        for name, model in _SIMPLE.items()
    }
    with warnings.catch_warnings(action="ignore", category=DataNotice):  # the backtests give them
        reference = clone(simple["seasonal naive"]).fit(y, X)
    history, season = reference._fitted()[0], min(reference.season_, default=1)
    if not isinstance(history, History):
        raise ValueError(
            "compare takes no Dask table. Call compute() on a part that fits in memory."
        )
    steps = history.timeline
    steps = Timeline.lay(steps.completed(), steps.calendar, steps.alignment)
    n_origins = _count_origins(steps, horizon, check_count("max_origins", max_origins, 10**9))

    with stage("Comparing"):
        folds, seconds = _backtests(forecasters | simple, y, X, n_origins)
    truth = _truth(folds, steps, season, horizon)

    scores = pd.DataFrame(
        {"model": name, **_scores(rows.loc[truth.index], truth), "seconds": seconds[name]}
        for name, rows in folds.items()
    )
    errors = pd.DataFrame(
        {name: rows["forecast"] - truth["actual"] for name, rows in folds.items()}
    )
    losses = errors.abs().div(truth["scale"], axis=0).groupby(truth["origin"]).mean()
    scores.attrs = {"origins": n_origins, "season": season, **judge(losses)}
    return scores


def _backtests(
    forecasters: dict[str, Forecaster], y: Any, X: Any, n_origins: int
) -> tuple[dict[str, pd.DataFrame], dict[str, float]]:
    """Each forecaster's folds, and the seconds that they took."""
    folds, seconds = {}, {}
    for number, (name, forecaster) in enumerate(forecasters.items(), 1):
        start = time.perf_counter()
        with stage(f"{name} ({number} of {len(forecasters)})"), warnings.catch_warnings():
            if name in _SIMPLE:
                warnings.simplefilter("ignore", DataNotice)
            folds[name] = _flat(forecaster.backtest(y, X, n_origins, refit=False, level=_LEVELS))
        seconds[name] = round(time.perf_counter() - start, 2)
    return folds, seconds


def _by_name(models: Iterable[Any] | Mapping[str, Any] | None) -> dict[str, Any]:
    if models is None:
        return {"auto": None, **_NETWORKS}
    if hasattr(models, "fit") or isinstance(models, str):
        raise ValueError("models must be a list of models, or a dict of them by name.")
    if not isinstance(models, Mapping):
        models = list(models)
        names = pd.Series(["auto" if each is None else type(each).__name__ for each in models])
        numbers = (names.groupby(names).cumcount() + 1).astype(str)
        models = dict(
            zip(
                names.mask(names.duplicated(keep=False), names + " " + numbers) if models else (),
                models,
                strict=True,
            )
        )
    if not models or _SIMPLE.keys() & models.keys():
        raise ValueError(
            f"Give at least one model, under another name than {' or '.join(_SIMPLE)}."
        )
    return dict(models)


def _as_forecaster(model: Any, parameters: dict[str, Any]) -> Forecaster:
    if isinstance(model, Forecaster):
        forecaster = clone(model)
    elif model is None or hasattr(model, "predict_quantiles"):
        forecaster = Forecaster(model=model)
    else:
        forecaster = Forecaster(regressor=model)
    seed = {"random_state": 0} if forecaster.random_state is None else {}
    return forecaster.set_params(**seed | parameters)  # type: ignore[no-any-return]


def _flat(table: Any) -> pd.DataFrame:
    """A forecaster's table in pandas, with its ids and times as the first columns."""
    frame = as_pandas(table, Columns(None, None, None), "The result").frame
    return frame.reset_index() if frame.columns[0] == "cutoff" else frame


def _count_origins(steps: Timeline, horizon: int, most: int) -> int:
    """Folds do not overlap, and leave at least half of the steps to learn from."""
    length = int(steps.rows.lengths.max())
    if length < 2 * horizon + 2:
        raise ValueError(
            f"The longest series has {length:,} steps, too few to test a horizon of {horizon:,}. "
            "Lower horizon=... to under half of that."
        )
    return min(length // 2 // horizon, most)


def _truth(
    folds: dict[str, pd.DataFrame], steps: Timeline, season: int, horizon: int
) -> pd.DataFrame:
    """The rows with a known "actual", with their "last" value, MASE "scale" and "origin"."""
    naive = folds["last value"]
    for name, rows in folds.items():
        if not rows[["cutoff", "actual"]].equals(naive[["cutoff", "actual"]]):
            raise ValueError(f"{name} reads the data in another way than the first model does.")
    ids = list(naive.columns[: naive.columns.get_loc("cutoff") - 1])
    series = (
        steps.rows.ids.get_indexer(naive.set_index(ids).index) if ids else np.zeros(len(naive), int)
    )
    origins = steps.rows.find(series, to_ticks(naive["cutoff"], "the cutoffs")[1])[0]
    values, owner = pd.Series(steps.values), owners(steps.bounds)
    first_cutoff = pd.Series(steps.position_of(origins)).groupby(series).min().reindex(owner)
    changes = (
        values.groupby(owner).diff(season).abs().where(values.index <= first_cutoff.to_numpy())
    )
    scale = changes.groupby(owner).mean().replace(0, np.nan).fillna(1).to_numpy()
    origin = naive.groupby(series).cumcount(ascending=False) // horizon
    columns = {"last": naive["forecast"], "scale": scale[series], "origin": origin}
    truth = naive[["actual"]].assign(**columns).dropna(subset="actual")
    if truth.empty:
        raise ValueError("The later half of the data has no values to compare forecasts with.")
    return truth


def _scores(rows: pd.DataFrame, truth: pd.DataFrame) -> dict[str, float]:
    """Each series counts in its own scale, so that the largest does not decide alone."""
    actual, forecast = truth["actual"].to_numpy(), rows["forecast"].to_numpy()
    scale = truth["scale"].to_numpy()
    scaled = actual / scale, forecast / scale, truth["last"].to_numpy() / scale
    scores = {
        "Theil": metrics.theil(*scaled),
        "correlation": metrics.correlation(*scaled),
        "E1": metrics.e1(actual, forecast),
        "MASE": float(np.abs(scaled[0] - scaled[1]).mean()),
    }
    for level in _LEVELS:
        is_inside = (rows[f"lo_{level}"] <= actual) & (actual <= rows[f"hi_{level}"])
        scores[f"coverage {level}"] = 100 * is_inside.mean()
    return scores


def judge(losses: pd.DataFrame) -> dict[str, Any]:
    """Paired t-tests of each model against both simple forecasts, with Bonferroni's correction.

    `losses` has a row for each origin. Give the "winners", best first, and the "verdict" in words.
    """
    models = losses.drop(columns=list(_SIMPLE))
    if len(losses) < 3:
        verdict = (
            "There are too few origins to tell whether any model beat the simple forecasts by "
            "more than chance; a shorter horizon gives more."
        )
        return {"winners": [], "verdict": verdict}
    needed = stats.t.isf(_SIGNIFICANCE / models.shape[1], len(losses) - 1)
    is_better = pd.Series(True, models.columns)
    for name in _SIMPLE:
        gains = models.rsub(losses[name], axis=0)
        is_better &= gains.mean() > needed * gains.sem() + 1e-9  # rounding is no gain
    winners = list(models.mean()[is_better].sort_values().index)
    verdict = (
        f"{', '.join(map(str, winners)) or 'No model'} beat both simple forecasts by more than "
        f"chance (paired t-tests over {len(losses)} origins, at {_SIGNIFICANCE:.0%})."
    )
    return {"winners": winners, "verdict": verdict}
