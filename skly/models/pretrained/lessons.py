"""Training rows for the step-conditional network, from simulated and real series alike."""

import numpy as np

from skly._engine import Samples
from skly.data.arrays import Floats, Ints
from skly.models.pretrained.features import describe


def is_positive(rows: Floats) -> np.typing.NDArray[np.bool_]:
    return np.asarray(~(rows <= 0).any(axis=1))


def lesson(
    pasts: Floats,
    seasons: tuple[int, ...],
    steps: Ints,
    truths: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Features and scaled targets, a row for each step. Half the positive histories are logged."""
    logged = is_positive(pasts) & is_positive(truths) & (rng.random(len(pasts)) < 0.5)
    features, targets = [], []
    for rows, view in (~logged, np.asarray), (logged, np.log):
        seen = describe(view(pasts[rows]), seasons, steps[rows], logged=view is np.log)
        useful = (seen.scale > 0) & ~np.isnan(truths[rows])
        features.append(seen.features[useful])
        targets.append((view(truths[rows]) - seen.base)[useful] / seen.scale[useful])
    return np.concatenate(features), np.concatenate(targets)


def joined(lessons: list[tuple[Floats, Floats]]) -> Samples:
    features, targets = zip(*lessons, strict=True)
    return Samples.of(np.concatenate(features), np.concatenate(targets)[:, None])
