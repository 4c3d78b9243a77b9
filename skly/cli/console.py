"""What the command says on standard error: notices, progress and refusals."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from numba.core import event

import skly
from skly.io import printable

# Messages name Python's options, as in absent="zero". Here they must name the command's.
_OPTION = re.compile(
    r'"[^"]*"'  # users' text, which stays as it is
    r"|\b(?P<name>(?:id|time|target)(?=_col)|absent|aggregate|bounds|decimal|encoding|freq|holidays"
    r"|horizon|level|missing|past_covariates|season|sheet|total_by|total_over|zone)(?:_col)?"
    r"""=(?:\.\.\.|(?P<value>"[^"]*"|'[^']*'|\w+))"""
)
_EVERY_RUN = "and the result cannot be kept. Set NUMBA_CACHE_DIR to a folder that you may write to."
_REWORDINGS = {
    r"outliers=False": "--keep-outliers",
    r"bounds=\((\S+), (\S+)\)": r"--bounds \1 \2",
    r"\b(by|over)=": r"total_\1=",
    r"day_first=True or day_first=False": "--day-first or --month-first",
    r"give the times their zone, as in tz_localize\(.*?\)": "pass the --zone of the times",
    r"Give predict an X with (every covariate for every step)": r"Lower --horizon, or give \1",
    r" unless X gives (it|one)": "",
    r"Correct X if": "Correct the file if",
    r"Update them to one time, or leave out (those .*) with ids=\.\.\.": r"Drop \1.",
    r"\bregressor=\.\.\.": "--model",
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
    r"^covariates=": "past_covariates=",
}


def say(message: str) -> None:
    click.echo(printable(message), err=True)


@contextmanager
def reporting() -> Iterator[Callable[[], list[str]]]:
    """Give the notices at the end, each once, or else nothing but the refusal.

    Yield a function that lists the notices so far.
    """

    def notices() -> list[str]:
        messages = (each.message for each in caught if issubclass(each.category, UserWarning))
        return list(dict.fromkeys(map(_reworded, messages)))

    with (
        warnings.catch_warnings(record=True) as caught,
        event.install_listener("numba:compile", _CompileNotice()),
    ):
        warnings.simplefilter("always", UserWarning)
        try:
            yield notices
        except BrokenPipeError:
            raise  # click ends quietly when a pipe's reader has had enough
        except (ValueError, OSError, ImportError) as error:
            raise click.ClickException(printable(_reworded(error))) from error
        except MemoryError as error:
            message = "There is not enough memory. Use fewer rows or a shorter --horizon."
            raise click.ClickException(message) from error
    for notice in notices():
        say(f"Notice: {notice}")


def _reworded(message: object) -> str:
    text = str(message)
    for pattern, wording in _REWORDINGS.items():
        text = re.sub(pattern, wording, text)
    return _OPTION.sub(_as_flag, text)


def _as_flag(option: re.Match[str]) -> str:
    name, value = option["name"], option["value"] or ""
    if not name:
        return option[0]
    value = value[1:-1] if re.fullmatch(r"""["'][\w/-]+["']""", value) else value
    return f"--{name.replace('_', '-')} {value}".strip()


class _CompileNotice(event.Listener):
    """Explain the wait when a kernel is not in the cache."""

    has_spoken = False

    def on_start(self, _: event.Event) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            when = "on the first run only." if skly.can_cache() else _EVERY_RUN
            say(f"Compiling for this computer. That takes some seconds, {when}")

    def on_end(self, _: event.Event) -> None:
        pass
