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
SCRIPT = """
from kernels.caller import run
from skly._engine.compiling import can_cache

print(run(), len(run.stats.cache_hits), int(can_cache()))
"""


@pytest.fixture
def package(tmp_path):
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/caller.py").write_text(CALLER)
    (tmp_path / "kernels/callee.py").write_text(CALLEE.format(1))
    return tmp_path / "kernels"


def start(package, **variables):
    home = str(package.parent / "home")
    env = os.environ | {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-c", SCRIPT]
    return subprocess.Popen(command, cwd=package.parent, env=env, stdout=subprocess.PIPE)


def outcome(process):
    """The result, the number of cache hits, and whether a later process will have one."""
    return tuple(map(int, process.communicate()[0].split()))


def test_two_processes_may_compile_at_once_and_an_upgrade_compiles_again(package):
    both = [start(package), start(package)]
    assert [outcome(process)[0] for process in both] == [1, 1]
    assert outcome(start(package)) == (1, 1, 1)
    (package / "callee.py").write_text(CALLEE.format(20))
    assert outcome(start(package)) == (20, 0, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no variable for the cache folder")
def test_kernels_run_where_no_folder_is_writable(package):
    # A file in a folder's place stops even root.
    (package / "__pycache__").touch()
    (package.parent / "home").touch()
    assert outcome(start(package)) == (1, 0, 0)
    assert not list(package.parent.rglob("*.nbi"))


def zero_the_machine_code(content):
    at = content.index(b".text" if sys.platform != "darwin" else b"__text")
    return content[: at - 400] + bytes(400) + content[at:]


def test_a_damaged_cache_is_compiled_again_and_mended(package):
    outcome(start(package))
    for suffix, damage in [("nbi", lambda content: b""), ("nbc", zero_the_machine_code)]:
        (file,) = package.rglob(f"*.{suffix}")
        file.write_bytes(damage(file.read_bytes()))
        assert outcome(start(package)) == (1, 0, 1)
    assert outcome(start(package)) == (1, 1, 1)

    (index,) = package.rglob("*.nbi")
    index.unlink()
    index.mkdir()  # unwritable even for root
    assert outcome(start(package)) == (1, 0, 0)


def test_kernels_compile_where_the_user_has_switched_numba_off(package):
    assert outcome(start(package, NUMBA_DISABLE_JIT="1")) == (1, 0, 1)
