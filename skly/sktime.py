"""The forecaster in sktime's interface. Needs the extra ``sktime``."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

import skly
from skly._extras import needs_extra

with needs_extra("sktime", "SklyForecaster"):
    from sktime.forecasting.base import BaseForecaster, ForecastingHorizon
    from sktime.utils.validation.forecasting import check_fh

_ID, _TIME, _TARGET = "(id {})", "(time)", "(y)"  # unlike any column of X
_FRAMES = ["pd.DataFrame", "pd-multiindex", "pd_multiindex_hier"]
_DEFAULT_HORIZON = 12
_Ask = Callable[[skly.Forecaster, Any, int], Any]
"""A table from a forecaster, for some ids and so many steps."""


class SklyForecaster(BaseForecaster):
    """`skly.Forecaster` as an sktime forecaster, with one model across a panel or hierarchy.

    Parameters
    ----------
    horizon : int, default=None
        How many steps ahead to learn. None is the last step of the `fh` given to `fit`, or 12
        without one. `predict` takes any `fh`, whatever was learnt.
    regressor, season, n_lags, strategy, point, absent, n_jobs, random_state, verbose
        As in `skly.Forecaster`.
    model, bounds, outliers, holidays, past_covariates, freq, aggregate
        Likewise.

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
        "capability:insample": True,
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
        model: Any = None,
        bounds: Any = "auto",
        outliers: bool = True,
        holidays: str | None = None,
        past_covariates: Any = None,
        freq: Any = None,
        aggregate: str | None = None,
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
        self.model = model
        self.bounds = bounds
        self.outliers = outliers
        self.holidays = holidays
        self.past_covariates = past_covariates
        self.freq = freq
        self.aggregate = aggregate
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
        *ids, _ = _level_names(y.index)
        if self.holidays is not None and self.holidays in y.index.names[:-1]:
            params["holidays"] = ids[y.index.names.index(self.holidays)]
        id_col = ids if len(ids) > 1 else _ID.format(0)
        forecaster = skly.Forecaster(**params, id_col=id_col, time_col=_TIME, target_col=_TARGET)
        self.forecaster_ = forecaster.fit(*_tables(y, X))
        self._history, self._covariates = y.copy(), copy(X)
        self._last_rows = self._latest_rows = _last_rows(y)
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
        self._latest_rows = _last_rows(history)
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
        X = _labelled(self._continued(X))

        def ahead(forecaster: skly.Forecaster, ids: Any, horizon: int) -> Any:
            return forecaster.predict(X, None, ids, horizon)

        return self._forecast(fh, ahead, _in_sample).set_axis(self._history.columns, axis=1)

    def _predict_quantiles(
        self, fh: ForecastingHorizon, X: pd.DataFrame | None, alpha: list[float]
    ) -> pd.DataFrame:
        X = _labelled(self._continued(X))
        probabilities, places = np.unique(np.clip(alpha, 5e-7, 1 - 5e-7), return_inverse=True)

        def ahead(forecaster: skly.Forecaster, ids: Any, horizon: int) -> Any:
            return forecaster.predict_quantiles(probabilities, X, ids, horizon)

        columns = self._get_columns(method="predict_quantiles", alpha=alpha)
        return self._forecast(fh, ahead, None).iloc[:, places].set_axis(columns, axis=1)

    def _check_fh(self, fh: Any, pred_int: bool = False) -> ForecastingHorizon | None:
        """Let dates pass, which sktime can count only where they have a plain `freq`."""
        wanted = self._fh if fh is None else check_fh(fh)
        times = None if wanted is None else wanted.to_pandas()
        if isinstance(times, pd.DatetimeIndex) and (not pred_int or times.min() > self.cutoff[0]):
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

    def _forecast(self, fh: ForecastingHorizon, ahead: _Ask, behind: _Ask | None) -> pd.DataFrame:
        """The rows that `fh` means of each series, under the index that sktime expects."""
        wanted, parts = _steps_or_times(fh, self.cutoff), []
        for forecaster, ids in self._at_cutoffs():
            if fh.is_relative and wanted.dtype.kind == "i":
                parts += _at_steps(forecaster, ids, wanted.to_numpy(), ahead, behind)
            else:
                parts += _at_times(forecaster, ids, wanted, ahead, behind)
        table = parts[0] if len(parts) == 1 else pd.concat(parts)
        if table.index.nlevels > 1:
            return table.sort_index().rename_axis(self._last_rows.names)
        index = table.index
        if isinstance(index, pd.DatetimeIndex) and self.cutoff.freq is not None:
            regular = pd.date_range(index[0], periods=len(index), freq=self.cutoff.freq)
            index = regular if regular.equals(index) else index
        return table.set_axis(index.rename(self._last_rows.name))

    def _at_cutoffs(self) -> Iterator[tuple[skly.Forecaster, Any]]:
        """Forecasters, with ids or None for all, as an update may have moved some cutoffs back."""
        keys = self._last_rows
        times = keys.get_level_values(-1)
        is_back = times < self._latest_rows.get_level_values(-1)
        if not is_back.any():
            yield self.forecaster_, None
        elif keys.nlevels == 1:
            yield self.forecaster_.as_of(times[0]), None
        else:
            ids = keys.droplevel(-1)
            if not is_back.all():
                yield self.forecaster_, list(ids[~is_back])
            for time in times[is_back].unique():
                yield self.forecaster_.as_of(time), list(ids[is_back & (times == time)])


def _at_steps(
    forecaster: skly.Forecaster, ids: Any, steps: Any, ahead: _Ask, behind: _Ask | None
) -> list[pd.DataFrame]:
    """Steps count from each series' own last one, which is 0."""
    parts = []
    if steps[0] <= 0:
        table = _indexed(_required(behind)(forecaster, ids, 1 - int(steps[0])))
        back = _by_series(table).cumcount(ascending=False)
        if (back == 0).sum() != (back == -steps[0]).sum():
            raise ValueError(f"fh asks for step {steps[0]}, which is before a series' first row.")
        parts.append(table[np.isin(-back, steps)])
    if (horizon := int(steps[-1])) > 0:
        table = _indexed(ahead(forecaster, ids, horizon))
        parts.append(table[np.isin(np.arange(len(table)) % horizon + 1, steps)])
    return parts


def _at_times(
    forecaster: skly.Forecaster, ids: Any, times: pd.Index, ahead: _Ask, behind: _Ask | None
) -> list[pd.DataFrame]:
    future, parts = _future_until(forecaster, ids, times), []
    stamps = future.index.get_level_values(-1)
    future["step"] = _by_series(future).cumcount() + 1
    if times[0] < stamps[future["step"] == 1].max():
        past = _indexed(forecaster.history())
        recent = past[past.index.get_level_values(-1) >= times[0]]
        if len(recent):
            n_steps = int(_by_series(recent).size().max())
            parts.append(_indexed(_required(behind)(forecaster, ids, n_steps)))
    # Each series goes only as far as it must, since X need not reach further.
    horizons = _by_series(future[stamps.isin(times)])["step"].max()
    for horizon, group in horizons.groupby(horizons):
        these = list(group.index) if future.index.nlevels > 1 else None
        parts.append(_indexed(ahead(forecaster, these, int(horizon))))
    found = pd.concat(parts) if parts else future.iloc[:0]

    index = times.rename(_TIME)
    if future.index.nlevels > 1:
        keys = future.index.droplevel(-1).unique().to_frame(index=False)
        index = pd.MultiIndex.from_frame(keys.merge(index.to_frame(index=False), how="cross"))
    lacking = index[~index.isin(found.index)]
    if len(lacking) and index.nlevels > 1:  # a series has no forecasts before it begins
        began = _by_series(_indexed(forecaster.history())).head(1).reset_index(-1)[_TIME]
        began = pd.Index(began.reindex(lacking.droplevel(-1)))
        lacking = lacking[lacking.get_level_values(-1) >= began]
    if len(lacking):
        raise ValueError(
            f"fh asks for {lacking[0]}, which is not among the past steps or the next "
            f"{skly.limits.MAX_HORIZON:,} of the calendar ({forecaster.calendar_}). Ask for such "
            "steps, by time or by number."
        )
    return [found.reindex(index)]


def _future_until(forecaster: skly.Forecaster, ids: Any, times: pd.Index) -> pd.DataFrame:
    """Enough future steps for each series to reach the last of the times."""
    horizon = 1
    while True:
        future = _indexed(forecaster.future_times(ids, horizon))
        reached = future.index.get_level_values(-1)[horizon - 1 :: horizon].min()
        if reached >= times[-1] or horizon == skly.limits.MAX_HORIZON:
            return future
        horizon = min(max(2 * horizon, len(times)), skly.limits.MAX_HORIZON)


def _in_sample(forecaster: skly.Forecaster, ids: Any, n_steps: int) -> Any:
    """A first value stands for its own forecast, as one NaN turns MinT's shrinkage off."""
    table = forecaster.predict_in_sample(n_steps, ids)
    return table.assign(forecast=table["forecast"].fillna(table["actual"])).drop(columns="actual")


def _required(behind: _Ask | None) -> _Ask:
    if behind is None:
        raise NotImplementedError("fh asks for a past step, which has no quantiles or intervals.")
    return behind


def _indexed(table: pd.DataFrame) -> pd.DataFrame:
    """A result of the forecaster, with its ids and times as the index."""
    if _TIME not in table.columns:
        return table
    return table.set_index(list(table.columns[: table.columns.get_loc(_TIME) + 1]))


def _by_series(table: pd.DataFrame) -> Any:
    if table.index.nlevels == 1:
        return table.groupby(np.zeros(len(table)))
    return table.groupby(
        level=table.index.names[:-1] if table.index.nlevels > 2 else 0, observed=True
    )


def _tables(y: pd.DataFrame, X: pd.DataFrame | None) -> tuple[Any, Any]:
    return _labelled(y.set_axis([_TARGET], axis=1)), _labelled(X)


def _labelled(frame: pd.DataFrame | None) -> pd.DataFrame | None:
    return None if frame is None or frame.empty else frame.rename_axis(_level_names(frame.index))


def _level_names(index: pd.Index) -> list[str]:
    return [*map(_ID.format, range(index.nlevels - 1)), _TIME]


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


def _steps_or_times(fh: ForecastingHorizon, cutoff: pd.Index) -> pd.Index:
    wanted = fh.to_pandas()
    return cutoff[0] + wanted if isinstance(wanted, pd.TimedeltaIndex) else wanted


def _last_step(fh: ForecastingHorizon, cutoff: pd.Index) -> int:
    """How far `fh` reaches, before the calendar is known: dates with no `freq` are counted."""
    times = _steps_or_times(fh, cutoff)
    if not isinstance(times, pd.DatetimeIndex):
        return max(int(fh.to_relative(cutoff).to_pandas().max()), 1)
    if cutoff.freq is None:
        return max(int((times > cutoff[0]).sum()), 1)
    return max(len(pd.date_range(cutoff[0], times.max(), freq=cutoff.freq)) - 1, 1)
