"""Save a forecaster of every kind, with its forecast, into the archive of a coming release.

    python tests/persistence/write_files.py 0.2.0

The tests open every archive in saved/, so never write that of a past release again. The one of
0.1.0 is what this script wrote with skly 0.1.0 on the path.
"""

import datetime as dt
import io
import json
import sys
import tarfile
import tempfile
import warnings
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import skly

DAYS = pd.date_range("2024-01-01", periods=63)


class Recipe:
    """The arguments of a forecaster, of its fit and of any update. `whole` is all that they add."""

    def __init__(self, y, X=None, update=None, whole=None, **parameters):
        self.data, self.update, self.whole = (y, X), update, whole or (y, X)
        plain = {} if "model" in parameters else {"regressor": Ridge(), "strategy": "recursive"}
        self.parameters = {"horizon": 3, "random_state": 1, **plain, **parameters}

    def fit(self):
        forecaster = skly.Forecaster(**self.parameters).fit(*self.data)
        return forecaster.update(*self.update) if self.update else forecaster


def wave(count, seed=0):
    noise = np.random.default_rng(seed).normal(size=count)
    return (50 + 8 * np.sin(np.arange(count) * 2 * np.pi / 7) + noise).round(2)


def series(times):
    return pd.Series(wave(len(times)), times)


def dated(freq, periods=60, start="2024-01-01", **options):
    return series(pd.date_range(start, periods=periods, freq=freq, **options))


def long(ids=("a", "b"), times=DAYS[:60]):
    ids = ids if isinstance(ids, pd.Index) else pd.Index(ids)
    columns = {"unique_id": ids.repeat(len(times)), "ds": times.append([times] * (len(ids) - 1))}
    return pd.DataFrame(columns).assign(y=wave(len(ids) * len(times)))


def shop(ids=("a", "b", "c")):
    """Sales, and a plan that reaches three days further."""
    plan, random = long(ids, DAYS), np.random.default_rng(1)
    plan["price"] = random.uniform(1, 2, len(plan)).round(2)
    plan["promo"] = random.choice(["none", "flyer", "tv"], len(plan))
    plan["size"] = np.repeat(np.arange(len(ids)) ** 2, len(DAYS))
    plan["y"] += 20 * (plan["promo"] == "tv") - 10 * plan["price"]
    return plan.loc[plan["ds"] < DAYS[60], ["unique_id", "ds", "y"]], plan.drop(columns="y")


def times_recipes():
    hours = dated("h", 96, "2024-03-27", tz="Europe/Paris")  # the clock changes after the last
    weekdays = pd.offsets.CustomBusinessDay(holidays=["2024-01-15", "2024-03-27"])
    opening = dated("h", 24 * 26).loc[lambda y: y.index.hour.isin([9, 10, 11])]
    text = dated("D", start="2024-02-15", tz="Europe/Paris").rename(pd.Timestamp.isoformat)
    return {
        "array": Recipe(wave(60), season=[7], n_lags=9, point="mean"),
        "even_integers": Recipe(series(pd.RangeIndex(10, 310, 5))),
        "durations": Recipe(series(pd.timedelta_range(0, periods=60, freq="90s"))),
        "periods": Recipe(series(pd.period_range("2010Q1", periods=40, freq="Q-NOV"))),
        "date_objects": Recipe(long().assign(ds=lambda table: table["ds"].dt.date)),
        "seconds": Recipe(dated("D", unit="s")),
        "last_nanosecond": Recipe(series(pd.period_range("2024", periods=60, freq="D").end_time)),
        "zone": Recipe(hours),
        "utc": Recipe(dated("15min", tz="UTC")),
        "offset": Recipe(dated("h", tz="+05:30")),
        "changing_offsets": Recipe(text),
        "last_fridays": Recipe(dated(pd.offsets.LastWeekOfMonth(weekday=4), 40)),
        "mid_months": Recipe(series(dated("MS", 40).index + pd.Timedelta(days=14))),
        "half_months": Recipe(dated("SMS")),
        "listed_holidays": Recipe(dated(weekdays)),
        "opening_hours": Recipe(opening.loc[lambda y: y.index.day_of_week < 5]),
        **{
            f"absent_{absent}": Recipe(dated("D").drop(DAYS[[20, 31, 32]]), absent=absent)
            for absent in ("missing", "zero", "closed")
        },
    }


def tables_recipes():
    categorical = long(pd.CategoricalIndex(["b", "a"]))
    polars = pl.from_pandas(categorical).with_columns(pl.col("ds").cast(pl.Date))
    names = {"id_col": 0, "time_col": "=día", "target_col": "units"}
    return {
        "wide": Recipe(long().pivot(index="ds", columns="unique_id", values="y")),
        "index_levels": Recipe(long().set_index(["unique_id", "ds"]).rename_axis(["k", "t"])["y"]),
        "column_names": Recipe(long().set_axis(list(names.values()), axis=1), **names),
        "odd_text_ids": Recipe(long(["é\x00=1", "$array", "007"])),
        "large_ids": Recipe(long(pd.Index([2**63 + 1, 2**63 + 2], dtype="uint64"))),
        "nullable_ids": Recipe(long(pd.Index([3, 1], dtype="Int16"))),
        "float_ids": Recipe(long([0.1, 2.0])),
        "boolean_ids": Recipe(long([True, False])),
        "mixed_ids": Recipe(long([1, "1"])),
        "tuple_ids": Recipe(long(pd.Index([("a", 1), ("b", 2)], tupleize_cols=False))),
        "date_ids": Recipe(long([dt.date(2020, 1, 1), dt.date(2021, 1, 1)])),
        "timestamp_ids": Recipe(long(DAYS[:2])),
        "categorical_ids": Recipe(categorical),
        "polars": Recipe(polars),
        "polars_zone": Recipe(pl.from_pandas(long([7, 8], DAYS[:60].tz_localize("Asia/Tokyo")))),
        "arrow": Recipe(pa.table(long())),
        "arrow_dates": Recipe(polars.to_arrow()),
    }


def covariates_recipes():
    sales, plan = shop()
    is_early = (sales["ds"] < DAYS[50]) & (sales["unique_id"] != "c")
    regions = pd.DataFrame({"unique_id": ["a", "b", "c"], "region": ["n", "s", "n"]})
    truths = plan.assign(promo=(plan["promo"] == "tv").astype(str))
    # 0.1.0 drops the label of a category that fit did not see, and the migration calls it this.
    late = plan.assign(promo=plan["promo"].mask(plan["ds"] >= DAYS[55], "(other)"))
    prices = plan.query("unique_id == 'a'").set_index("ds")[["price"]]
    both = plan[["unique_id", "ds"]].assign(price=np.tile(prices["price"], 3))
    past = both[both["ds"] < DAYS[60]]
    return {
        "covariates": Recipe(sales, plan),
        "static_covariates": Recipe(sales, regions),
        "shared_covariates": Recipe(sales, prices),
        "truths_as_text": Recipe(sales, truths),
        "updated": Recipe(sales[is_early], plan[:120], (sales[~is_early], plan), (sales, plan)),
        "new_category": Recipe(sales[is_early], late, (sales[~is_early],), (sales, late)),
        "two_kinds_of_key": Recipe(sales, past, (None, prices[60:]), (sales, both)),
    }


def regressors_recipes():
    small = {"hidden_layer_sizes": (4,), "max_iter": 5}
    used = skly.BackpropMLPRegressor(**small).fit(np.eye(9), np.arange(9))
    regressors = {
        "backprop": skly.BackpropMLPRegressor(**small, loss="quantile", quantile=0.6),
        "lyapunov": skly.LyapunovMLPRegressor(**small, random_state=np.random.RandomState(2)),
        "dbn": skly.DBNBackpropRegressor(**small, rbm_layer_sizes=(4,), rbm_max_iter=2),
        "dbn_sga": skly.DBNSGARegressor(**small, rbm_layer_sizes=(4,), rbm_max_iter=2),
        "fitted_network": used,
        "forest": RandomForestRegressor(2, max_depth=2),
        "boosting": HistGradientBoostingRegressor(max_iter=2, max_bins=8),
        "pipeline": make_pipeline(FunctionTransformer(np.arcsinh), RidgeCV(np.logspace(0, 1, 3))),
        "network_in_pipeline": make_pipeline(StandardScaler(), skly.LagWindow(3), used),
        "transformed_target": TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
    }
    return {name: Recipe(dated("D"), regressor=one) for name, one in regressors.items()}


def later_recipes():
    """What 0.1.0 could not fit or save."""
    from skly import models

    sales, plan = shop()
    several = sales.assign(item=np.int8(7))
    orders = series(pd.date_range("2024-01-01", periods=400, freq="5h"))
    prices = pd.DataFrame({"price": wave(430, 1)}, pd.date_range(DAYS[0], periods=430, freq="5h"))
    weekdays = pd.offsets.CustomBusinessDay(holidays=["2024-01-15"])
    trading = dated("B", 100).drop(pd.to_datetime(["2024-01-15", "2024-02-19", "2024-03-29"]))
    network = models.LagNetwork(7, hidden_layer_sizes=(4,), n_networks=1, n_samples=500)
    naive, pair = models.Naive(drift=True), [models.SeasonalNaive(), models.Pretrained()]
    ids = {
        "decimal": [Decimal("1.10"), Decimal("1.1000000000000000000001")],
        "uuid": [UUID(int=1), UUID(int=2)],
        "zoned": DAYS[:2].tz_localize("Europe/Paris"),
        "period": DAYS[:2].to_period(),
        "interval": pd.CategoricalIndex(pd.interval_range(0, 2)),
    }
    return {
        "default": Recipe(sales, plan, model=None, holidays="DE-BY", past_covariates=["price"]),
        "naive": Recipe(sales, model=naive, bounds=(0, None), outliers=False),
        "ensemble": Recipe(sales, model=models.Ensemble(pair, priors=[1, 2])),
        "best_of": Recipe(sales, model=models.BestOf(pair)),
        "fine_tuned": Recipe(sales, plan, model=models.FineTuned(n_samples=500)),
        "covariate_network": Recipe(sales, plan, model=models.CovariateNetwork(n_samples=500)),
        "lag_network": Recipe(sales, plan, model=network),
        "dynamic_regression": Recipe(sales, plan, model=models.DynamicRegression(naive)),
        "several_ids": Recipe(several, plan, id_col=["unique_id", "item"]),
        "regions": Recipe(sales, plan.assign(land="AU-VIC"), holidays="land"),
        "market": Recipe(trading, holidays="NYSE"),
        "aggregated": Recipe(orders, prices, freq="day", aggregate="sum"),
        "custom_freq": Recipe(orders, freq=weekdays, aggregate="mean"),
        "logger": Recipe(series(dated("min").index + pd.to_timedelta(wave(60) * 9, "ms"))),
        "enum": Recipe(pl.from_pandas(sales).cast({"unique_id": pl.Enum(["c", "b", "a", "z"])})),
        **{f"{name}_ids": Recipe(long(values)) for name, values in ids.items()},
    }


def recipes():
    first = times_recipes() | tables_recipes() | covariates_recipes() | regressors_recipes()
    return first | later_recipes() if hasattr(skly.Forecaster(), "model") else first


def as_plain(forecast):
    """A forecast of any library: its ids and times as text, their types, and its numbers."""
    library = type(forecast).__module__.partition(".")[0]
    if library == "pandas":
        forecast = forecast.reset_index(drop=len(forecast.columns) > 5).rename(columns=str)
    table = nw.from_native(forecast)
    keys = table.columns[:-5]
    return {
        "library": library,
        "types": {name: type(table.schema[name]).__name__ for name in keys},
        "keys": [list(map(str, table[name].to_list())) for name in keys],
        "numbers": table.drop(keys).to_numpy().tolist(),
    }


def write_archive(path):
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for name, recipe in recipes().items():
            forecaster = recipe.fit()
            if name in ("fine_tuned", "covariate_network"):  # this nearly halves the archive
                weights = forecaster.model_.network_.parameters
                weights[:] = weights.astype(np.float16)
            forecaster.save(Path(folder, f"{name}.skly"))
            Path(folder, f"{name}.json").write_text(json.dumps(as_plain(forecaster.predict())))
        with tarfile.open(path, "w:xz") as archive:
            for file in sorted(Path(folder).iterdir()):
                member = tarfile.TarInfo(file.name)  # without an owner or a date
                member.size = file.stat().st_size
                archive.addfile(member, io.BytesIO(file.read_bytes()))


if __name__ == "__main__":
    (release,) = sys.argv[1:]
    write_archive(Path(__file__).parent / "saved" / f"{release}.txz")
