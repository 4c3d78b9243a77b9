"""The forecaster: from a series, or a table of many, to dated forecasts with intervals."""

import os
import threading
from collections.abc import Sequence
from copy import copy
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from skly._progress import stage
from skly.data.calendars import Absent
from skly.data.history import History
from skly.data.options import DataOptions
from skly.data.tables.future import split_future
from skly.data.tables.view import is_dask
from skly.evaluation.backtest import Backtest
from skly.fitted import explanation, queries, sequence
from skly.fitted.model import FittedModel
from skly.fitted.notices import notify_of_history
from skly.fitted.parameters import check_data_options, check_request, check_settings
from skly.models.settings import Settings, check_count

if TYPE_CHECKING:
    from skly.fitted.distributed import DaskHistory
    from skly.totals.distributed import DaskTotals
    from skly.totals.local import LocalTotals

Level = float | Sequence[float] | None
_MAX_COUNT = 10**9
_MAX_PATHS = 10**7
_NOT_PICKLED = "_mutex", "_totals"


class Forecaster(BaseEstimator):
    """Forecast one series or many, with one model across all of them.

    Parameters
    ----------
    horizon : int, default=1
        How many steps ahead to learn and, by default, to forecast.
    model : model, default=None
        One of `skly.models`, or any that follows `skly.models.Model`. None is the default ensemble.
    regressor : scikit-learn regressor, default=None
        Learns from the lags, in place of a `model`: see `skly.models.Reduction`.
    season : int, sequence of int or "auto", default="auto"
        The periods in steps, or 1 for none. "auto" reads them from the calendar, or from the
        values where there are no dates.
    n_lags : int or "auto", default="auto"
        How many past values the model sees. "auto" goes by the horizon, season and length.
    strategy : {"auto", "direct", "recursive"}, default="auto"
        Forecast all steps at once, or feed one-step forecasts back. "auto" takes whichever did
        better on the data's recent past.
    point : {"auto", "median", "mean"}, default="auto"
        What the forecast aims at. "auto" is the median, but the mean for a table in which a
        tenth of the series or more are intermittent.
    bounds : "auto" or (low, high), default="auto"
        Limits of the forecasts and intervals, with None for no limit. "auto" holds a history that
        was never negative at zero, and under a maximum that it has often returned to.
    outliers : bool, default=True
        Set typos, half-filled periods and passing shocks aside, with a notice. The stored history
        keeps them. False uses every value.
    holidays : str, default=None
        A country, subdivision or market, such as "DE", "DE-BY" or "NYSE"; or the name of an id
        column or a column of `X` with such a code for each series.
    past_covariates : sequence of str, default=None
        The columns of `X` that are only measured. No value after a cutoff is read.
    absent : {"auto", "missing", "zero", "closed"}, default="auto"
        What a step without a row means. "auto" is a missing value, but a closed day on a
        trading calendar.
    freq : str or pandas offset, default=None
        The step that raw rows are combined into: "minute", "hour", "day", "week", "month",
        "quarter", "year" or an offset. None reads the step from the times.
    aggregate : {"sum", "mean", "count", "last", "min", "max"}, default=None
        How the rows of one step are combined. None refuses rows that differ. Under "sum" and
        "count" a step without rows is zero, unless `absent` says otherwise.
    id_col : str or list of str, default="unique_id"
        The column of a long table that tells its series apart, or several.
    time_col, target_col : str, default="ds", "y"
        The columns of a long table. Its other columns are not used, since they may leak.
    n_jobs : int, default=None
        Threads; -1 for all cores. It never changes the result.
    random_state : int, RandomState or None, default=None
        An integer makes the result repeatable.
    verbose : bool, default=False
        Print the stages of training. A terminal shows a long call's progress in any case.

    Attributes
    ----------
    model_ : model
        The fitted model.
    point_ : str
        "median" or "mean": what ``forecast`` is, for every series.
    calendar_ : Calendar
        The times that are steps; ``str`` describes them in words.
    season_ : tuple of int
        The periods in use, empty for none.
    n_lags_ : int
        The longest window of lags in use; without any, the length of the longest series.
    strategy_ : str
        "direct" or "recursive".
    ids_ : pandas.Index
        The series, sorted. With Dask, only those of the training sample.
    covariates_ : tuple of str
        The columns of `X` in use.

    Examples
    --------
    >>> import pandas as pd
    >>> from skly import Forecaster
    >>> months = pd.date_range("2023-01-31", periods=24, freq="ME")
    >>> sales = pd.Series(range(100, 124), index=months)
    >>> forecaster = Forecaster(horizon=2, random_state=0).fit(sales)
    >>> forecaster.predict(level=None).round()
                forecast
    2025-01-31     124.0
    2025-02-28     125.0
    """

    def __init__(
        self,
        horizon: int = 1,
        *,
        model: Any = None,
        regressor: Any = None,
        season: int | Sequence[int] | str = "auto",
        n_lags: int | str = "auto",
        strategy: str = "auto",
        point: str = "auto",
        bounds: str | tuple[float | None, float | None] = "auto",
        outliers: bool = True,
        holidays: str | None = None,
        past_covariates: Sequence[str] | None = None,
        absent: Absent = "auto",
        freq: Any = None,
        aggregate: str | None = None,
        id_col: str | Sequence[str] = "unique_id",
        time_col: str = "ds",
        target_col: str = "y",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.horizon = horizon
        self.model = model
        self.regressor = regressor
        self.season = season
        self.n_lags = n_lags
        self.strategy = strategy
        self.point = point
        self.bounds = bounds
        self.outliers = outliers
        self.holidays = holidays
        self.past_covariates = past_covariates
        self.absent = absent
        self.freq = freq
        self.aggregate = aggregate
        self.id_col = id_col
        self.time_col = time_col
        self.target_col = target_col
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, y: Any, X: Any = None) -> Self:
        """Learn from the data, and remember it as the history to continue.

        Parameters
        ----------
        y : Series, array, or wide or long DataFrame
            In any row order; pandas, Polars or, for a long table, Dask.
        X : DataFrame, default=None
            Covariates, matched by time, id or both. Future rows are remembered for `predict`.
            A long `y` may be its own `X`: last rows without a target, if they cover the horizon,
            are then the future.
        """
        options, settings = self._checked_parameters()
        if is_dask(y):
            from skly.fitted.distributed import DaskHistory

            with stage("Sampling the series"):
                lazy = DaskHistory.read(y, X, options, settings.horizon)
            return self._adopt(lazy, sequence.fit(lazy.sample, settings))
        history = History.read(*split_future(y, X, options.columns, settings.horizon), options)
        return self._adopt(history, sequence.fit(history, settings))

    def predict(
        self, X: Any = None, level: Level = (80, 95), ids: Any = None, horizon: int | None = None
    ) -> Any:
        """Forecast each series from one step after its last row.

        Parameters
        ----------
        X : DataFrame, default=None
            The covariates' future rows, unless `fit` or `update` had them. Others are not used.
        level : float, sequence of float or None, default=(80, 95)
            The intervals, in percent.
        ids : sequence, default=None
            Forecast only these series. With several id columns: tuples, or a table of any of them.
        horizon : int, default=None
            Another number of steps than the fitted one.

        Returns
        -------
        DataFrame
            The columns ``forecast``, ``lo_80``, ``hi_80``, ... One series has the times as its
            index; several have the id and time columns first, and are sorted by both.
        """
        request = check_request(self.horizon if horizon is None else horizon, level, self.n_jobs)
        history, model = self._fitted()
        if isinstance(history, History):
            return sequence.predict(history, model, X, ids, request)
        return history.predict(model, X, ids, request)

    def explain(self, X: Any = None, ids: Any = None) -> Any:
        """Split the forecast into a baseline and what each covariate and the holidays add to it.

        The baseline is the forecast with no holiday ahead and every covariate at its usual value:
        the median of its history, or its commonest category. Causes that act together share.
        Each cause costs two forecasts.

        Parameters
        ----------
        X, ids
            As in `predict`.

        Returns
        -------
        DataFrame
            The ids and times as from `predict`, then ``baseline``, a column for each covariate,
            ``holidays`` if there are any, and their sum, ``forecast``.
        """
        request = check_request(self.horizon, None, self.n_jobs)
        history, model = self._fitted()
        with stage("Explaining"):
            if isinstance(history, History):
                return explanation.explain(history, model, X, ids, request)
            return history.explain(model, X, ids, request)

    def predict_total(
        self,
        by: Any = None,
        over: int | str | None = None,
        level: Level = (80, 95),
        X: Any = None,
        ids: Any = None,
    ) -> Any:
        """Forecast sums over series and steps. Each level adds up to the one above.

        Parameters
        ----------
        by : str or sequence of str, default=None
            The id columns to keep: all by default, and ``[]`` for the grand total.
        over : int or str, default=None
            A count of steps, or "minute", "hour", "day", "week", "month", "quarter" or "year".
            None is the whole horizon. A notice names the periods that it covers only in part.
        level, X, ids
            As in `predict`.

        Returns
        -------
        DataFrame
            As from `predict`, dated by each total's first step. ``forecast`` is the mean,
            reconciled with forecasts of the higher levels.

        Examples
        --------
        >>> import pandas as pd
        >>> sales = pd.Series(10.0, pd.date_range("2023-10-01", "2023-12-31"))
        >>> Forecaster(horizon=60).fit(sales).predict_total(over="month", level=None).round()
                    forecast
        2024-01-01     310.0
        2024-02-01     290.0
        """
        request = check_request(self.horizon, level, self.n_jobs)
        with stage("Forecasting totals"):
            return self._fitted_totals().predict_total(by, over, X, ids, request)

    def simulate(self, n_paths: int = 1000, X: Any = None, ids: Any = None) -> Any:
        """Draw sample paths, from the distribution that `predict_total` sums.

        A path is one future of all the series. Steps and series depend on each other as the errors
        from past origins did. A fitted forecaster always draws the same paths.

        Parameters
        ----------
        n_paths : int, default=1000
        X, ids
            As in `predict`.

        Returns
        -------
        DataFrame
            The ids and times as from `predict`, with ``path``, from 0, and ``value``.
        """
        request = check_request(self.horizon, None, self.n_jobs)
        n_paths = check_count("n_paths", n_paths, _MAX_PATHS)
        with stage("Simulating"):
            return self._fitted_totals().simulate(n_paths, X, ids, request)

    def predict_quantiles(
        self, probabilities: Any, X: Any = None, ids: Any = None, horizon: int | None = None
    ) -> Any:
        """Forecast any quantiles.

        Parameters
        ----------
        probabilities : float or sequence of float
            Each between 0 and 1.
        X, ids, horizon
            As in `predict`.

        Returns
        -------
        DataFrame
            The ids and times as from `predict`, and rising columns such as ``q_0.5``.
        """
        request = check_request(self.horizon if horizon is None else horizon, None, self.n_jobs)
        with stage("Forecasting"):
            return queries.predict_quantiles(*self._in_memory(), probabilities, X, ids, request)

    def predict_in_sample(self, n_steps: int | None = None, ids: Any = None) -> Any:
        """Forecast each step of the history from the steps before it: the fitted values.

        The model has been trained on these steps, so judge it by `backtest` instead.

        Parameters
        ----------
        n_steps : int, default=None
            Only so many last steps of each series.
        ids
            As in `predict`.

        Returns
        -------
        DataFrame
            The ids and times as from `history`, with ``actual`` and ``forecast``. That is NaN up
            to a series' first value.
        """
        n_steps = None if n_steps is None else check_count("n_steps", n_steps, _MAX_COUNT)
        n_jobs = check_request(1, None, self.n_jobs).n_jobs
        with stage("Forecasting the history"):
            return queries.predict_in_sample(*self._in_memory(), n_steps, ids, n_jobs)

    def future_times(self, ids: Any = None, horizon: int | None = None) -> Any:
        """The ids and times that `predict` forecasts: the rows that its `X` needs.

        Parameters
        ----------
        ids, horizon
            As in `predict`.
        """
        request = check_request(self.horizon if horizon is None else horizon, None, None)
        return queries.future_times(self._in_memory()[0], ids, request)

    def as_of(self, time: Any) -> Self:
        """A copy with the same trained model, whose history ends at an earlier time.

        Parameters
        ----------
        time : Timestamp, Period or int
            Later rows are left out, and so are the series that had no value by then.
        """
        history, model = self._in_memory()
        return copy(self)._adopt(queries.until(history, time), model)

    def update(self, y: Any = None, X: Any = None) -> Self:
        """Add rows or series to the history, without training again.

        Parameters
        ----------
        y : Series, array or DataFrame, default=None
            A value for a known time replaces the old one, but a missing value erases nothing.
            With `freq` or `aggregate`, the rows replace the stored ones within their span of time.
        X : DataFrame, default=None
            More rows of the covariates, past or future.
        """
        with self._lock():
            history, model = self._fitted()
            local = history if isinstance(history, History) else history.sample
            y, X = split_future(y, X, local.options.columns, self.horizon)
            if not isinstance(history, History):
                return self._adopt(history.updated(y, X, self.horizon), model)
            updated = history.updated(y, X)
            notify_of_history(updated, model, before=history)
            return self._adopt(updated, model)

    def history(self) -> Any:
        """The steps that the forecaster holds, after any aggregation, with absent ones added.

        Returns
        -------
        DataFrame
            The ids and times as from `predict`, and the values under the name of `target_col`.
        """
        return self._in_memory()[0].to_table()

    def backtest(
        self,
        y: Any,
        X: Any = None,
        n_origins: int = 5,
        step: int | None = None,
        refit: bool = True,
        level: Level = None,
    ) -> Any:
        """Forecast from past cutoffs, each time from the rows up to it alone.

        The forecaster need not be fitted, and is left as it is.

        Parameters
        ----------
        y, X
            As in `fit`.
        n_origins : int, default=5
            Cutoffs per series. The last leaves one horizon of rows after it.
        step : int, default=None
            Steps between cutoffs; by default the horizon.
        refit : bool, default=True
            Train at every cutoff, or only at the first.
        level : float, sequence of float or None, default=None
            The intervals, in percent.

        Returns
        -------
        DataFrame
            As from `predict`, with ``cutoff`` and ``actual``.
        """
        options, settings = self._checked_parameters()
        request = check_request(self.horizon, level, self.n_jobs)
        n_origins = check_count("n_origins", n_origins, _MAX_COUNT)
        step = request.horizon if step is None else check_count("step", step, _MAX_COUNT)
        y, X = split_future(y, X, options.columns, request.horizon)
        return Backtest(options, settings, request).run(y, X, n_origins, step, refit)

    def fill_gaps(self, y: Any) -> Any:
        """Return a copy of the data with its missing values filled from both sides.

        Known values and closed days stay as they are, and absent rows are added. The forecaster
        need not be fitted, and is left as it is.

        Parameters
        ----------
        y : Series, array, or wide or long DataFrame
        """
        from skly.imputation.tables import fill_table

        with stage("Filling"):
            return fill_table(y, *self._checked_parameters())

    def save(self, path: str | os.PathLike[str], trusted: Sequence[Any] = ()) -> None:
        """Write the model and the history to one file, which `skly.load` reads.

        Parameters
        ----------
        path : str or path
            An older file there is replaced only once the new one is whole.
        trusted : sequence of classes and functions, default=()
            Those in the model that are neither skly's nor scikit-learn's. `skly.load` needs them
            too. Without them such a model is refused.
        """
        from skly.persistence import write_model

        history, model = self._fitted()
        if not isinstance(history, History):
            raise ValueError(
                "A file holds the history, and this forecaster's is in a Dask table. Keep that "
                "table and fit again with the same random_state=..., which gives the same model."
            )
        write_model(path, self.get_params(deep=False), history, model, trusted)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in _NOT_PICKLED}

    def _lock(self) -> Any:
        """Updates take turns, or the later would overwrite the earlier. Readers need no turn."""
        return self.__dict__.setdefault("_mutex", threading.RLock())

    def _checked_parameters(self) -> tuple[DataOptions, Settings]:
        settings = check_settings(vars(self))
        return check_data_options(vars(self), settings.seed), settings

    def _fitted(self) -> "tuple[History | DaskHistory, FittedModel]":
        if not hasattr(self, "_history"):
            raise NotFittedError("This Forecaster is not fitted yet. Call fit first.")
        return attrgetter("_history", "_model")(self)

    def _in_memory(self) -> tuple[History, FittedModel]:
        history, model = self._fitted()
        if not isinstance(history, History):
            raise ValueError("The history is in a Dask table. Fit on a part that fits in memory.")
        return history, model

    def _fitted_totals(self) -> "LocalTotals | DaskTotals":
        """Made at the first call after a fit or an update, so it costs other users nothing."""
        from skly.totals.local import LocalTotals

        with self._lock():
            history, model = self._fitted()
            if isinstance(history, History):
                return self.__dict__.setdefault("_totals", LocalTotals(history, model))  # type: ignore[no-any-return]
        from skly.totals.distributed import DaskTotals

        return DaskTotals(history, model)

    def _adopt(self, history: "History | DaskHistory", model: FittedModel) -> Self:
        local = history if isinstance(history, History) else history.sample
        with self._lock():
            self.season_, self.n_lags_, self.strategy_ = model.seasons, model.n_lags, model.strategy
            self.model_, self.point_ = model.model, model.point
            self.calendar_, self.ids_ = local.calendar, local.rows.ids
            self.covariates_ = local.covariates.names if local.covariates else ()
            self.__dict__.update(_history=history, _model=model)
            self.__dict__.pop("_totals", None)
        return self


def load(path: str | os.PathLike[str], trusted: Sequence[Any] = ()) -> Forecaster:
    """Read a forecaster that `Forecaster.save` wrote. No code in the file is run.

    If this release cannot use the saved weights, it trains again on the saved data, with a notice.

    Parameters
    ----------
    path : str or path
    trusted : sequence of classes and functions, default=()
        Those that were passed to `Forecaster.save`.

    Raises
    ------
    ValueError
        If the file is truncated, altered, of another kind or from a newer skly.

    Examples
    --------
    >>> import tempfile
    >>> import skly
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     skly.Forecaster(horizon=3).fit([7.0] * 20).save(f"{folder}/model.skly")
    ...     skly.load(f"{folder}/model.skly").predict()["forecast"].tolist()
    [7.0, 7.0, 7.0]
    """
    from skly.persistence import read_model

    parameters, history, model = read_model(path, Forecaster().get_params(deep=False), trusted)
    return Forecaster(**parameters)._adopt(history, model)
