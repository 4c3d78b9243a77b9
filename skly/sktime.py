"""The forecaster in sktime's interface. Needs the extra ``sktime``."""

from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self, cast

import numpy as np
import pandas as pd

from skly._extras import needs_extra
from skly.data.arrays import Floats, Ints
from skly.data.axis import to_ticks
from skly.data.history import History
from skly.data.limits import MAX_HORIZON
from skly.fitted.parameters import check_request
from skly.fitted.sequence import predict
from skly.forecaster import Forecaster

with needs_extra("sktime", "SklyForecaster"):
    from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
    from sktime.utils.validation.forecasting import check_fh

_ID, _TIME, _TARGET = "(id)", "(time)", "(y)"  # so that no column of X is taken for one of them
_FRAMES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]
_DEFAULT_HORIZON = 12


class SklyForecaster(BaseForecaster):
    """`skly.Forecaster` as an sktime forecaster, with one model across a panel or hierarchy.

    Parameters
    ----------
    horizon : int, default=None
        How many steps ahead to learn. None is the last step of the `fh` given to `fit`, or 12
        without one. `predict` takes any `fh` in the future, whatever was learnt.
    regressor, season, n_lags, strategy, point, absent, n_jobs, random_state, verbose
        As in `skly.Forecaster`.

    Attributes
    ----------
    forecaster_ : skly.Forecaster
        The fitted forecaster.

    Examples
    --------
    >>> import pandas as pd
    >>> from skly.sktime import SklyForecaster
    >>> sales = pd.Series(range(100, 124), index=pd.period_range("2023-01", periods=24, freq="M"))
    >>> SklyForecaster(random_state=0).fit(sales).predict(fh=[1, 3]).round()
    2025-01    124.0
    2025-03    126.0
    Freq: M, dtype: float64
    """

    _fh: ForecastingHorizon | None
    _tags: ClassVar[dict[str, Any]] = {
        "authors": "skly developers",
        "maintainers": "skly developers",
        "y_inner_mtype": _FRAMES,
        "X_inner_mtype": _FRAMES,
        "requires-fh-in-fit": False,
        "X-y-must-have-same-index": False,
        "capability:multivariate": False,
        "capability:exogenous": True,
        "capability:categorical_in_X": True,
        "capability:non_contiguous_X": False,
        "capability:missing_values": True,
        "capability:unequal_length": True,
        "capability:insample": False,
        "capability:pred_int": True,
        "capability:pred_int:insample": False,
        "capability:update": True,
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }

    def __init__(
        self,
        horizon: int | None = None,
        regressor: Any = None,
        season: Any = "auto",
        n_lags: int | str = "auto",
        strategy: str = "auto",
        point: str = "auto",
        absent: str = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.horizon = horizon
        self.regressor = regressor
        self.season = season
        self.n_lags = n_lags
        self.strategy = strategy
        self.point = point
        self.absent = absent
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        super().__init__()

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Small settings for sktime's ``check_estimator``."""
        from sklearn.linear_model import Ridge

        return [{"random_state": 0}, {"regressor": Ridge(), "n_lags": 3, "strategy": "recursive"}]

    def _fit(self, y: pd.DataFrame, X: pd.DataFrame | None, fh: ForecastingHorizon | None) -> Self:
        params = self.get_params(deep=False)
        if self.horizon is None:
            params["horizon"] = _DEFAULT_HORIZON if fh is None else _last_step(fh, self.cutoff)
        forecaster = Forecaster(**params, id_col=_ID, time_col=_TIME, target_col=_TARGET)
        self.forecaster_ = forecaster.fit(*_tables(y, X))
        self._history, self._covariates, self._last_rows = y.copy(), copy(X), _last_rows(y)
        return self

    def _update(
        self, y: pd.DataFrame, X: pd.DataFrame | None = None, update_params: bool = True
    ) -> Self:
        y, X = self._continued(y), self._continued(X)
        history, covariates = _merged(self._history, y), _merged(self._covariates, X)
        if update_params:
            self.forecaster_.fit(*_tables(history, covariates))
        else:
            self.forecaster_.update(*_tables(y, X))
        self._history, self._covariates = history, covariates
        self._last_rows = _last_rows(y, earlier=self._last_rows)
        self._set_cutoff_from_y(y)
        return self

    def _update_predict_single(
        self,
        y: pd.DataFrame,
        fh: ForecastingHorizon,
        X: pd.DataFrame | None = None,
        update_params: bool = True,
    ) -> pd.DataFrame:
        """Skip the base class's second conversion, which forgets that `y` was an array."""
        return self._update(y, X, update_params)._predict(fh, None)

    def _predict(self, fh: ForecastingHorizon, X: pd.DataFrame | None) -> pd.DataFrame:
        index, values = self._forecast(fh, X, ())
        return pd.DataFrame(values, index, self._history.columns)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]
    ) -> pd.DataFrame:
        # A quantile is one bound of a central interval, and the median is that of level 0.
        probabilities = np.array(alpha)
        percents = np.minimum(np.abs(200 * probabilities - 100).round(4), 99.9999)
        levels, place = np.unique(percents, return_inverse=True)
        index, values = self._forecast(fh, X, tuple(levels.tolist()))
        columns = self._get_columns(method="predict_quantiles", alpha=alpha)
        return pd.DataFrame(values[:, 1 + 2 * place + (probabilities > 0.5)], index, columns)

    def _check_fh(self, fh: Any, pred_int: bool = False) -> ForecastingHorizon | None:
        """Let future dates pass, which sktime can count only where they have a plain `freq`."""
        wanted = self._fh if fh is None else check_fh(fh)
        times = None if wanted is None else wanted.to_pandas()
        if isinstance(times, pd.DatetimeIndex) and times.min() > self.cutoff[0]:
            self._fh = wanted
            return wanted
        return super()._check_fh(fh, pred_int)

    def _continued(self, frame: pd.DataFrame | None) -> Any:
        """sktime numbers every array's rows from 0, but new rows follow the history."""
        is_array = self._y_metadata["mtype"] in ("np.ndarray", "numpy3D")
        if frame is None or not is_array or frame.index.get_level_values(-1).min() != 0:
            return frame
        first = self._last_rows.get_level_values(-1).max() + 1
        return frame.rename(index=lambda step: step + first, level=frame.index.nlevels - 1)

    def _forecast(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, levels: tuple[float, ...]
    ) -> tuple[pd.Index, Floats]:
        """The index that sktime expects, and the columns of `Forecaster.predict` at it."""
        keys, X = self._last_rows, _labelled(self._continued(X))
        stored, model = self.forecaster_._fitted()
        history, series = _as_of(cast(History, stored), keys)
        steps, ticks = _locate(history, fh, self.cutoff)
        values = np.empty((*steps.shape, 1 + 2 * len(levels)))
        # Each series goes only as far as it must, since X need not reach further.
        for horizon in np.unique(steps[:, -1]).tolist():
            group = np.flatnonzero(steps[:, -1] == horizon)
            request = check_request(horizon, None, self.n_jobs)._replace(levels=levels)
            table = predict(history, model, X, history.rows.ids[group], request)
            numbers = table.iloc[:, -values.shape[2] :].to_numpy().reshape(len(group), horizon, -1)
            values[group] = np.take_along_axis(numbers, steps[group, :, None] - 1, axis=1)
        index = history.rows.axis.index(ticks[series].ravel(), keys.names[-1])
        if keys.nlevels > 1:
            ids = [keys.get_level_values(n).repeat(len(fh)) for n in range(keys.nlevels - 1)]
            index = pd.MultiIndex.from_arrays([*ids, index])
        elif isinstance(index, pd.DatetimeIndex) and self.cutoff.freq is not None:
            regular = pd.date_range(index[0], periods=len(index), freq=self.cutoff.freq)
            index = regular.rename(index.name) if regular.equals(index) else index
        return index, values[series].reshape(len(index), -1)


def _tables(y: pd.DataFrame, X: pd.DataFrame | None) -> tuple[Any, Any]:
    return _labelled(y.set_axis([_TARGET], axis=1)), _labelled(X)


def _labelled(frame: pd.DataFrame | None) -> pd.DataFrame | None:
    """The frame with one level of ids, however many its index had."""
    if frame is None or frame.empty:
        return None
    if frame.index.nlevels == 1:
        return frame.rename_axis(_TIME)
    levels = [_labels(frame.index), frame.index.get_level_values(-1)]
    return frame.set_axis(pd.MultiIndex.from_arrays(levels, names=[_ID, _TIME]))


def _labels(index: pd.MultiIndex) -> pd.Index:
    keys = index.droplevel(-1)
    if keys.nlevels == 1:
        return keys
    distinct = keys.unique()
    return pd.Index(map(str, distinct))[distinct.get_indexer(keys)]


def _last_rows(y: pd.DataFrame, earlier: pd.Index | None = None) -> pd.Index:
    """The index of each series' last row in `y`, or else in `earlier`."""
    if y.index.nlevels == 1:
        return y.index[-1:]
    index = y.index if earlier is None else earlier.append(y.index)
    return index[~index.droplevel(-1).duplicated(keep="last")].sort_values()


def _merged(old: pd.DataFrame | None, new: pd.DataFrame | None) -> pd.DataFrame | None:
    """All rows of both, in which a new value holds unless it is missing."""
    if old is None or new is None:
        return new if old is None else old
    categories = dict.fromkeys(old.select_dtypes("category"), "category")
    both = pd.concat([old, new]).groupby(level=list(range(old.index.nlevels)), observed=True).last()
    return both.reindex(old.index.union(new.index)).astype(categories)  # a union keeps the freq


def _as_of(history: History, last_rows: pd.Index) -> tuple[History, Ints]:
    """The history without what lies after the cutoffs, which an update may have moved back.

    Also returns where each series of `last_rows` is among those of the history.
    """
    rows, series = history.rows, np.zeros(1, np.int64)
    if last_rows.nlevels > 1:
        series = rows.ids.get_indexer(_labels(last_rows))
    ticks = to_ticks(last_rows.get_level_values(-1), "y")[1][np.argsort(series)]
    if (ticks < rows.ticks[rows.lasts]).any():
        history = replace(history, rows=rows.until(np.arange(len(series)), ticks))
    return history, series


def _steps_or_times(fh: ForecastingHorizon, cutoff: pd.Index) -> pd.Index:
    wanted = fh.to_pandas()
    return cutoff[0] + wanted if isinstance(wanted, pd.TimedeltaIndex) else wanted


def _last_step(fh: ForecastingHorizon, cutoff: pd.Index) -> int:
    """How far `fh` reaches, before the calendar is known: dates with no `freq` are counted."""
    times = _steps_or_times(fh, cutoff)
    if not isinstance(times, pd.DatetimeIndex):
        return int(fh.to_relative(cutoff).to_pandas().max())
    if cutoff.freq is None:
        return len(times)
    return max(len(pd.date_range(cutoff[0], times.max(), freq=cutoff.freq)) - 1, 1)


def _locate(history: History, fh: ForecastingHorizon, cutoff: pd.Index) -> tuple[Ints, Ints]:
    """The steps and the times that `fh` means, with a row for each series."""
    rows, wanted = history.rows, _steps_or_times(fh, cutoff)

    def future(horizon: int) -> Ints:
        check_request(horizon, None, None).check_size(len(rows.ids))
        return history.timeline.future(rows.lasts, horizon)[0]

    if fh.is_relative and wanted.dtype.kind == "i":
        steps = wanted.to_numpy()
        return np.tile(steps, (len(rows.ids), 1)), future(int(steps[-1]))[:, steps - 1]
    axis, ticks = to_ticks(wanted, "fh")
    rows.axis.joined(axis, "fh")
    times = future(len(ticks))
    while times[:, -1].min() < ticks[-1] and times.shape[1] < MAX_HORIZON:
        times = future(min(2 * times.shape[1], MAX_HORIZON))
    is_wanted = np.isin(times, ticks)
    lacking = np.flatnonzero(is_wanted.sum(axis=1) < len(ticks))
    if len(lacking):
        place = rows.place(lacking[0], np.setdiff1d(ticks, times[lacking[0]])[0])
        raise ValueError(
            f"fh asks for {place}, which is not among the next {MAX_HORIZON:,} steps of the "
            f"calendar ({history.calendar}). Ask for such steps, by time or by number."
        )
    steps = np.nonzero(is_wanted)[1].reshape(len(times), -1) + 1
    return steps, np.tile(ticks, (len(times), 1))
