"""The compile cache, on a small package of two kernels in two files."""

import os
import subprocess
import sys

import pytest

CALLER = """
from skly._engine.compiling import compiled
from kernels.callee import step

@compiled
def run():
    return step()
"""
CALLEE = """
from skly._engine.compiling import jitable

@jitable
def step():
    return {}
"""
SCRIPT = "from kernels.caller import run; print(run(), len(run.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/caller.py").write_text(CALLER)
    (tmp_path / "kernels/callee.py").write_text(CALLEE.format(1))
    return tmp_path / "kernels"


def start(package):
    home = str(package.parent / "home")
    env = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.Popen(command, cwd=package.parent, env=env, stdout=subprocess.PIPE)


def result_and_cache_hits(process):
    return tuple(map(int, process.communicate()[0].split()))


def test_two_processes_may_compile_at_once_and_an_upgrade_compiles_again(package):
    both = [start(package), start(package)]
    assert [result_and_cache_hits(process)[0] for process in both] == [1, 1]
    assert result_and_cache_hits(start(package)) == (1, 1)
    (package / "callee.py").write_text(CALLEE.format(20))
    assert result_and_cache_hits(start(package)) == (20, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no variable for the cache folder")
def test_kernels_run_where_no_folder_is_writable(package):
    # A file in a folder's place stops even root.
    (package / "__pycache__").touch()
    (package.parent / "home").touch()
    assert result_and_cache_hits(start(package)) == (1, 0)
    assert not list(package.parent.rglob("*.nbi"))
