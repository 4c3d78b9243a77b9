"""One passing line on a terminal, with the stages under way and the time so far.

rich's display would swap ``sys.stderr`` from another thread, or leave its line beside a warning.
"""

import multiprocessing
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from skly._text import printable

QUIET_SECONDS = 3.0
_TICK_SECONDS = 0.25


class _Line(threading.Thread):
    """The cursor rests at its start, so that whatever else is printed takes its place."""

    def __init__(self, delay: float) -> None:
        super().__init__(daemon=True)
        self.stream, self.delay, self.began = sys.stderr, delay, time.monotonic()
        self.stages: list[str] = []
        self.width, self.ended, self.lock = 0, threading.Event(), threading.Lock()
        self.start()

    def run(self) -> None:
        while not self.ended.wait(_TICK_SECONDS):
            self.draw()

    def draw(self) -> None:
        if (seconds := time.monotonic() - self.began) >= self.delay:
            text = f"{seconds // 60:.0f}:{int(seconds) % 60:02} {': '.join(self.stages)}"
            self.write(printable(text)[: shutil.get_terminal_size().columns - 1])

    def write(self, text: str) -> None:
        with self.lock, suppress(OSError):  # a job may outlive its terminal
            if text or self.width:
                self.stream.write(text.ljust(self.width) + "\r")
                self.stream.flush()
            self.width = len(text)


_line: _Line | None = None


@contextmanager
def stage(name: str, at_once: bool = False) -> Iterator[None]:
    """Name a stretch of work. The outermost shows the line after a few seconds, or `at_once`."""
    global _line
    if not _owns_a_terminal():
        yield
        return
    line = _line = _line or _Line(0 if at_once else QUIET_SECONDS)
    line.stages.append(name)
    try:
        line.draw()
        yield
    finally:
        line.stages.pop()
        if not line.stages:
            _line = None
            line.ended.set()
            line.join()
            line.write("")


def say(message: str) -> None:
    """Print to standard error, with nothing left of the line."""
    if _line:
        _line.write("")
    print(message, file=sys.stderr, flush=True)


def _owns_a_terminal() -> bool:
    """The threads and processes of a pool would write over each other."""
    is_first = threading.current_thread() is threading.main_thread()
    is_terminal = getattr(sys.stderr, "isatty", bool)()  # a stand-in may only be able to write
    return is_terminal and is_first and multiprocessing.parent_process() is None
