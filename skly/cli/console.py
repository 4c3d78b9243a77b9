"""What the command says on standard error: notices, progress and refusals."""

import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from numba.core import event

from skly.data.rows import LOCALIZE
from skly.data.steps.timeline import RESAMPLE

# The forecaster's advice names Python's parameters. Here it must name the command's options.
_REWORDINGS = {
    re.escape(RESAMPLE): "Sum or average the rows to one per step.",
    re.escape(LOCALIZE): "If a clock change repeats that hour, pass the --zone of the times.",
    r"Give predict an X with (every covariate for every step)": r"Lower --horizon, or give \1",
    r" It counts as unknown unless X gives it": " It counts as unknown",
    r"(?<![\"\w])X has ": "The file has ",
    r", or set the index's freq": "",
    r"To leave out series that have ended, pass ids=\.\.\.": "Drop any series that have ended.",
    r"\b(columns?) of X\b": r"\1",
    r"Fit again once": "Train again, without --load, once",
    r"Use a forecaster for each spacing": "Use a file for each spacing",
    r"Convert them, as in pandas.*": "Write them as 2024-01-31, 2024-01 or 2024-W05.",
    r"; update adds rows": "; --load adds rows",
    r"n_origins=\.\.\., step=\.\.\. or ": "",
    r" or, with refit=False, ": " or ",
    r"\b(id|time|target)_col=\.\.\.": r"--\1",
    r"\b(horizon|season|level)=\.\.\.": r"--\1",
    r'\b(horizon|season|level|absent)="?(\w+)"?': r"--\1 \2",
}


def say(message: str) -> None:
    click.echo(printable(message), err=True)


def printable(text: str) -> str:
    """Show the control characters in users' text, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)


@contextmanager
def reporting() -> Iterator[None]:
    """Give the notices at the end, each once, or else nothing but the refusal."""
    with (
        warnings.catch_warnings(record=True) as caught,
        event.install_listener("numba:compile", _CompileNotice()),
    ):
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except BrokenPipeError:
            raise  # click ends quietly when a pipe's reader has had enough
        except (ValueError, OSError, ImportError) as error:
            raise click.ClickException(printable(_reworded(error))) from error
        except MemoryError as error:
            message = "There is not enough memory. Use fewer rows or a shorter --horizon."
            raise click.ClickException(message) from error
    notices = (each.message for each in caught if issubclass(each.category, UserWarning))
    for notice in dict.fromkeys(map(_reworded, notices)):
        say(f"Notice: {notice}")


def _reworded(message: object) -> str:
    text = str(message)
    for pattern, wording in _REWORDINGS.items():
        text = re.sub(pattern, wording, text)
    return text


class _CompileNotice(event.Listener):
    """Explain the wait when a kernel is not in the cache."""

    has_spoken = False

    def on_start(self, _: event.Event) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            say("Compiling for this computer. That takes some seconds, on the first run only.")

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def progress(stages: int | None = None) -> Iterator[Callable[[str], None]]:
    """Show a bar on a terminal. Yield a function to call as each stage begins."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    columns = ("{task.description}", BarColumn(), TimeElapsedColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=stages, completed=-1)
        yield lambda stage: bar.update(task, description=stage, advance=1, refresh=True)
