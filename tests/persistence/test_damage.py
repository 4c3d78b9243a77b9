"""Damaged, foreign and forged files get no further than an error that names them."""

import json
import pickle
import zipfile
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

import skly
from skly.persistence import FORMAT_VERSION
from skly.persistence.foreign import parts_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::skly.DataNotice")


@pytest.fixture(scope="module")
def content(saved):
    return saved("dbn")


@pytest.fixture(scope="module", params=["version 1", "version 2"])
def members(request, released, saved, members_of):
    """A small file with covariates."""
    is_old = request.param == "version 1"
    return members_of(released("0.1.0", "covariates")[0] if is_old else saved("lag_network"))


@settings(max_examples=150)
@given(st.integers(0, 10**9), st.integers(1, 255), st.booleans())
def test_any_changed_byte_or_truncation_is_refused(path, content, position, flip, truncates):
    content = bytearray(content)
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


def test_a_newer_or_compressed_file_is_refused(path, members, forge):
    header = json.dumps({"format": "skly model", "version": FORMAT_VERSION + 1})
    with pytest.raises(ValueError, match=r"sales\.skly.*newer.*Upgrade"):
        skly.load(forge(members | {"header.json": header}))
    with pytest.raises(ValueError, match=r"sales\.skly is not a skly model"):
        skly.load(forge(members, zipfile.ZIP_DEFLATED))


def test_a_tree_that_points_outside_itself_is_refused(fitted, path, monkeypatch):
    forecaster = deepcopy(fitted("forest"))
    tree = next(part for part, _ in parts_of(forecaster.model_) if hasattr(part, "children_left"))
    tree.children_left[0] = 10**6
    with monkeypatch.context() as forger:
        forger.setattr("skly.persistence.files.check_trees", id)
        forecaster.save(path)
    with pytest.raises(ValueError, match=r"sales\.skly.*leads outside"):
        skly.load(path)
    with pytest.raises(ValueError, match="leads outside"):
        forecaster.save(path)


def array(dtype="|u1", shape=(-1,)):
    return {"$array": ["extra.bin", dtype, shape, False]}


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({"$object": {"class": "pathlib.Path", "fields": {}}}, "only code that you name"),
        ({"$estimator": {"class": "sklearn.datasets.fetch_file"}}, "only code that you name"),
        ({"$trusted": "sklearn.conftest.np"}, "only code that you name"),
        ({"$frequency": ["__loader__", 1, False, {}]}, "can use"),
        ({"$component": {"kind": "naive", "version": 1, "fields": {"fit": 1}}}, "a method"),
        ({"$pickle": ""}, "unknown kind"),
        (array("|O"), "array of the type"),
        (array(shape=[10**12]), "reshape"),
        ([array(), array()], "twice"),
        ({"fitted": 1}, "not that of its data"),
        ("[" * 100_000, "recursion"),
    ],
    ids=range(11),
)
def test_a_forged_state_is_refused(content, members_of, forge, state, cause):
    text = state if isinstance(state, str) else json.dumps(state)
    with pytest.raises(ValueError, match=rf"sales\.skly.*{cause}"):
        skly.load(forge(members_of(content) | {"state.json": text, "extra.bin": bytes(8)}))


def test_training_again_uses_no_cache_folder(saved, members_of, forge, tmp_path):
    members = members_of(saved("pipeline"))
    data = members["data.json"].decode().replace('"memory": null', f'"memory": "{tmp_path}"')
    assert str(tmp_path) in data
    outdated = json.dumps({"$component": {"kind": "gone"}})
    loaded = skly.load(forge(members | {"data.json": data, "state.json": outdated}))
    assert loaded.regressor.memory is None
    assert not list(tmp_path.iterdir())


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(0, 10**6), st.binary(max_size=16))
def test_any_forged_array_loads_or_is_refused(members, forge, which, position, noise):
    names = [name for name in members if name.endswith(".bin")]
    member = members[name := names[which % len(names)]]
    at = position % (len(member) + 1)
    changed = member[:at] + noise + member[at + len(noise) :]
    assert_loads_or_is_refused(forge(members | {name: changed}))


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


@settings(max_examples=50)
@given(st.integers(1, 10**6), st.sampled_from([None, 0, -1, 10**15, 1e300, "x", [], {}, True]))
def test_any_forged_entry_loads_or_is_refused(members, forge, position, value):
    names = [name for name in members if name.endswith(".json") and name != "header.json"]
    name, count = names[position % len(names)], [0]
    tree = replace_node(json.loads(members[name]), count, None)
    tree = replace_node(tree, [1 + position % -count[0]], value)
    assert_loads_or_is_refused(forge(members | {name: json.dumps(tree)}))
