"""From a forecaster to the page, whose words and look are in ``page.html`` and ``page.css``."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jinja2
from sklearn.base import clone

import skly
from skly.io import atomic_write, printable, stage
from skly.report.backtest import run_backtest, untested
from skly.report.contents import Contents

_LONGEST_TEXT = 600  # characters


def write_report(
    path: str | os.PathLike[str],
    forecaster: Any,
    y: Any = None,
    X: Any = None,
    *,
    level: float | Sequence[float] = (80, 95),
    total_by: Sequence[Any] | None = None,
    total_over: int | str | None = None,
    title: str | None = None,
    facts: Mapping[str, str] | None = None,
    notices: Iterable[str] | None = None,
) -> None:
    """Write a forecast as one HTML page, which needs no network and runs no script.

    It shows the 24 largest series, the totals, the drivers' effects, a backtest against the
    simple forecasts, and what was read and set aside. The backtest trains one more model.

    Parameters
    ----------
    path : str or path
    forecaster : Forecaster
        If it is not fitted, a copy is fitted to `y` and `X`.
    y, X : default=None
        As in `Forecaster.fit`. Without `y`, the backtest runs on the forecaster's history, and
        the notices of its fit are not listed.
    level
        As in `Forecaster.predict`.
    total_by, total_over : default=None
        `by` and `over` of `Forecaster.predict_total`. The totals are left out where rows were
        aggregated to anything but sums or counts, unless one of these is given.
    title : str, default=None
    facts : dict of str, default=None
        What to say of the data, such as `skly.io.Export.describe` gives.
    notices : iterable of str, default=None
        What to list in place of the notices that arise here.

    Examples
    --------
    >>> import tempfile
    >>> from skly import Forecaster
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_report(f"{folder}/report.html", Forecaster(4), [3.0, 5.0, 4.0, 6.0] * 8)
    """
    with stage("Report"), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", skly.DataNotice)
        if not hasattr(forecaster, "calendar_"):
            forecaster = clone(forecaster).fit(y, X)
        elif y is not None and notices is None:  # hear again what the fit said of the data
            untrained = {"regressor": None, "n_lags": "auto", "strategy": "auto"}
            clone(forecaster).set_params(model=skly.models.Naive(), **untrained).fit(y, X)
        contents = Contents(forecaster, level)
        sections = contents.series() | contents.totals(total_by, total_over) | contents.drivers()
    if notices is None:
        notices = [str(each.message) for each in caught if each.category is skly.DataNotice]
    with stage("Report"), warnings.catch_warnings(action="ignore", category=skly.DataNotice):
        if y is not None:
            backtest = run_backtest(forecaster, y, X, contents.n_series, contents.duration)
        elif forecaster.covariates_:
            backtest = untested(
                "A test needs the whole history of the drivers, which was not given."
            )
        else:
            on_steps = clone(forecaster).set_params(freq=None, aggregate=None)
            backtest = run_backtest(
                on_steps, forecaster.history(), None, contents.n_series, contents.duration
            )
    page = _render(
        title=title or contents.title(),
        facts=contents.facts() | dict(facts or {}),
        notices=list(dict.fromkeys(notices)),
        backtest=backtest,
        has_data=y is not None,
        **sections,
    )
    with atomic_write(path) as file:
        file.write(page.encode())


def _render(**values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("skly.report", "."),
        autoescape=True,
        finalize=_legible,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(version=skly.__version__, **values)


def _legible(value: Any) -> Any:
    """Show control characters, which a browser would drop or obey, and cut endless text."""
    if type(value) is not str:
        return value
    return printable(value[:_LONGEST_TEXT]) + "\N{HORIZONTAL ELLIPSIS}" * (
        len(value) > _LONGEST_TEXT
    )
