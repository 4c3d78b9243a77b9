"""The commands, their options and their help."""

import atexit
import gc
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from skly import __version__, limits
from skly.cli.paths import check_outputs

MODELS = {
    "auto": None,
    "bp": "BackpropMLPRegressor",
    "lyapunov": "LyapunovMLPRegressor",
    "dbn-bp": "DBNBackpropRegressor",
    "dbn-sga": "DBNSGARegressor",
}
_LISTS = ("--level", "--season")
_LIMIT = r"(?i)-?[\d.]+(?:e[-+]?\d+)?|-?inf|none"
_FIXED_BY_TRAINING = (
    "model", "season", "absent", "freq", "aggregate", "holidays", "past_covariates", "bounds",
    "outliers",
)  # fmt: skip
_NEW_FILE = click.Path(dir_okay=False, readable=False, writable=True, path_type=Path)
_HORIZON = click.IntRange(1, limits.MAX_HORIZON)


class _Command(click.Command):
    """A command that reads a file, and ends every refusal with one plain message."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _shared_parameters()

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Respell ``--level 80 95`` and ``--bounds 0 100`` in ways that click knows."""
        spelled: list[str] = []
        for arg in args:
            option, value = ["", "", *spelled][-2:]
            if option in _LISTS and re.fullmatch(r"\d+\.?\d*", arg):
                spelled.append(option)
            elif option == "--bounds" and re.fullmatch(_LIMIT, value) and re.fullmatch(_LIMIT, arg):
                arg = f"{spelled.pop()},{arg}"
            spelled.append(arg)
        return super().parse_args(ctx, spelled)

    def invoke(self, ctx: click.Context) -> None:
        check_outputs(ctx.params)
        # Imports make many lasting objects, and the garbage collector would keep going over them.
        ctx.call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        try:
            from skly.cli.console import reporting

            with reporting() as ctx.obj:
                super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            ctx.exit(130)


class _Group(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        """On Windows, click would replace ``--target '*'`` with the folder's file names."""
        kwargs["windows_expand_args"] = False
        return super().main(*args, **kwargs)


def _shared_parameters() -> list[click.Parameter]:
    def columns(name: str, text: str) -> click.Option:
        return click.Option([name, f"{name[2:]}_col"], multiple=True, metavar="COLUMN", help=text)

    return [
        click.Argument(["file"], type=click.File("rb")),
        click.Option(
            ["--output"], type=_NEW_FILE, help="Write the result to a .csv, .xlsx or .parquet file."
        ),
        columns("--time", "The column of times. Repeat it for a date and a time of day."),
        columns("--target", "The column of values. Repeat it for several, or give '*' for all."),
        columns("--id", "The column that names the series. Repeat it for several."),
        click.Option(
            ["--freq"],
            metavar="STEP",
            help="Put the rows into steps: minute, hour, day, week, month, quarter, year or 15min.",
        ),
        click.Option(
            ["--aggregate"],
            type=click.Choice(["sum", "mean", "count", "last", "min", "max"]),
            help="What the rows of one step become. Only --id then names series.",
        ),
        click.Option(
            ["--season"],
            type=click.IntRange(1, limits.MAX_SEASON),
            multiple=True,
            metavar="STEPS...",
            help="The seasonal periods, or 1 for none.",
        ),
        click.Option(
            ["--absent"],
            type=click.Choice(["auto", "missing", "zero", "closed"]),
            help="What a time without a row means.",
        ),
        click.Option(
            ["--missing"],
            multiple=True,
            metavar="NUMBER",
            help="A number that stands for a missing value, or none.",
        ),
        click.Option(["--sheet"], metavar="NAME", help="The sheet of a workbook."),
        click.Option(["--encoding"], metavar="NAME", help="Of text in an old one, such as cp1250."),
        click.Option(["--decimal"], type=click.Choice([".", ","]), help="The decimal mark."),
        click.Option(["--day-first/--month-first"], default=None, help="How to read 01/02/2024."),
        click.Option(["--zone"], metavar="NAME", help="The times' zone, such as Europe/Berlin."),
        click.Option(
            ["--seed", "random_state"],
            type=click.IntRange(0, 2**32 - 1),
            default=0,
            metavar="N",
            help="One seed gives one result.  [default: 0]",
        ),
    ]


def _bounds(text: str) -> str | tuple[float | None, ...]:
    if text == "auto":
        return text
    limits = re.split("[,:]", "," if text.lower() == "none" else text.lower())
    if len(limits) != 2:
        raise ValueError("Give two limits, such as 0 100 or 0 none, or give auto or none.")
    return tuple(None if each.strip() in ("", "none") else float(each) for each in limits)


def _model_options(command: Callable[..., None]) -> Callable[..., None]:
    """The options of the commands that train."""
    for option in (
        click.option(
            "--keep-outliers",
            "outliers",
            flag_value=False,
            default=None,
            help="Set no odd value aside.",
        ),
        click.option(
            "--bounds",
            type=_bounds,
            metavar="LOW HIGH",
            help="Limits of the values, such as 0 100 or 0 none.  [default: auto]",
        ),
        click.option(
            "--past-covariates",
            multiple=True,
            metavar="COLUMN",
            help="A driver that is measured, and not known ahead. Repeat it for several.",
        ),
        click.option(
            "--holidays",
            metavar="CODE",
            help="A country, region or market, such as US, DE-BY or NYSE, or a column of them.",
        ),
    ):
        command = option(command)
    return command


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="skly")
def main() -> None:
    """Forecast the time series in a CSV, Excel or Parquet file, as it was exported.

    \b
    Example:
      skly forecast sales.csv --horizon 12
    """


@main.command(cls=_Command)
@click.option("--horizon", type=_HORIZON, metavar="STEPS", help="How far ahead to forecast.")
@click.option(
    "--level",
    type=click.FloatRange(1, 100, max_open=True),
    multiple=True,
    default=(80, 95),
    metavar="PERCENT...",
    help="The intervals.  [default: 80 95]",
)
@click.option(
    "--model", type=click.Choice(list(MODELS)), default="auto", help="The ensemble, or one network."
)
@_model_options
@click.option(
    "--total-by",
    multiple=True,
    metavar="COLUMN",
    help="Give totals for each value of this id, or with 'none' the grand total. Repeatable.",
)
@click.option(
    "--total-over",
    metavar="PERIOD",
    help="Give totals over so many steps, or each week, month, ..., or the whole 'horizon'.",
)
@click.option("--report", type=_NEW_FILE, help="Write a page for people to read, as an .html file.")
@click.option("--plot", type=_NEW_FILE, help="Draw the forecast in a .png, .svg or .pdf file.")
@click.option("--save", type=_NEW_FILE, metavar="MODEL", help="Keep the model and its history.")
@click.option(
    "--load",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="MODEL",
    help="Add FILE's rows to a saved model, and forecast without training.",
)
def forecast(**options: Any) -> None:
    """Forecast each series, with intervals.

    FILE is CSV, Excel or Parquet, or - for standard input. Its times, values and ids are found
    by themselves, and the options overrule what is found.

    \b
    Example: sum order lines by month, and write a page about the next six.
      skly forecast orders.csv --freq month --aggregate sum --horizon 6 --report report.html

    \b
    Example: forecast a year of monthly sales, and a month later move on.
      skly forecast sales.csv --horizon 12 --plot sales.png --save sales.skly
      skly forecast january.csv --load sales.skly --output forecast.xlsx
    """
    if options["load"] is None and options["horizon"] is None:
        raise click.UsageError("Say how many steps to forecast with --horizon.")
    context = click.get_current_context()
    for option in context.command.params if options["load"] else ():
        if option.name in _FIXED_BY_TRAINING and options[option.name] not in ("auto", (), None):
            raise click.UsageError(
                f"{option.opts[0]} is fixed by the saved model. Drop it, or --load."
            )
    from skly.cli.running import run_forecast

    run_forecast(regressor=MODELS[options.pop("model")], notices=context.obj, **options)


@main.command(cls=_Command)
@click.option(
    "--horizon", type=_HORIZON, required=True, metavar="STEPS", help="How far ahead to forecast."
)
@_model_options
def compare(**options: Any) -> None:
    """Backtest the models against simple forecasts.

    The default model and the four networks meet the last value and the seasonal naive forecast,
    on the later part of FILE. A Theil coefficient below 1 is better than the last value.

    \b
    Example: can anything forecast these prices five days ahead?
      skly compare prices.csv --horizon 5
    """
    from skly.cli.running import run_compare

    run_compare(**options)


@main.command(cls=_Command)
def fill(**options: Any) -> None:
    """Fill the gaps in a table, from both sides.

    Known values stay as they are, and absent rows are added. FILE itself is never changed.

    \b
    Example: complete two columns of sensor readings.
      skly fill sensors.csv --target inside --target outside --output whole.csv
    """
    from skly.cli.running import run_fill

    run_fill(**options)
