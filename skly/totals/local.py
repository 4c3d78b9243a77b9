"""Totals and paths of a history that is in memory."""

from typing import Any

from skly.data.arrays import Ints
from skly.data.history import History
from skly.fitted.model import FittedModel
from skly.fitted.notices import notify_of_bounds
from skly.fitted.request import Request
from skly.totals.joint import Joint
from skly.totals.query import TotalQuery, check_joint, check_paths
from skly.totals.results import Outlook, path_table, total_table


class LocalTotals:
    """It keeps the joint distribution, so that further tables cost only their paths."""

    def __init__(self, history: History, model: FittedModel) -> None:
        self.history, self.model = history, model
        self._joints: dict[int, Joint] = {}

    def predict_total(self, by: Any, over: Any, X: Any, ids: Any, request: Request) -> Any:
        history = self.history
        query, series = TotalQuery.checked(by, over, request, history.style), history.series_of(ids)
        outlook = Outlook.of(self._joint(X, series, request), series)
        n_paths = query.n_paths(len(history.rows.ids))
        return total_table(outlook, query, n_paths, history.style, history.rows.axis)

    def simulate(self, n_paths: int, X: Any, ids: Any, request: Request) -> Any:
        history, series = self.history, self.history.series_of(ids)
        check_paths(n_paths, len(series), request.horizon, history.style)
        joint = self._joint(X, series, request)
        return path_table(joint, series, n_paths, history.style, history.rows.axis)

    def _joint(self, X: Any, series: Ints, request: Request) -> Joint:
        """Of all the series, whichever are asked for, since each is reconciled with the others."""
        horizon, _, n_jobs = request
        check_joint(len(self.history.rows.ids), horizon)
        history = self.history.planned(X, self.history.rows.lasts[series], horizon)
        joint = self._joints.get(horizon) if X is None else None
        joint = joint or Joint.of(history, self.model, horizon, n_jobs)
        if X is None:
            self._joints = {horizon: joint}
        origins = history.rows.lasts[series]
        notify_of_bounds(history.timeline, origins, joint.marginals.mean[series], self.model)
        return joint
