"""Training again from a file's data, when its state is of no use."""

from dataclasses import replace

import numpy as np

from skly.data.arrays import owners
from skly.data.covariates import CovariateStore
from skly.data.covariates.encoding import Encoding
from skly.data.history import History
from skly.data.rows import Rows
from skly.data.tables.covariates import Labels
from skly.fitted import sequence
from skly.fitted.model import FittedModel
from skly.models.settings import Settings


def retrain(history: History, settings: Settings) -> tuple[History, FittedModel]:
    """On every row, those of updates too. The calendar stays, and so the times to come do."""
    history = history.without_empty_series()
    if history.covariates is not None:
        store = _relearnt(history.covariates, history.training_timeline.rows)
        history = replace(history, covariates=store)
    return history, sequence.fit(history, settings)


def _relearnt(store: CovariateStore, rows: Rows) -> CovariateStore:
    """As `CovariateStore.learn`, but from all its tables, whose keys may differ."""
    complete = tuple(
        Encoding(column.name, column.role, labels=_all_labels(store, number))
        for number, column in enumerate(store.encodings)
    )
    is_known = ~np.isnan(rows.values)
    series = owners(rows.bounds)[is_known]
    values = replace(store, encodings=complete).look_up(rows.ids, series, rows.ticks[is_known])
    learnt = tuple(
        Encoding.learn(one.name, one.role, one.labels, column, series)
        for one, column in zip(complete, values.T, strict=True)
    )
    return replace(store, encodings=learnt)


def _all_labels(store: CovariateStore, number: int) -> Labels:
    lists = [own for table in store.tables if (own := table.labels[number]) is not None]
    return tuple(sorted(set().union(*lists))) if lists else None
