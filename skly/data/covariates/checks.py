"""What is refused of covariates, and what the user is told."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

import numpy as np

from skly._rounding import is_constant
from skly.data.arrays import Floats, Ints, Mask, owners
from skly.data.covariates.store import CovariateStore
from skly.data.limits import MAX_CATEGORIES
from skly.data.notices import notify, quoted, some
from skly.data.rows import Rows
from skly.data.tables.covariates import BLANK, Covariates

_FAR = 0.5  # of the known range, beyond either end
_RARE = 0.1  # of the rows of the category that it resembles
_MOST_COMPARED, _LONGEST_COMPARED = 8, 60  # rare labels of a column, and characters


def check_history(store: CovariateStore, rows: Rows, is_new: bool) -> None:
    """Refuse covariates that match no row at all, and tell of rows that they miss."""
    known = np.flatnonzero(~np.isnan(rows.values))
    steps = rows.ids, owners(rows.bounds)[known], rows.ticks[known]
    is_missing = np.isnan(store.look_up(*steps))
    is_empty = is_missing.all(axis=0) & is_new
    if is_empty.any() and not store.has_cells(*steps).any():
        raise ValueError(
            f"X has no {quoted(store.names[0])} for any row of the series, such as "
            f"{rows.place_of(known[0])}. Its times and ids must be those of the series."
        )
    empty = [quoted(name) for name in np.array(store.names, object)[is_empty]]
    what = "covariate is blank in all of the past|covariates are blank in all of the past"
    notify(len(empty), what, empty, "It has no effect until a fit sees some of its values.")
    missed = known[(is_missing & ~is_empty).any(axis=1)]
    what = "row lacks a covariate|rows lack a covariate"
    notify(len(missed), what, rows.places(missed), "It counts as unknown unless X gives it.")
    if is_new:
        respelled = list(_respelled(store.tables[0]))
        what = "rare category resembles a common one|rare categories resemble common ones"
        notify(
            len(respelled), what, respelled, "They count as different. Correct X if they are one."
        )


def notify_of_new_categories(store: CovariateStore, given: Covariates) -> None:
    """Tell of the categories in later rows that training did not see."""
    unseen, places = [], {name: place for place, name in enumerate(given.names)}
    for encoding in store.encodings:
        at, known = places.get(encoding.name), encoding.labels
        if at is None or known is None:
            continue
        labels = encoding.conform(given.rows.values[:, at], given.labels[at])[1] or ()
        new = [label for label in labels if label != BLANK and label not in known]
        for number, label in enumerate(new):
            like = _resembled(label, known) if number < _MOST_COMPARED else None
            if like is not None or not encoding.has_others:
                unseen.append(_described(label, encoding.name, like))
    what = "category was not seen in training|categories were not seen in training"
    notify(len(unseen), what, unseen, "Each counts as the average of the known ones.")


def check_future(store: CovariateStore, rows: Rows, series: Ints, ticks: Ints) -> None:
    """Refuse a future without a row or column. Tell of values that the model cannot know."""
    values = store.look_up(rows.ids, series, ticks)
    is_needed = np.array([encoding.role != "past" for encoding in store.encodings], dtype=bool)
    is_blank = np.isnan(values) & is_needed

    def tell(mask: Mask, what: str, advice: str) -> None:
        columns = np.flatnonzero(mask.any(axis=0))
        cells = (
            f"{quoted(store.names[column])} for {rows.place(series[row], ticks[row])}"
            for column, row in zip(columns, mask[:, columns].argmax(axis=0), strict=True)
        )
        notify(len(columns), what, cells, advice)

    if is_blank.any():
        is_absent = is_blank & ~store.has_cells(rows.ids, series, ticks)
        if is_absent.any():
            raise _absent_error(store, is_absent, rows, series, ticks)
    is_far, is_new = (mask & is_needed for mask in _unfamiliar(store, values))
    what = "covariate is blank in the future|covariates are blank in the future"
    tell(is_blank, what, "It counts as unknown there, and any effect widens the intervals.")
    what = "covariate lies far outside its known range|covariates lie far outside their ranges"
    tell(is_far, what, "Any effect is damped there, and widens the intervals.")
    what = "covariate never varied and now does|covariates never varied and now do"
    tell(is_new, what, "Its effect is unknown and left out. Fit again once the history shows it.")


def _absent_error(
    store: CovariateStore, is_absent: Mask, rows: Rows, series: Ints, ticks: Ints
) -> ValueError:
    first = is_absent.any(axis=1).argmax()
    names = [quoted(name) for name in np.array(store.names)[is_absent[first]]]
    return ValueError(
        f"X has no {some(names, len(names))} for {rows.place(series[first], ticks[first])} "
        f"({is_absent.any(axis=1).sum():,} future rows lack a value). Give predict an X with "
        "every covariate for every step of the horizon, or name those that are not known ahead "
        "in past_covariates=..."
        + (" To leave out series that have ended, pass ids=..." if len(rows.ids) > 1 else "")
    )


def _unfamiliar(store: CovariateStore, values: Floats) -> tuple[Mask, Mask]:
    """The numbers far outside their range in training, and those that were constant in it."""
    lows, highs = np.array([(one.low, one.high) for one in store.encodings]).reshape(-1, 2).T
    is_far = np.maximum(lows - values, values - highs) > _FAR * (highs - lows)
    is_new = is_far & (lows == highs)
    pairs = np.array([values[is_new], np.broadcast_to(lows, values.shape)[is_new]])
    is_new[is_new.copy()] = ~is_constant(pairs)
    return is_far & (lows < highs), is_new


def _respelled(table: Covariates) -> Iterator[str]:
    for name, labels, column in zip(table.names, table.labels, table.rows.values.T, strict=True):
        if labels is None:
            continue
        counts = np.bincount(column[~np.isnan(column)].astype(np.int64), minlength=len(labels))
        order = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
        for code in order[:_MOST_COMPARED]:
            common = [
                labels[k] for k in order[-MAX_CATEGORIES:] if counts[code] <= _RARE * counts[k]
            ]
            if (like := _resembled(labels[code], tuple(common))) is not None:
                yield _described(labels[code], name, like)


def _resembled(label: str, others: tuple[str, ...]) -> str | None:
    """The label that differs only in case, spacing or a slip, and not in its digits."""

    def reduced(text: str, unwanted: str) -> str:
        return re.sub(unwanted, "", text[:_LONGEST_COMPARED].casefold())

    alike = [one for one in others if reduced(one, r"\D") == reduced(label, r"\D")]
    plain = {key: one for one in alike if (key := reduced(one, r"[\W_]"))}
    close = get_close_matches(reduced(label, r"[\W_]"), plain, n=1, cutoff=0.8)
    return plain[close[0]] if close else None


def _described(label: str, name: str, like: str | None) -> str:
    place = f"{quoted(label)} in {quoted(name)}"
    return place if like is None else f"{place} beside {quoted(like)}"
