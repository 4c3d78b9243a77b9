"""Saved models keep opening, whole, in every later release."""

import dataclasses
import json
import sys
import warnings
from collections import defaultdict
from functools import cache
from inspect import isabstract, isclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn
from packaging.version import Version
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator

import skly
from skly.data.calendars import months
from skly.persistence import kinds, state
from skly.persistence.schema import SCHEMA

pytestmark = pytest.mark.filterwarnings("ignore::skly.DataNotice")
SAVED = Path(__file__).parent / "saved"
RELEASES = sorted((archive.stem for archive in SAVED.glob("*.txz")), key=Version)
NEWEST = RELEASES[-1]
HOMES = ("skly.models", "skly.regressors")
ADVICE = (
    "Raise the component's version in skly/persistence/kinds.py, unless that version is not yet "
    "released. Then run tests/persistence/write_files.py for the coming release."
)


def load(path, content=None):
    """The forecaster, and the notice that it was trained again, or else None."""
    if content is not None:
        path.write_bytes(content)
    with warnings.catch_warnings(record=True, action="always") as caught:
        forecaster = skly.load(path)
    messages = (str(one.message) for one in caught if one.category is skly.DataNotice)
    return forecaster, next((one for one in messages if "trained again" in one), None)


def outline(members):
    """By component, version and place in it: the names of the fields and of the features."""
    found = defaultdict(set)

    def visit(node, place):
        if isinstance(node, list):
            for item in node:
                visit(item, place)
        elif isinstance(node, dict):
            if component := node.get("$component"):
                place = component["kind"], component["version"]
            fields = component["fields"] if component else node.get("$record")
            if fields is not None:
                found[place].add((*sorted(fields), str(fields.get("names"))))
            for key, item in (fields or node).items():
                visit(item, (*place, key))

    visit(json.loads(members["state.json"]), ())
    return found


def test_a_released_file_opens_whole(release, name, released, recipes, fitted, as_plain, path):
    content, then = released(release, name)
    loaded, notice = load(path, content)
    now, today = as_plain(loaded.predict()), fitted(name)
    assert now | {"numbers": None} == then | {"numbers": None}
    assert stored_rows(loaded) == stored_rows(today)
    assert type(loaded.model or loaded.regressor) is type(today.model or today.regressor)
    if notice is None:
        np.testing.assert_allclose(now["numbers"], then["numbers"], rtol=1e-4, err_msg=ADVICE)
    else:
        assert release != NEWEST or "scikit-learn" in notice, ADVICE
        recipe = recipes[name]
        with warnings.catch_warnings(action="ignore"):
            fresh = skly.Forecaster(**recipe.parameters | {"regressor": loaded.regressor})
            assert now["numbers"] == as_plain(fresh.fit(*recipe.whole).predict())["numbers"]


def stored_rows(forecaster):
    rows = forecaster._history.rows
    return rows.ids.tolist(), rows.ticks.tolist(), rows.values.astype(str).tolist()


def test_fields_and_features_change_only_with_a_version(recipe, released, saved, members_of):
    now = outline(members_of(saved(recipe)))
    for release in RELEASES[1:]:  # the first kept no state that is read
        if content := released(release, recipe):
            then = outline(members_of(content[0]))
            assert [at for at in then if at in now and then[at] != now[at]] == [], ADVICE


def test_the_outline_shows_a_new_field_and_a_renamed_feature(saved, members_of):
    members = members_of(saved("lag_network"))
    for old, new in ('"lookback":', '"more": 1, "lookback":'), ('"price', '"cost'):
        changed = outline({"state.json": members["state.json"].decode().replace(old, new)})
        assert changed.keys() == outline(members).keys()
        assert changed != outline(members)


@pytest.mark.parametrize("file", sorted(SAVED.glob("version_1/*.json")), ids=lambda file: file.stem)
def test_larger_files_of_version_1_open_whole(file):
    loaded, notice = load(file.with_suffix(".skly"))
    assert "format version 1" in notice
    for name, value in json.loads(file.read_text()).items():
        assert str(loaded.get_params()[name]).startswith(value)
    now, then = loaded.predict(), pd.read_parquet(file.with_suffix(".forecast.parquet"))
    assert now.index.equals(then.index)
    assert now.iloc[:, :-5].astype(str).equals(then.iloc[:, :-5].astype(str))
    width = (then["hi_80"] - then["lo_80"]).mean()
    assert (now["forecast"] - then["forecast"]).abs().mean() < 0.4 * width
    with pytest.warns(skly.DataNotice, match="replace"):
        loaded.update(pd.read_parquet(file.with_suffix(".oldest.parquet")))


def test_the_test_file_of_version_1_opens_and_is_saved_anew(path):
    loaded, _ = load(SAVED / "version_1/promotions.skly")
    then = pd.read_csv(SAVED / "version_1/promotions.csv", index_col=0, parse_dates=True)
    now = loaded.predict()
    assert now.index.tolist() == then.index.tolist()
    assert (np.abs(now["forecast"].to_numpy() / then["forecast"] - 1) < 0.03).all()
    assert (loaded.regressor.hidden_layer_sizes, loaded.covariates_) == ((4,), ("promo",))
    loaded.save(path)
    again, notice = load(path)
    assert notice is None
    assert_frame_equal(again.predict(), now, check_exact=True)


def test_version_1_needs_no_skops_for_a_plain_regressor(released, path, monkeypatch):
    monkeypatch.setitem(sys.modules, "skops.io", None)
    loaded, _ = load(path, released("0.1.0", "network_in_pipeline")[0])
    assert loaded.regressor[1].n_lags == 3
    assert loaded.regressor[2].get_params()["hidden_layer_sizes"] == (4,)


@pytest.fixture
def renamed(monkeypatch):
    """Give every class that a file can hold another name and module."""
    records = [cls for classes in state._record_classes().values() for cls in classes]
    classes = {*kinds.KIND_OF, *records, *(entry.cls for entry in SCHEMA.values())}
    names = {cls: cls.__name__ for cls in classes}
    for cls, name in names.items():
        monkeypatch.setattr(sys.modules[cls.__module__], f"Renamed{name}", cls, raising=False)
        monkeypatch.setattr(cls, "__module__", "skly.models.elsewhere")
        cls.__name__ = cls.__qualname__ = f"Renamed{name}"
    monkeypatch.setattr(state, "_record_classes", cache(state._record_classes.__wrapped__))
    yield
    for cls, name in names.items():
        cls.__name__ = cls.__qualname__ = name


@pytest.mark.usefixtures("renamed")
def test_renamed_classes_still_load(released, as_plain, path):
    for name in "default", "fine_tuned", "lag_network", "best_of", "dbn_sga":
        content, then = released(NEWEST, name)
        loaded, notice = load(path, content)
        assert (notice, type(loaded.model_).__name__[:7]) == (None, "Renamed")
        np.testing.assert_allclose(as_plain(loaded.predict())["numbers"], then["numbers"], 1e-4)
    assert load(SAVED / "version_1/network.skly")[0].n_lags_ == 14


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("lag_network", '"inputs", "version": ', '"inputs", "version": 9', "inputs is of another"),
        ("lag_network", '"lookback"', '"look_back"', "other fields"),
        ("naive", '"kind": "naive"', '"kind": "simple"', "has no simple"),
        ("default", kinds.shipped_fingerprint(), "0", "other pretrained weights"),
        ("fine_tuned", kinds.shipped_fingerprint(), "0", "other pretrained weights"),
        ("regions", sklearn.__version__, "0.9", "scikit-learn 0.9"),
        ("aggregated", '"version": ', '"version": 9', "another version"),
    ],
    ids=range(7),
)
def test_state_of_no_use_is_trained_again(fitted, saved, members_of, forge, name, old, new, cause):
    members = members_of(saved(name))
    changed = members["state.json"].replace(old.encode(), new.encode())
    loaded, notice = load(forge(members | {"state.json": changed}))
    assert cause in notice
    assert_frame_equal(loaded.predict(), fitted(name).predict(), check_exact=True)


def test_the_fingerprint_covers_the_weights_and_the_features(monkeypatch):
    network, fingerprint = kinds.shipped_network().copy(), kinds.shipped_fingerprint.__wrapped__
    monkeypatch.setattr(kinds, "shipped_network", lambda: network)
    found = [fingerprint()]
    network.coefs[-1][0, 0] += 1e-3
    found.append(fingerprint())
    monkeypatch.setattr(kinds, "FEATURE_NAMES", kinds.FEATURE_NAMES[::-1])
    assert len({*found, fingerprint()}) == 3


def test_the_newest_archive_holds_every_model(recipes, released, members_of):
    files = (members_of(released(NEWEST, name)[0]) for name in recipes)
    assert {place[0] for members in files for place in outline(members)} == set(kinds.KINDS)
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(HOMES)]
    classes = {one for module in modules for one in vars(module).values() if isclass(one)}
    leaves = {
        cls
        for cls in classes
        if cls.__module__.startswith(HOMES)
        and issubclass(cls, BaseEstimator)
        and not (isabstract(cls) or cls.__subclasses__())
    }
    assert leaves <= set(kinds.KIND_OF)


def test_the_schema_holds_every_field_of_the_data():
    left_out = {}
    for name, (cls, attributes) in SCHEMA.items():
        fields = getattr(cls, "_fields", None) or [one.name for one in dataclasses.fields(cls)]
        if missing := set(fields) - set(attributes.values()):
            left_out[name] = missing
    del left_out["covariate"]  # the rest is learnt, and saved as state
    assert left_out == {"covariates": {"plan"}}  # which lasts for one call


def test_the_rules_of_months_keep_their_numbers():
    """Files name a rule by its position, so a new rule goes at the end."""
    phrases = [months._RULES[number][2] for number in (0, 30, 31, 33, 67, 68, 120)]
    assert phrases == [
        "{} ends",
        "day 30 of each {}",
        "last weekday of each {}",
        "last Monday of each {}",
        "fourth Sunday of each {}",
        "day 2 of each {}, or the next weekday",
        "day 30 of each {}, or the weekday before",
    ]
