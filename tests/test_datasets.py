import hashlib
import shutil
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from skly import datasets

rdata = pytest.importorskip("rdata")
STEPS = np.arange(1.0, 5001).reshape(5, 1000).T


@pytest.fixture(autouse=True)
def served(tmp_path, monkeypatch):
    """An empty folder on a local server, in place of the published address for every test."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(datasets, "_CATS_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(datasets, "fetch_file", partial(datasets.fetch_file, n_retries=0))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder
        server.shutdown()


@pytest.fixture
def published(served, monkeypatch):
    """Files of the published shape, in which each value is its own step."""
    for name, values in {"CATS": STEPS[:980], "CATS.cont": STEPS[980:]}.items():
        path = served / f"{name}.rda"
        rdata.write_rda(path, {name: pd.DataFrame(values).add_prefix("V")})
        sha256 = hashlib.sha256(path.read_bytes()).hexdigest()
        monkeypatch.setitem(datasets._CATS_HASHES, name, sha256)
    return served


def test_downloads_once_and_keeps_known_and_hidden_apart(published, tmp_path):
    home = tmp_path / "new" / "home"
    cats = datasets.fetch_cats(str(home))
    blocks = np.r_[981:1001, 1981:2001, 2981:3001, 3981:4001, 4981:5001]
    assert cats["hidden"].dropna().to_dict() == {t: t for t in blocks}
    assert cats["known"].dropna().to_dict() == {t: t for t in range(1, 5001) if t not in blocks}
    shutil.rmtree(published)
    pd.testing.assert_frame_equal(datasets.fetch_cats(home), cats)


def test_the_default_home_is_in_that_of_scikit_learn(published, tmp_path, monkeypatch):
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    datasets.fetch_cats()
    assert {path.name for path in (tmp_path / "skly").iterdir()} == {"CATS.rda", "CATS.cont.rda"}


def test_a_download_with_the_wrong_hash_is_refused_and_not_kept(published, tmp_path):
    (published / "CATS.rda").write_bytes(b"something else")
    with pytest.raises(OSError, match=r"checksum of CATS\.rda"):
        datasets.fetch_cats(tmp_path / "home")
    assert not list((tmp_path / "home").iterdir())


def test_a_damaged_copy_is_downloaded_again(published, tmp_path):
    (tmp_path / "CATS.rda").write_bytes(b"half a file")
    with pytest.warns(UserWarning, match="checksum"):
        assert datasets.fetch_cats(tmp_path)["known"][1] == 1


def test_a_failed_download_names_the_file_and_the_way_out(tmp_path):
    with pytest.raises(OSError, match=r"CATS\.rda: HTTP Error 404.*\n.*put a copy"):
        datasets.fetch_cats(tmp_path)


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(ImportError, match=r"\[datasets\]"):
        datasets.fetch_cats(tmp_path)


def test_the_published_files_have_the_pinned_hashes(data_folder, tmp_path):
    for path in data_folder.glob("CATS*.rda"):
        shutil.copy(path, tmp_path)
    table = pd.read_csv(data_folder / "cats.csv", index_col="t")
    cats = datasets.fetch_cats(tmp_path)
    np.testing.assert_allclose(cats["known"], table["y"].where(table["held_out"] == 0))
    np.testing.assert_array_equal(cats["hidden"].notna(), table["held_out"] == 1)
