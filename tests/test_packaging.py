"""What pyproject.toml promises: its lowest versions, and its extras."""

import importlib
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parent.parent


def versions(lines):
    requirements = [Requirement(line) for line in lines if not line.startswith("#")]
    return {each.name: Version(bound.version) for each in requirements for bound in each.specifier}


def test_the_lowest_versions_that_are_checked_are_the_declared_ones():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [line for lines in project["optional-dependencies"].values() for line in lines]
    declared = versions(project["dependencies"] + extras)
    checked = versions((ROOT / ".ci/lowest-constraints.txt").read_text().splitlines())
    assert checked == declared | {"distributed": declared["dask"]}


@pytest.mark.parametrize(
    ("module", "library", "extra"),
    [
        ("skly.plotting", "matplotlib", "plot"),
        ("skly.sktime", "sktime", "sktime"),
        ("skly.fitted.distributed", "dask", "dask"),
    ],
)
def test_a_missing_extra_names_the_command_that_installs_it(monkeypatch, module, library, extra):
    for name in [library, *sys.modules]:
        if name.partition(".")[0] == library:
            monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(ImportError, match=rf'pip install "\.\[{extra}\]"'):
        importlib.import_module(module)
