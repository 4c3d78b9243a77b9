import os
import signal
import stat
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from skly.io import atomic_write, write_file

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs Unix modes and signals")


def test_a_workbook_keeps_every_digit(tmp_path):
    numbers = np.random.default_rng(0).normal(size=200) * np.logspace(-20, 20, 200)
    write_file(pd.DataFrame({"y": [*numbers, 0.1 + 0.2]}), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet["A"][1:]] == [*numbers, 0.1 + 0.2]


def test_a_workbook_has_formats_and_widths(tmp_path):
    table = {
        "item": ["a rather long name of a product", "007"],
        "year": [2024, 2025],
        "day": pd.to_datetime(["2024-01-01", "2024-01-02"]),
        "hour": pd.to_datetime(["2024-01-01 00:00", "2024-01-01 01:00"]),
        "rate": [0.012345, np.nan],
        "forecast": [12345678.912, 23456789.123],
        "lo_80": [0.123, 5.0],
    }
    write_file(pd.DataFrame(table), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.number_format for cell in sheet[2]] == [
        *("@", "0", "yyyy-mm-dd", "yyyy-mm-dd hh:mm", "#,##0.00000", "#,##0", "#,##0")
    ]
    for letter, shown in {
        "A": table["item"][0],
        "D": "2024-01-01 00:00",
        "F": "12,345,679",
    }.items():
        assert len(shown) < sheet.column_dimensions[letter].width < len(shown) + 5
    assert sheet["E3"].value is None


def test_text_that_excel_would_cut_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r'"note".*32,767'):
        write_file(pd.DataFrame({"note": ["y" * 40_000]}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


@posix_only
def test_a_private_file_stays_private_while_it_is_rewritten(tmp_path):
    path = tmp_path / "model"
    path.touch()
    path.chmod(0o640)
    with atomic_write(path) as file:
        file.write(b"new")
        assert not any(each.stat().st_mode & stat.S_IROTH for each in tmp_path.iterdir())
    assert (stat.S_IMODE(path.stat().st_mode), path.read_bytes()) == (0o640, b"new")


@posix_only
def test_killed_writers_leave_no_pile(tmp_path):
    code = "import os, sys\nfrom skly._atomic import atomic_write\n"
    code += "with atomic_write(sys.argv[1]): os.kill(os.getpid(), 9)"
    for name in "abc":
        done = subprocess.run([sys.executable, "-c", code, tmp_path / name])
        assert (done.returncode, len(os.listdir(tmp_path))) == (-signal.SIGKILL, 1)
    with atomic_write(tmp_path / "d"):
        pass
    assert os.listdir(tmp_path) == ["d"]


def test_writers_in_one_folder_leave_each_other_alone(tmp_path):
    with atomic_write(tmp_path / "a") as first, atomic_write(tmp_path / "b") as second:
        first.write(b"a")
        second.write(b"b")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "a", "b": "b"}
