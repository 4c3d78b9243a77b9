"""A scikit-learn regressor on lag windows, given its targets in the form that it can take."""

from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.contract import Probabilities
from skly.models.lags.inputs import WindowInputs
from skly.models.lags.model import LagModel
from skly.models.lags.windows import Singles, View
from skly.models.quantiles import MEDIAN

_MOST_WINDOWS = 50_000
_POSITIVE_LOSSES = ("poisson", "gamma", "tweedie", "squaredlogerror")
_MARGIN = 5.0  # in a window's scales. It keeps a logarithmic link nearly straight.


class LagRegressor(LagModel):
    """Clones of a regressor: one for all steps if it can learn them at once, or one for each."""

    calibration_prior_sd = 0.6

    def __init__(self, regressor: Any, view: View, steps: int, random_state: int | None) -> None:
        self.regressor = regressor
        self.view = view
        self.steps = steps
        self.random_state = random_state

    def __sklearn_clone__(self) -> Self:
        # scikit-learn would rebuild the view from a generator, and the regressor stays unfitted.
        return type(self)(**self.get_params(deep=False))

    @property
    def strategy(self) -> str:
        return "direct" if self.steps > 1 else "recursive"

    def fit(self, panel: Panel, horizon: int) -> Self:
        self.view_, self.inputs_ = self.view, WindowInputs.fit(panel, self.steps)
        rng = np.random.default_rng(self.random_state)
        draw = self._sampler(panel).everything(_MOST_WINDOWS, rng)
        order = np.argsort(-draw.ages, kind="stable")  # early stopping holds out the last rows
        inputs, targets = draw.inputs[order], draw.targets[order]
        usable = ~np.isnan(targets) & (draw.weights[order] > 0)[:, None]
        template, complete = self.regressor, usable.all(axis=1)
        at_once = self.steps > 1 and takes_many_outputs(template) and complete.mean() > 0.3
        if at_once or not get_tags(_parts(template)[-1]).target_tags.single_output:
            tasks = [(complete, targets)]
        else:
            tasks = [(usable[:, step], targets[:, step]) for step in range(self.steps)]
        fitted, self.shift_ = [], 0.0
        if _needs_positive_targets(template):
            self.shift_ = _MARGIN - float(np.fmin.reduce(targets, axis=None, initial=0.0))
        for rows, wanted in tasks:
            if rows.sum() < 2:  # flat or broken histories, which teach only to stay level
                rows, wanted = np.ones_like(rows), np.nan_to_num(wanted)
            fitted.append(clone(template).fit(inputs[rows], wanted[rows] + self.shift_))
        self.regressors_ = tuple(fitted)
        return self

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        grid, naive = self._forecast(panel, horizon)
        return grid[..., MEDIAN, None] + naive.offsets(probabilities)

    def _predict_windows(self, inputs: Singles) -> Floats:
        rows = inputs.astype(np.float64)  # float32 products vary with the other rows of a batch
        outputs = np.array([regressor.predict(rows) for regressor in self.regressors_])
        return np.asarray(outputs.swapaxes(0, 1) - self.shift_)


def takes_many_outputs(regressor: Any) -> bool:
    """A pipeline's tags are its last step's, but a selector before it may need one target."""
    *before, last = _parts(regressor)
    selects = any(
        hasattr(one, "get_support") or get_tags(one).target_tags.required for one in before
    )
    return bool(get_tags(last).target_tags.multi_output) and not selects


def _parts(regressor: Any) -> list[Any]:
    """The estimators that get the targets as they are: a pipeline's steps, or what is searched."""
    if hasattr(regressor, "steps"):
        steps = [step for _, step in regressor.steps if hasattr(step, "get_params")]
        return [part for step in steps for part in _parts(step)]
    is_search = hasattr(regressor, "refit") and hasattr(regressor, "estimator")
    return _parts(regressor.estimator) if is_search else [regressor]


def _needs_positive_targets(regressor: Any) -> bool:
    """Tags tell of linear models only. Trees have a loss for it, and a wrapper may take logs."""
    for name, value in [("", regressor), *regressor.get_params().items()]:
        option = name.rpartition("__")[2]
        if hasattr(value, "__sklearn_tags__") and not isinstance(value, type):
            if get_tags(value).target_tags.positive_only or _transforms_targets(value):
                return True
        elif option in ("loss", "criterion", "objective") and str(value).endswith(_POSITIVE_LOSSES):
            return True
    return False


def _transforms_targets(estimator: Any) -> bool:
    return hasattr(estimator, "regressor") and hasattr(estimator, "inverse_func")
