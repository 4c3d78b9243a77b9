"""A terminal shows the progress of a long call, and nothing else ever does."""

import errno
import io
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest

import skly
from skly import _progress
from skly.cli import main
from skly.models import Naive

VALUES = np.random.default_rng(0).normal(20, 1, 80)


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def screen(self):
        """The lines that stay, where a carriage return writes over its line."""
        lines = []
        for written in self.getvalue().split("\n"):
            line = ""
            for part in written.split("\r"):
                line = part + line[len(part) :]
            lines.append(line.rstrip())
        return lines


@pytest.fixture
def shown(monkeypatch):
    def run(call, stream=Terminal, quiet_seconds=0):
        monkeypatch.setattr(_progress, "QUIET_SECONDS", quiet_seconds)
        monkeypatch.setattr(sys, "stderr", stream())
        monkeypatch.setenv("COLUMNS", "100")
        call()
        return sys.stderr

    return run


def fit(**parameters):
    return skly.Forecaster(4, model=Naive(), **parameters).fit(VALUES)


def test_a_long_fit_shows_its_stage_and_leaves_nothing(shown):
    terminal = shown(fit)
    assert re.search(r"\d:\d\d Training: first pass over 1 series", terminal.getvalue())
    assert terminal.screen() == [""]


@pytest.mark.parametrize("call", ["explain", "predict_total", "simulate", "predict_in_sample"])
def test_other_long_calls_show_theirs(shown, call):
    terminal = shown(getattr(fit(), call))
    assert re.search(r"\d:\d\d \w+ing", terminal.getvalue())
    assert terminal.screen() == [""]


def test_a_fit_outlives_its_terminal(shown):
    class HungUp(Terminal):
        def write(self, text):
            if self.getvalue():
                raise OSError(errno.EIO, "Input/output error")
            return super().write(text)

    fits = []
    assert "Training" in shown(lambda: fits.append(fit()), HungUp).getvalue()
    assert len(fits[0].predict()) == 4


def test_a_short_fit_a_pipe_and_a_pool_stay_silent(shown):
    assert not shown(fit, quiet_seconds=1e6).getvalue()
    assert not shown(fit, io.StringIO).getvalue()
    with ThreadPoolExecutor(1) as pool:
        assert not shown(lambda: pool.submit(fit).result()).getvalue()


def test_the_stages_nest_and_a_name_cannot_steer_the_terminal(shown):
    text = shown(lambda: skly.compare(VALUES, 20, models={"mine\x1b[2J": Naive()})).getvalue()
    assert re.search(r"Comparing: mine\S+ \(1 of 3\): Backtest: fit 1 of 1: Training", text)
    assert "\x1b" not in text


def test_verbose_lines_stay_whole(shown):
    first, *rest = shown(lambda: fit(verbose=True)).screen()
    assert first.startswith("Learning from 1 series")
    assert rest == ["Calibrating the intervals", ""]


def test_the_time_moves_on_within_a_stage_and_an_error_clears_it(shown):
    writes = threading.Semaphore(0)

    class Counting(Terminal):
        def flush(self):
            writes.release()

    def wait_and_fail():
        with suppress(KeyError), _progress.stage("Waiting"):
            assert all(writes.acquire(timeout=60) for _ in range(2))
            raise KeyError

    assert shown(wait_and_fail, Counting).screen() == [""]


def test_the_command_shows_its_stages_at_once(shown, tmp_path):
    np.savetxt(path := tmp_path / "values.csv", VALUES)
    arguments = ["forecast", str(path), "--horizon", "2"]
    terminal = shown(lambda: main(arguments, standalone_mode=False), quiet_seconds=1e6)
    assert "skly forecast: Reading" in terminal.getvalue()
    assert "skly forecast" not in "".join(terminal.screen())
