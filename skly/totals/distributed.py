"""Totals and paths of a Dask table: each partition keeps the distribution of its own series.

The client holds the ids, the means and the groups' sums, which reconciling needs in one place.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from skly._extras import needs_extra
from skly.data.arrays import Floats, Ints
from skly.data.history import History
from skly.data.ids import combine_columns, find_series, id_columns, number_series, wanted_ids
from skly.data.tables.writing import forecast_columns
from skly.fitted.distributed import DaskHistory, Partitions
from skly.fitted.model import FittedModel
from skly.fitted.request import Request
from skly.totals.aggregates import Sums
from skly.totals.hierarchy import Level, higher_levels
from skly.totals.joint import Joint, Summary, Times, reconciled
from skly.totals.past import sample_of
from skly.totals.query import TotalQuery, check_paths
from skly.totals.reconciliation import Means
from skly.totals.results import Outlook, path_table, total_table
from skly.totals.study import Study

with needs_extra("dask", "Forecasting a Dask DataFrame"):
    import dask
    import dask.dataframe as dd


class _Part(NamedTuple):
    """The series of one partition."""

    joint: Any
    """A delayed `Joint`."""
    places: Ints
    """Their positions among all series."""
    wanted: Ints
    """The positions among them of those that are asked for."""


class DaskTotals(NamedTuple):
    history: DaskHistory
    model: FittedModel

    def predict_total(self, by: Any, over: Any, X: Any, ids: Any, request: Request) -> Any:
        partitions = self.history.partitions(X, None)
        blank = partitions.reader.blank
        query, frame = (
            TotalQuery.checked(by, over, request, blank.style),
            (blank.style, blank.rows.axis),
        )
        known, parts = self._parts(partitions, X, ids, request, None)
        n_paths = query.n_paths(len(known))
        if len(query.by) < known.nlevels:
            table = total_table(_outlook(known, parts), query, n_paths, *frame)
            return partitions.typed(dd.from_pandas(table, npartitions=1))

        def totals(joint: Joint, series: Ints) -> Any:
            return total_table(Outlook.of(joint, series), query, n_paths, *frame)

        nothing = np.empty((0, 2 * len(request.levels)))
        meta = partitions.no_rows(forecast_columns(np.empty(0), nothing, request.levels))
        names = [blank.style.id_names[each] for each in query.by]
        return _lazy_table(totals, parts, partitions, meta[[*names, *meta.columns[len(names) :]]])

    def simulate(self, n_paths: int, X: Any, ids: Any, request: Request) -> Any:
        partitions = self.history.partitions(X, None)
        blank, parts = partitions.reader.blank, self._parts(partitions, X, ids, request, n_paths)[1]

        def paths(joint: Joint, series: Ints) -> Any:
            return path_table(joint, series, n_paths, blank.style, blank.rows.axis)

        meta = partitions.no_rows({"path": np.empty(0, np.int64), "value": np.empty(0)})
        return _lazy_table(paths, parts, partitions, meta)

    def _parts(
        self, partitions: Partitions, X: Any, ids: Any, request: Request, n_paths: int | None
    ) -> tuple[pd.Index, list[_Part]]:
        """All ids, and the partitions that hold a wanted one, reconciled as in one process."""
        found = dask.compute(*(dask.delayed(_ids_of)(each) for each in partitions.delayed()))
        reads = [read for read, each in zip(partitions.delayed(), found, strict=True) if len(each)]
        found = [each for each in found if len(each)]
        known = _sorted(found[0].append(found[1:]))
        is_wanted = np.full(len(known), ids is None)
        if ids is not None:
            is_wanted[find_series(known, wanted_ids(ids, known))] = True
        places = [known.get_indexer(each) for each in found]
        wanted = [np.flatnonzero(is_wanted[each]) for each in places]
        if n_paths:
            check_paths(
                n_paths, max(map(len, wanted)), request.horizon, partitions.reader.blank.style
            )

        levels = higher_levels(known)
        study = self._study(known, levels, X, request)
        shared = dask.delayed((self.model, study, request), traverse=False)
        results = dask.persist(
            *(
                dask.delayed(_forecast)(
                    read, shared, _whole([each.take(at) for each in levels]), own
                )
                for read, at, own in zip(reads, places, wanted, strict=True)
            )
        )
        joints, summaries = (
            [each[0] for each in results],
            dask.compute(*(each[1] for each in results)),
        )
        if held := [number for number, each in enumerate(summaries) if each is not None]:
            whole = _joined(
                [summaries[n]._replace(series=places[n][summaries[n].series]) for n in held]
            )
            edges = np.cumsum([len(summaries[n].series) for n in held])
            moves = np.split(reconciled(whole, study, levels, request.n_jobs), edges[:-1])
            for number, own in zip(held, moves, strict=True):
                joints[number] = joints[number].moved(summaries[number].series, own)
        parts = map(_Part, dask.persist(*joints), places, wanted)
        return known, [part for part in parts if len(part.wanted)]

    def _study(self, known: pd.Index, levels: list[Level], X: Any, request: Request) -> Study:
        horizon, _, n_jobs = request
        places = sample_of(known, horizon, self.history.sample.options.seed)
        history = _planned(
            self.history.partitions(X, known[places]).in_memory(), places[:0], horizon
        )
        return Study.of(
            history, np.arange(len(places)), self.model, levels, places, horizon, n_jobs
        )


def _whole(value: Any) -> Any:
    """Keep Dask from taking a record apart."""
    return dask.delayed(value, traverse=False)


def _ids_of(read: tuple[History, Any] | None) -> pd.Index:
    return pd.Index([]) if read is None else read[0].rows.ids


def _sorted(ids: pd.Index) -> pd.Index:
    return number_series(combine_columns(id_columns(ids)) if ids.nlevels > 1 else ids)[1]


def _planned(read: Any, wanted: Ints, horizon: int) -> History:
    history: History = read[0]
    return history.planned(read[1], history.rows.lasts[wanted], horizon)


def _forecast(
    read: Any, shared: tuple[FittedModel, Study, Request], levels: list[Level], wanted: Ints
) -> tuple[Joint, Summary | None]:
    model, study, (horizon, _, n_jobs) = shared
    history = _planned(read, wanted, horizon)
    joint = Joint.unreconciled(history, model, study.dependence, horizon, n_jobs)
    return joint, joint.summary(history, study, levels, n_jobs)


def _joined(summaries: list[Summary]) -> Summary:
    series, means, ahead, sums = zip(*summaries, strict=True)
    return Summary(
        np.concatenate(series),
        Means(*map(np.concatenate, zip(*means, strict=True))),
        np.concatenate(ahead),
        list(map(Sums.added, zip(*sums, strict=True))),
    )


def _outlook(known: pd.Index, parts: list[_Part]) -> Outlook:
    """The wanted series of all partitions, whose paths are summed where they are."""
    found = dask.compute(*(dask.delayed(_times_and_mean)(p.joint, p.wanted) for p in parts))
    places = np.concatenate([part.places[part.wanted] for part in parts])
    order = np.argsort(places)
    *times, mean = (np.concatenate(each)[order] for each in zip(*found, strict=True))
    owners = np.repeat(np.arange(len(parts)), [len(part.wanted) for part in parts])[order]
    positions = np.concatenate([part.wanted for part in parts])[order]

    def draw(series: Ints, totals: Ints, n_paths: int) -> Floats:
        rows, tasks = [], []
        for owner in np.unique(owners[series]):
            is_own = owners[series] == owner
            used, own = np.unique(totals[is_own].ravel(), return_inverse=True)
            own = own.reshape(-1, totals.shape[1])
            tasks.append(parts[owner].joint.draw(positions[series[is_own]], own, n_paths))
            rows.append(used)
        sums = np.zeros((totals.max() + 1, n_paths))
        for used, drawn in zip(rows, dask.compute(*tasks), strict=True):
            sums[used] += drawn
        return sums

    return Outlook(known[places[order]], Times(*times), mean, draw)


def _times_and_mean(joint: Joint, series: Ints) -> list[Any]:
    return [each[series] for each in (*joint.times, joint.mean)]


def _lazy_table(
    table: Callable[[Joint, Ints], Any], parts: list[_Part], partitions: Partitions, meta: Any
) -> Any:
    types = meta.dtypes[list(partitions.types)]
    tables = [dask.delayed(table)(part.joint, part.wanted).astype(types) for part in parts]
    return partitions.typed(dd.from_delayed(tables, meta, verify_meta=False))
