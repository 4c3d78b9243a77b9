"""Trying each source of effects on the holdout."""

from dataclasses import replace

import numpy as np
from scipy.stats import trim_mean

from skly.data.arrays import Floats
from skly.models.histories import known_mean, ratio
from skly.models.holdout import Holdout
from skly.models.pretrained import Pretrained
from skly.models.regression.design import Design
from skly.models.regression.effects import Effects, as_panel

_CONTEXT = 1024
_MOST_VALUES, _MOST_TARGETS = 50_000, 5_000
_MOST_JUDGED = 6
_LEAST_HARM, _TRIMMED = 0.02, 0.25
_SURE = 1.5  # standard errors


def harmful_sources(effects: Effects, holdout: Holdout) -> tuple[int, ...]:
    """The sources without which the shipped network would have forecast the holdout better."""
    sources = np.unique(effects.sources).tolist()
    if not sources:
        return ()
    length = min(int(holdout.origins.lengths.max()), max(_CONTEXT, effects.setup.segment))
    size = max(min(_MOST_VALUES // length, _MOST_TARGETS // holdout.horizon), 8)
    rows = np.unique(np.linspace(0, len(holdout.origins) - 1, size).astype(np.int64))
    trials = min(holdout.trials(holdout.horizon / 2), len(rows))
    holdout = replace(
        holdout,
        origins=holdout.origins.take(rows),
        actuals=holdout.actuals[rows],
        scales=holdout.scales[rows],
    )
    design = effects.design(holdout.origins, holdout.horizon, length)
    errors = _errors(effects, design, holdout)
    choices = [(one,) for one in sources] if 1 < len(sources) <= _MOST_JUDGED else []
    harms = {}
    for choice in [*choices, tuple(sources)]:
        harm = errors - _errors(effects.only(~np.isin(effects.sources, choice)), design, holdout)
        # A few odd days, such as one year's holidays, say less than the whole history.
        is_usual = trim_mean(harm, _TRIMMED) > _LEAST_HARM * errors.mean()
        if is_usual and harm.mean() > _SURE * harm.std() / np.sqrt(trials):
            harms[choice] = harm.mean()
    if harms and max(harms, key=harms.__getitem__) == tuple(sources):
        return tuple(sources)
    return tuple(choice[0] for choice in harms if len(choice) == 1)


def _errors(effects: Effects, design: Design, holdout: Holdout) -> Floats:
    """Each origin's mean absolute scaled error."""
    (plain, stretch, shift, _), horizon = effects.split(design)[0], design.horizon
    medians = Pretrained().predict_quantiles(as_panel(design, plain), horizon, [0.5])[..., 0]
    errors = medians * stretch[:, -horizon:] + shift[:, -horizon:] - holdout.actuals
    return ratio(known_mean(np.abs(errors)), holdout.scales)
