"""What this code saves, it loads exactly."""

import io
import json
import pickle
import re
import subprocess
import sys
import warnings
import zipfile
from collections import OrderedDict
from copy import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor, VotingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import GammaRegressor, Ridge, TweedieRegressor
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, SplineTransformer
from sklearn.tree import DecisionTreeRegressor

import skly
from skly.models import Ensemble, Naive, Pretrained
from skly.persistence.foreign import Trust
from skly.persistence.values import Reader, Writer

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")
SALES = pd.Series(
    20 + np.random.default_rng(0).normal(size=60), pd.date_range("2024-01-01", periods=60)
)
NETWORK = skly.BackpropMLPRegressor(hidden_layer_sizes=(4,), max_iter=3)


class HomeMade(DecisionTreeRegressor):
    pass


class LastPlusDrift(BaseEstimator):
    def __init__(self, share=1.0):
        self.share = share

    def fit(self, panel, horizon):
        self.drifts_ = {"all": np.mean([np.diff(one).mean() for one in panel.histories()])}
        return self

    def predict_quantiles(self, panel, horizon, probabilities):
        last = np.array([history[-1] for history in panel.histories()])
        steps = self.share * self.drifts_["all"] * np.arange(1, horizon + 1)
        return last[:, None, None] + steps[:, None] + np.asarray(probabilities) - 0.5


def halved(values):
    return values / 2


def load(path, trusted=()):
    with warnings.catch_warnings(action="error"):  # training again would hide a fault
        return skly.load(path, trusted)


def reloaded(forecaster, path, trusted=()):
    forecaster.save(path, trusted)
    loaded = load(path, trusted)
    assert_frame_equal(loaded.predict(), forecaster.predict(), check_exact=True)
    return loaded


def test_every_recipe_comes_back_exactly(recipe, fitted, saved, path):
    forecaster, content = fitted(recipe), saved(recipe)
    path.write_bytes(content)
    loaded = load(path)
    for method in "predict", "history":
        theirs, ours = getattr(loaded, method)(), getattr(forecaster, method)()
        if isinstance(ours, pd.DataFrame):
            assert_frame_equal(theirs, ours, check_exact=True)
        else:
            assert (theirs.equals(ours), theirs.schema) == (True, ours.schema)
    assert re.sub(r"0x\w+", "", repr(loaded)) == re.sub(r"0x\w+", "", repr(forecaster))


def test_a_new_process_gives_identical_results_of_every_kind(fitted, recipes, path):
    forecaster, new = copy(fitted("default")), recipes["default"].data[0][-3:].assign(y=60.0)
    forecaster.save(path)
    calls = "f.predict(), f.explain(), f.predict_total(by=[]), f.simulate(5), f.update(y).predict()"
    script = (
        "import pickle, sys, skly; f = skly.load(sys.argv[1]); y = pickle.load(sys.stdin.buffer);"
        f"assert 'skops' not in sys.modules; pickle.dump(({calls}), sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, path], input=pickle.dumps(new), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert b"trained again" not in done.stderr
    ours = eval(calls, {"f": forecaster, "y": new})
    for theirs, own in zip(pickle.loads(done.stdout), ours, strict=True):
        assert_frame_equal(theirs, own, check_exact=True)


def test_raw_rows_are_kept_for_an_update_within_a_period(path):
    orders = pd.Series(1.0, pd.date_range("2024-01-01", periods=24 * 20 + 18, freq="h"))
    forecaster = skly.Forecaster(model=Naive(), freq="day", aggregate="sum").fit(orders)
    rest = pd.Series(2.0, pd.date_range("2024-01-21 18:00", periods=6, freq="h"))
    assert reloaded(forecaster, path).update(rest).history()["y"].iloc[-1] == 18 + 12


@settings(max_examples=15)
@given(
    st.sampled_from(["D", "B", "h", "ME", "SMS", "2B"]),
    st.sampled_from([None, "UTC", "Europe/Paris", "+05:30", "Etc/GMT+5"]),
    st.sampled_from([["é\x00=1", "b"], [3, 1], [1, "1"], ["only"]]),
)
def test_any_table_survives_saving(path, freq, zone, ids):
    times = pd.date_range("2024-03-01", periods=40, freq=freq, tz=zone)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, len(ids))), times, ids)
    forecaster = skly.Forecaster(2, regressor=Ridge(), season=[2, 4]).fit(wide)
    assert repr(reloaded(forecaster, path)) == repr(forecaster)


@pytest.mark.parametrize("kind", [np.random.RandomState, np.random.default_rng])
def test_a_random_generator_is_kept(path, kind):
    forecaster = skly.Forecaster(model=Naive(), random_state=kind(5)).fit(SALES)
    assert reloaded(forecaster, path).random_state.random() == forecaster.random_state.random()


@pytest.mark.parametrize(
    "freq",
    [
        pd.offsets.CustomBusinessHour(start="08:00", weekmask="Mon Sat", holidays=["2024-01-15"]),
        pd.offsets.QuarterEnd(2, startingMonth=1),
        pd.offsets.FY5253Quarter(weekday=5, variation="last"),
        pd.DateOffset(months=2, days=1),
        pd.offsets.Minute(90),
        pd.Timedelta("36h"),
    ],
    ids=range(6),
)
def test_any_frequency_is_kept(freq):
    members = {}
    text = json.dumps(Writer(members).write(freq, "freq"))
    assert Reader(members.get).read(json.loads(text)) == freq


def test_the_tables_of_an_outside_model_are_kept():
    times = pd.date_range("2024-01-01", periods=2, tz="Europe/Paris", name="day")
    columns = {"a": [1.5, np.nan], 2: pd.Categorical(["x", "y"], ["y", "x"]), "t": times}
    table = pd.DataFrame(columns, times).assign(n=pd.array([1, None], "Int8"), s=["p", None])
    members = {}
    text = json.dumps(Writer(members).write([table, table[2]], "state"))
    again, column = Reader(members.get).read(json.loads(text))
    assert_frame_equal(again, table, check_exact=True)
    assert_series_equal(column, table[2])


def test_saving_again_gives_the_same_bytes(saved, path):
    path.write_bytes(content := saved("default"))
    skly.load(path).save(path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", ["backprop", "lyapunov", "dbn", "dbn_sga"])
def test_our_networks_need_no_skops(fitted, path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    reloaded(fitted(name), path)


@pytest.mark.parametrize(
    "regressor",
    [
        make_pipeline(SelectKBest(f_regression, k=2), TweedieRegressor(power=1.5)),
        make_pipeline(SplineTransformer(), GammaRegressor()).set_output(transform="pandas"),
        TransformedTargetRegressor(NETWORK, func=np.log, inverse_func=np.exp, check_inverse=False),
        VotingRegressor([("ridge", Ridge()), ("network", NETWORK)]),
        GridSearchCV(NETWORK, {"alpha": [0.1]}, cv=TimeSeriesSplit(2)),
        VotingRegressor([("ridge", Ridge())]),
        StackingRegressor([("ridge", Ridge())]),
    ],
    ids=range(7),
)
def test_composite_regressors_are_saved(path, regressor):
    forecaster = skly.Forecaster(regressor=regressor).fit(SALES)
    assert repr(reloaded(forecaster, path)) == repr(forecaster)
    assert b"skly." not in path.read_bytes()


@pytest.mark.parametrize("home", ["numpy", "numpy._core._multiarray_umath"])
def test_a_ufunc_loads_under_the_name_that_any_numpy_gave_it(home):
    with zipfile.ZipFile(io.BytesIO(Trust(()).dump(np.arcsinh))) as archive:
        schema = json.loads(archive.read("schema.json")) | {"__module__": home}
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("schema.json", json.dumps(schema))
    assert Trust(()).load(content.getvalue()) is np.arcsinh


@pytest.mark.parametrize(
    ("parameters", "code"),
    [
        ({"model": LastPlusDrift(0.5)}, LastPlusDrift),
        ({"model": Ensemble([Pretrained(), LastPlusDrift()])}, LastPlusDrift),
        ({"regressor": HomeMade()}, HomeMade),
        ({"regressor": make_pipeline(FunctionTransformer(halved), Ridge())}, halved),
    ],
    ids=range(4),
)
def test_outside_code_must_be_trusted_to_save_and_to_load(tmp_path, parameters, code):
    path, advice = tmp_path / "sales.skly", rf"trusted=\[{code.__name__}\]"
    path.write_bytes(b"older")
    forecaster = skly.Forecaster(3, **parameters).fit(SALES)
    with pytest.raises(ValueError, match=rf"{code.__name__} cannot be saved safely.*{advice}"):
        forecaster.save(path)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"older", [path])

    loaded = reloaded(forecaster, path, [code])
    assert_frame_equal(loaded.predict_total(), forecaster.predict_total(), check_exact=True)
    with pytest.raises(ValueError, match=rf"sales\.skly needs.*{advice}"):
        skly.load(path)


def test_a_trusted_class_may_move_to_another_module(path, monkeypatch):
    forecaster = skly.Forecaster(3, model=LastPlusDrift()).fit(SALES)
    forecaster.save(path, [LastPlusDrift])
    monkeypatch.setattr(LastPlusDrift, "__module__", "shop.models")
    assert_frame_equal(skly.load(path, [LastPlusDrift]).predict(), forecaster.predict())


def test_what_could_not_be_loaded_is_not_saved(tmp_path):
    path = tmp_path / "sales.skly"
    forecaster = skly.Forecaster(regressor=KNeighborsRegressor(algorithm="kd_tree")).fit(SALES)
    with pytest.raises(ValueError, match=r"KDTree cannot be saved safely.*pickle"):
        forecaster.save(path)
    with pytest.raises(ValueError, match=r"trusted=\.\.\. holds 'KDTree'"):
        forecaster.save(path, ["KDTree"])
    forecaster.set_params(regressor=skly.DBNSGARegressor(reward=lambda y, guess: y - guess))
    with pytest.raises(ValueError, match=r"reward=\.\.\. is a lambda"):
        forecaster.save(path)
    forecaster.set_params(regressor=GridSearchCV(Ridge(), OrderedDict(step=[Ridge()])))
    with pytest.raises(ValueError, match=r"OrderedDict.*holds an estimator"):
        forecaster.save(path)
    with pytest.raises(ValueError, match="horizon=0"):
        forecaster.set_params(horizon=0).save(path)

    forecaster = skly.Forecaster(model=LastPlusDrift()).fit(SALES)
    forecaster.model_.itself_ = forecaster.model_
    with pytest.raises(ValueError, match="refers back"):
        forecaster.save(path, [LastPlusDrift])
    assert not path.exists()
