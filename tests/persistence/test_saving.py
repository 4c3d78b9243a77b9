import hashlib
import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skly
from skly.persistence import FORMAT_VERSION
from skly.persistence.regressors import dump_regressor

SAVED = Path(__file__).parent / "saved"
CURRENT = SAVED / f"version_{FORMAT_VERSION}.skly"


class HomeMade(Ridge):
    pass


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "sales.skly"


def members():
    with zipfile.ZipFile(CURRENT) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def forge(path, content, compression=zipfile.ZIP_STORED):
    """Write any members with a right checksum."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        archive.comment = bytes(64)
        for name, member in content.items():
            archive.writestr(name, member)
    body = file.getvalue()[:-64]
    path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


def test_a_new_process_gives_identical_forecasts_and_updates(make_panel, path):
    table = make_panel()
    forecaster = skly.Forecaster(5, random_state=0).fit(table[:-3])
    forecaster.save(path)
    script = (
        "import pickle, sys, skly; f = skly.load(sys.argv[1]); new = pickle.load(sys.stdin.buffer);"
        "assert 'skops' not in sys.modules;"
        "pickle.dump((f.predict(), f.update(new).predict()), sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, path], input=pickle.dumps(table[-3:]), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    loaded, updated = pickle.loads(done.stdout)
    assert_frame_equal(loaded, forecaster.predict(), check_exact=True)
    assert_frame_equal(updated, forecaster.update(table[-3:]).predict(), check_exact=True)


@settings(max_examples=15)
@given(
    st.sampled_from(["D", "B", "h", "ME", "SMS", "2B"]),
    st.sampled_from([None, "UTC", "Europe/Paris", "+05:30"]),
    st.sampled_from([["é\x00=1", "b"], [3, 1], [1, "1"], ["only"]]),
)
def test_any_table_survives_saving(quick, path, freq, zone, ids):
    times = pd.date_range("2024-03-01", periods=40, freq=freq, tz=zone)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(40, len(ids))), times, ids)
    forecaster = quick(2, season=[2, 4]).fit(wide)
    forecaster.save(path)
    loaded = skly.load(path)
    assert_frame_equal(loaded.predict(), forecaster.predict(), check_exact=True)
    assert repr(loaded) == repr(forecaster)


def test_a_polars_model_stays_one(quick, make_panel, path):
    forecaster = quick().fit(pl.from_pandas(make_panel()))
    forecaster.save(path)
    assert skly.load(path).predict().equals(forecaster.predict())


@pytest.mark.parametrize(
    "name",
    ["BackpropMLPRegressor", "LyapunovMLPRegressor", "DBNBackpropRegressor", "DBNSGARegressor"],
)
def test_our_networks_need_no_skops(quick, make_panel, path, monkeypatch, name):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    forecaster = quick(2, regressor=getattr(skly, name)(max_iter=3)).fit(make_panel())
    forecaster.save(path)
    assert_frame_equal(skly.load(path).predict(), forecaster.predict(), check_exact=True)


@pytest.mark.parametrize(
    "regressor",
    [
        RandomForestRegressor(2),
        HistGradientBoostingRegressor(max_iter=2),
        make_pipeline(StandardScaler(), skly.BackpropMLPRegressor(max_iter=3)),
    ],
    ids=lambda regressor: type(regressor).__name__,
)
def test_scikit_learn_regressors_are_saved(quick, make_panel, path, regressor):
    forecaster = quick(1, regressor=regressor).fit(make_panel())
    forecaster.save(path)
    assert_frame_equal(skly.load(path).predict(), forecaster.predict(), check_exact=True)


def test_an_untrusted_regressor_is_refused_and_the_older_file_stays(quick, make_panel, tmp_path):
    path = tmp_path / "sales.skly"
    path.write_bytes(b"older")
    with pytest.raises(ValueError, match=r"HomeMade cannot be saved safely.*pickle"):
        quick(regressor=HomeMade()).fit(make_panel()).save(path)
    assert path.read_bytes() == b"older"
    assert list(tmp_path.iterdir()) == [path]


def test_a_tree_that_points_outside_itself_is_refused():
    forest = RandomForestRegressor(1).fit(np.eye(5), np.arange(5))
    forest.estimators_[0].tree_.children_left[0] = 10**6
    with pytest.raises(ValueError, match="leads outside"):
        dump_regressor(forest)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_version_still_loads(version):
    forecast = skly.load(SAVED / f"version_{version}.skly").predict()
    expected = pd.read_csv(SAVED / f"version_{version}.csv", index_col=0, parse_dates=True)
    assert forecast.index.tolist() == expected.index.tolist()
    np.testing.assert_allclose(forecast, expected, rtol=1e-4)


@settings(max_examples=150)
@given(st.integers(0, 10**9), st.integers(1, 255), st.booleans())
def test_any_changed_byte_or_truncation_is_refused(path, position, flip, truncates):
    content = bytearray(CURRENT.read_bytes())
    position %= len(content)
    content[position] ^= flip
    path.write_bytes(content[:position] if truncates else content)
    with pytest.raises(ValueError, match=r"sales\.skly"):
        skly.load(path)


@pytest.mark.parametrize("content", [b"", b"ds,y\n1,2\n", pickle.dumps(Ridge())])
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=r"sales\.skly is not a skly model"):
        skly.load(path)


def test_a_newer_or_compressed_file_is_refused(path):
    header = json.dumps({"format": "skly model", "version": FORMAT_VERSION + 1})
    forge(path, members() | {"header.json": header})
    with pytest.raises(ValueError, match=r"sales\.skly.*newer.*Upgrade"):
        skly.load(path)
    forge(path, members(), zipfile.ZIP_DEFLATED)
    with pytest.raises(ValueError, match=r"sales\.skly"):
        skly.load(path)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ('{"object": ["pathlib.Path", {}]}', "unknown class"),
        ('{"object": ["regressors.BackpropMLPRegressor", {"predict": 1}]}', "replaces a method"),
        ('{"array": ["data/0.bin", "|O", [1], false]}', "array of the type"),
        ('{"array": ["data/0.bin", "|u1", [1000000000000], false]}', "reshape"),
        (json.dumps([{"array": ["data/0.bin", "|u1", [-1], False]}] * 2), "twice"),
        ("[" * 100_000, "recursion"),
    ],
    ids=range(6),
)
def test_a_forged_file_gets_no_further_than_an_error(path, model, cause):
    forge(path, members() | {"model.json": model})
    with pytest.raises(ValueError, match=rf"sales\.skly.*{cause}"):
        skly.load(path)


@settings(max_examples=100)
@given(st.integers(0, 10**6), st.integers(0, 10**6), st.binary(max_size=16))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_forged_array_loads_or_is_refused(path, which, position, noise):
    content = members()
    name = [name for name in content if name.startswith("data/")][which % (len(content) - 2)]
    at = position % (len(content[name]) + 1)
    forge(path, content | {name: content[name][:at] + noise + content[name][at + len(noise) :]})
    assert_loads_or_is_refused(path)


def assert_loads_or_is_refused(path):
    try:
        outcome = skly.load(path)
    except ValueError as error:
        outcome = str(error)
    assert isinstance(outcome, skly.Forecaster) or "sales.skly" in outcome


def replace_node(node, countdown, value):
    """Replace one node of a JSON tree, counting depth first."""
    countdown[0] -= 1
    if countdown[0] == 0:
        return value
    if isinstance(node, list):
        return [replace_node(item, countdown, value) for item in node]
    if isinstance(node, dict):
        return {key: replace_node(item, countdown, value) for key, item in node.items()}
    return node


@settings(max_examples=150)
@given(st.integers(1, 10**6), st.sampled_from([None, 0, -1, 10**15, 1e300, "x", [], {}, True]))
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_forged_entry_loads_or_is_refused(path, position, value):
    content, count = members(), [0]
    model = replace_node(json.loads(content["model.json"]), count, None)
    model = replace_node(model, [1 + position % -count[0]], value)
    forge(path, content | {"model.json": json.dumps(model)})
    assert_loads_or_is_refused(path)
