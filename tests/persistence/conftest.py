import hashlib
import io
import json
import runpy
import tarfile
import warnings
import zipfile
from functools import cache
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
SCRIPT = runpy.run_path(str(FOLDER / "write_files.py"))
RECIPES = SCRIPT["recipes"]()


def read_archive(path):
    with tarfile.open(path) as archive:
        files = {member.name: archive.extractfile(member).read() for member in archive}
    names = sorted({Path(name).stem for name in files})
    return {name: (files[f"{name}.skly"], json.loads(files[f"{name}.json"])) for name in names}


ARCHIVES = {path.stem: read_archive(path) for path in sorted(FOLDER.glob("saved/*.txz"))}


def pytest_generate_tests(metafunc):
    """`recipe` takes the name of every recipe; `release` and `name`, every file of an archive."""
    if "recipe" in metafunc.fixturenames:
        metafunc.parametrize("recipe", RECIPES)
    if "release" in metafunc.fixturenames:
        files = [(release, name) for release in ARCHIVES for name in ARCHIVES[release]]
        metafunc.parametrize(("release", "name"), files)


@pytest.fixture(scope="session")
def recipes():
    return RECIPES


@pytest.fixture(scope="session")
def as_plain():
    return SCRIPT["as_plain"]


@pytest.fixture(scope="session")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("models") / "sales.skly"


@pytest.fixture(scope="session")
def fitted():
    """The forecaster of a recipe. Tests share it, so copy it before an update."""

    @cache
    def fit(name):
        with warnings.catch_warnings(action="ignore"):
            return RECIPES[name].fit()

    return fit


@pytest.fixture(scope="session")
def saved(fitted, path):
    """The file that this code writes for a recipe."""

    @cache
    def save(name):
        fitted(name).save(path)
        return path.read_bytes()

    return save


@pytest.fixture(scope="session")
def released():
    """The file that a release wrote for a recipe, and its forecast then."""
    return lambda release, name: ARCHIVES[release].get(name)


@pytest.fixture(scope="session")
def members_of():
    def read(content):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}

    return read


@pytest.fixture(scope="session")
def forge(path):
    """Write any members with a right checksum."""

    def write(members, compression=zipfile.ZIP_STORED):
        file = io.BytesIO()
        with zipfile.ZipFile(file, "w", compression) as archive:
            archive.comment = bytes(64)
            for name, member in members.items():
                archive.writestr(name, member)
        body = file.getvalue()[:-64]
        path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())
        return path

    return write
