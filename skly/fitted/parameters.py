"""Checking what the user asks for, before any data is read."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils import check_random_state

from skly.data.aggregation.bins import AGGREGATES
from skly.data.aggregation.periods import offset_of
from skly.data.limits import MAX_HORIZON, MAX_LAGS, MAX_LEVELS, MAX_SEASON
from skly.data.options import DataOptions
from skly.data.tables.style import Columns
from skly.fitted.request import Request
from skly.models.contract import check_model
from skly.models.settings import Settings, check_choice, check_count


def check_settings(params: Mapping[str, Any]) -> Settings:
    regressor, n_lags = params["regressor"], params["n_lags"]
    # The class is asked, since a StackingRegressor hides `predict` until it is fitted.
    is_estimator = all(hasattr(type(regressor), name) for name in ("fit", "predict", "get_params"))
    if regressor is not None and not is_estimator:
        raise ValueError(
            f"regressor={regressor!r} is not a scikit-learn regressor. Pass one, such as "
            "Ridge(), or None for the built-in ensemble."
        )
    return Settings(
        horizon=check_count("horizon", params["horizon"], MAX_HORIZON),
        seasons=_check_seasons(params["season"]),
        n_lags=None if _is_auto(n_lags) else check_count("n_lags", n_lags, MAX_LAGS),
        strategy=check_choice("strategy", params["strategy"], ("direct", "recursive")),
        point=check_choice("point", params["point"], ("median", "mean")),
        bounds=_check_bounds(params["bounds"]),
        outliers=_check_outliers(params["outliers"]),
        regressor=regressor,
        model=_checked_model(params),
        seed=_seed(params["random_state"]),
        n_jobs=_check_jobs(params["n_jobs"]),
        verbose=bool(params["verbose"]),
    )


def check_data_options(params: Mapping[str, Any], seed: int) -> DataOptions:
    check_choice("absent", params["absent"], ("missing", "zero", "closed"))
    columns = Columns(_check_ids(params["id_col"]), params["time_col"], params["target_col"])
    if columns.ids[1:] and {columns.time, columns.target} & set(columns.ids):
        raise ValueError(
            f"id_col={params['id_col']!r} names the times or the target too. List only the "
            "columns that tell the series apart."
        )
    freq, aggregate, absent = params["freq"], params["aggregate"], params["absent"]
    if freq is not None:
        offset_of(freq)
    if aggregate is not None and (not isinstance(aggregate, str) or aggregate not in AGGREGATES):
        raise ValueError(
            f"aggregate={aggregate!r} is not known. Choose among {', '.join(AGGREGATES)}."
        )
    if absent == "auto" and aggregate in ("sum", "count"):
        absent = "zero"
    return DataOptions(columns, absent, seed, *_check_drivers(params), freq, aggregate)


def _check_drivers(params: Mapping[str, Any]) -> tuple[str | None, tuple[str, ...]]:
    holidays, past = params["holidays"], params["past_covariates"]
    if not isinstance(holidays, str | None):
        raise ValueError(
            f'holidays={holidays!r} is not allowed. Give one code, such as "DE", "DE-BY" or '
            '"NYSE", or the name of a column of X with a code for each series.'
        )
    names = () if past is None else past if _is_several(past) else [past]
    return holidays, tuple(map(str, names))


def check_request(horizon: Any, level: Any, n_jobs: Any) -> Request:
    levels = [] if level is None else list(level) if _is_several(level) else [level]
    for each in levels:
        if not isinstance(each, Real) or isinstance(each, bool) or not 1 <= float(each) < 100:
            raise ValueError(
                f"level={each!r} is not a percentage from 1 to below 100. For a 95% interval, "
                "pass level=95."
            )
    if len(levels) > MAX_LEVELS:
        raise ValueError(f"{len(levels):,} levels are too many. Ask for at most {MAX_LEVELS}.")
    distinct = tuple(sorted(set(map(float, levels))))
    return Request(check_count("horizon", horizon, MAX_HORIZON), distinct, _check_jobs(n_jobs))


def _checked_model(params: Mapping[str, Any]) -> Any:
    if (model := params["model"]) is None:
        return None
    check_model(model)
    if params["regressor"] is not None:
        raise ValueError(
            "model=... and regressor=... are both given. Keep one, or join them: "
            "model=Ensemble([model, Reduction(regressor)])."
        )
    for name in ("n_lags", "strategy"):
        if not _is_auto(params[name]):
            raise ValueError(f"{name}=... has no effect beside model=... Set it on the model.")
    return model


def _check_ids(id_col: Any) -> Any:
    if not _is_several(id_col):
        return id_col
    names = tuple(id_col)
    if not 0 < len(set(names)) == len(names):
        raise ValueError(f"id_col={id_col!r} is not allowed. Name one column or more, each once.")
    return names if len(names) > 1 else names[0]


def _check_bounds(bounds: Any) -> tuple[float, float] | None:
    if _is_auto(bounds):
        return None
    pair = list(bounds) if _is_several(bounds) else []
    if len(pair) == 2 and all(one is None or isinstance(one, Real) for one in pair):
        low = -np.inf if pair[0] is None else float(pair[0])
        high = np.inf if pair[1] is None else float(pair[1])
        if low < high:
            return low, high
    raise ValueError(
        f"bounds={bounds!r} is not allowed. Give a low and a higher number, with None for no limit."
    )


def _check_outliers(outliers: Any) -> bool:
    if not isinstance(outliers, bool | np.bool_):
        raise ValueError(
            f"outliers={outliers!r} is not allowed. Give True to set slips and passing shocks "
            "aside, or False to use every value."
        )
    return bool(outliers)


def _check_seasons(season: Any) -> tuple[int, ...] | None:
    if _is_auto(season):
        return None
    periods = season if _is_several(season) else [season]
    return tuple(sorted({check_count("season", period, MAX_SEASON) for period in periods} - {1}))


def _check_jobs(n_jobs: Any) -> int:
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs={n_jobs!r} is not allowed. Give a count, or -1 for all cores.")
    return int(effective_n_jobs(n_jobs))


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return check_count("random_state", random_state, 2**32 - 1, least=0)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def _is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def _is_several(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)
