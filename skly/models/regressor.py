"""The user's scikit-learn regressor as a learner."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from skly.data.arrays import Floats
from skly.models.lags import Lessons
from skly.models.windows import Singles

_MOST_WINDOWS = 50_000


def takes_many_outputs(regressor: Any) -> bool:
    return bool(get_tags(regressor).target_tags.multi_output)


@dataclass(frozen=True)
class Regression:
    """Clones of the regressor: one for all steps if it can learn them at once, or one for each."""

    regressors: tuple[Any, ...]
    seed: int

    @classmethod
    def of(cls, regressor: Any, seed: int) -> Self:
        """Seed whatever the user left unseeded, in a pipeline's steps too."""
        unseeded = [
            name
            for name, value in regressor.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return cls((clone(regressor).set_params(**dict.fromkeys(unseeded, seed)),), seed)

    def learn(self, lessons: Lessons) -> Self:
        draw = lessons.everything(_MOST_WINDOWS, np.random.default_rng(self.seed))
        order = np.argsort(-draw.ages, kind="stable")  # early stopping holds out the last rows
        inputs, targets = draw.inputs[order], draw.targets[order]
        usable = ~np.isnan(targets) & (draw.weights[order] > 0)[:, None]
        template, steps = self.regressors[0], targets.shape[1]
        complete = usable.all(axis=1)
        at_once = steps > 1 and takes_many_outputs(template) and complete.mean() > 0.3
        if at_once or not get_tags(template).target_tags.single_output:
            tasks = [(complete, targets)]
        else:
            tasks = [(usable[:, step], targets[:, step]) for step in range(steps)]
        fitted = []
        for rows, wanted in tasks:
            if rows.sum() < 2:  # flat or broken histories, which teach only to stay level
                rows, wanted = np.ones_like(rows), np.nan_to_num(wanted)
            fitted.append(clone(template).fit(inputs[rows], wanted[rows]))
        return replace(self, regressors=tuple(fitted))

    def predict(self, inputs: Singles) -> Floats:
        rows = inputs.astype(np.float64)  # float32 products vary with the other rows of a batch
        return np.array([regressor.predict(rows) for regressor in self.regressors]).swapaxes(0, 1)
