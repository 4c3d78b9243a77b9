"""A member with nothing to learn: an average of small state-space models of each history.

After the seasons are taken out, each model is a Kalman filter for

    value = level + noise,  level' = pull * level + slope + shock,  slope' = damping * slope + turn

and the models are weighted by their likelihood. Among them are white noise, the random walk
and the straight line, so those are forecast as well as they can be, from very few values.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled, jitable
from skly.forecasting.models.contexts import Context, logs_of, read_context, suits_logs
from skly.forecasting.models.histories import Floats, Integers, packed, without_covariates
from skly.forecasting.models.quantiles import NORMAL_SCORES
from skly.forecasting.panel import Panel

# The rows of `_MODELS`, and of a filter's state.
NOISE, SHOCK, TURN, DAMPING, SLOPE_VARIANCE, PULL, PRIOR = range(7)
LEVEL, SLOPE, P_LEVEL, P_BOTH, P_SLOPE, SQUARES, PRODUCT, LOG_DETERMINANT, WEIGHT = range(9)


def _models() -> Floats:
    shocks = {0.0: 2.0, 0.01: 0.5, 0.05: 1.0, 0.2: 1.0, 0.5: 1.0, 0.85: 1.0, 1.0: 2.0}
    # The turn's variance, the damping, the first slope's variance, and the prior.
    trends = [(0, 1, 0, 3.0), (0, 1, 0.002, 1.0), (0, 0.995, 0.05, 1.0), (0, 0.995, 1, 0.5)]
    trends += [(turn, 0.9, 5 * turn, 0.5) for turn in (0.002, 0.03, 0.3)]
    models = [
        (1 - shock, shock, turn, damping, slope, 1, prior * share)
        for shock, share in shocks.items()
        for turn, damping, slope, prior in trends
    ]
    models += [(1, 0, 0, 1, slope, 1, 0.3) for slope in (1, 100, 1e5, 1e10)]
    models += [(0, 1, 0, 1, 100, 1, 0.3), (0.01, 0.01, 1, 0.97, 30, 1, 0.3)]
    pulls = {0.3: 0.1, 0.6: 0.1, 0.75: 0.1, 0.85: 0.1, 0.92: 0.05, 0.97: 0.02}
    models += [
        (noise, 1 - noise, 0, 0, 0, pull, prior)
        for noise in (0, 0.55, 0.9)
        for pull, prior in pulls.items()
    ]
    return np.ascontiguousarray(np.array(models).T)


_MODELS = _models()


class Outlook(NamedTuple):
    means: Floats
    deviations: Floats
    jumps: Floats
    """Each history's largest move from one step to the next, beside its season and trend."""
    logged: NDArray[np.bool_]

    def quantiles(self) -> Floats:
        grid = self.means[..., None] + self.deviations[..., None] * NORMAL_SCORES
        grid[self.logged] = np.exp(np.minimum(grid[self.logged], 700.0))
        return grid


@dataclass(frozen=True)
class Smoothing:
    seasons: tuple[int, ...]
    logs: bool = False
    memory: float = 8.0
    """The number of cycles over which a seasonal profile forgets."""

    def learn(self, panel: Panel) -> Self:
        return self

    def forecast(self, panel: Panel, horizon: int) -> Floats:
        return self.outlook(panel, horizon).quantiles()

    def outlook(self, panel: Panel, horizon: int) -> Outlook:
        reach = max(400, 4 * max(self.seasons, default=1))
        panel, count = packed(without_covariates(panel), reach), len(panel)
        means, deviations = np.zeros((2, count, horizon))
        outlook = Outlook(means, deviations, np.zeros(count), np.zeros(count, np.bool_))
        length, period = int(panel.lengths.max()), min(self.seasons, default=1)
        context = Context.of(length, horizon, period, self.seasons, self.memory)
        logs = logs_of(panel.values) if self.logs else panel.values
        state = np.empty((WEIGHT + 1, _MODELS.shape[1]))
        histories = panel.values, logs, panel.starts, panel.ends
        _smooth(*histories, self.logs, context, _MODELS, state, outlook)
        return outlook


@compiled
def _smooth(
    values: Floats,
    logs: Floats,
    starts: Integers,
    ends: Integers,
    may_log: bool,
    context: Context,
    models: Floats,
    state: Floats,
    out: Outlook,
) -> None:
    line = context.line
    for i in range(len(starts)):
        out.logged[i] = may_log and suits_logs(values, starts[i], ends[i], context.period)
        size, origin = read_context(logs if out.logged[i] else values, starts[i], ends[i], context)
        centre = scale = 0.0
        for t in range(size):
            centre += line[t] / size
        drift = (line[size - 1] - line[0]) / max(size - 1, 1)
        for t in range(size - 1):
            out.jumps[i] = max(out.jumps[i], abs(line[t + 1] - line[t] - drift))
            scale = max(scale, abs(line[t + 1] - line[t]))
        if scale > 0:
            for t in range(size):
                line[t] = (line[t] - centre) / scale
            count = _filter(line, context.known, size, models, state)
            _weigh(models, state, count)
            _project(models, state, count, out.means[i], out.deviations[i])
        for step in range(len(context.ahead)):
            mean, square = out.means[i, step], out.deviations[i, step]
            out.deviations[i, step] = scale * math.sqrt(max(square - mean * mean, 0.0))
            out.means[i, step] = origin + (centre + context.ahead[step] + scale * mean)


@jitable
def _filter(line: Floats, known: NDArray[np.bool_], size: int, m: Floats, s: Floats) -> int:
    """Run every model along the line. Returns the number of one-step errors."""
    for k in range(m.shape[1]):
        s[LEVEL, k], s[P_LEVEL, k], s[P_SLOPE, k] = line[0], m[NOISE, k], m[SLOPE_VARIANCE, k]
        s[SLOPE, k] = s[P_BOTH, k] = s[SQUARES, k] = s[LOG_DETERMINANT, k] = 0.0
        s[PRODUCT, k] = 1.0
    count = 0
    for t in range(1, size):
        _advance(m, s)
        if known[t]:
            count += 1
            _observe(line[t], m, s)
        # A logarithm per step would cost more than the filter.
        if t % 64 == 0 or t == size - 1:
            for k in range(m.shape[1]):
                s[LOG_DETERMINANT, k] += math.log(s[PRODUCT, k])
                s[PRODUCT, k] = 1.0
    return count


@jitable
def _advance(m: Floats, s: Floats) -> None:
    for k in range(m.shape[1]):
        pull, damping, both, slope = m[PULL, k], m[DAMPING, k], s[P_BOTH, k], s[P_SLOPE, k]
        s[LEVEL, k] = pull * s[LEVEL, k] + s[SLOPE, k]
        s[SLOPE, k] *= damping
        s[P_LEVEL, k] = pull * (pull * s[P_LEVEL, k] + 2 * both) + slope + m[SHOCK, k]
        s[P_BOTH, k] = damping * (pull * both + slope)
        s[P_SLOPE, k] = damping * damping * slope + m[TURN, k]


@jitable
def _observe(value: float, m: Floats, s: Floats) -> None:
    for k in range(m.shape[1]):
        variance, error = s[P_LEVEL, k] + m[NOISE, k], value - s[LEVEL, k]
        inverse = 1 / variance
        s[SQUARES, k] += error * error * inverse
        s[PRODUCT, k] *= variance
        s[LEVEL, k] += s[P_LEVEL, k] * inverse * error
        s[SLOPE, k] += s[P_BOTH, k] * inverse * error
        s[P_SLOPE, k] -= s[P_BOTH, k] * s[P_BOTH, k] * inverse
        s[P_BOTH, k] *= m[NOISE, k] * inverse
        s[P_LEVEL, k] *= m[NOISE, k] * inverse


@jitable
def _weigh(m: Floats, s: Floats, count: int) -> None:
    """Prior times likelihood, tempered because no model is the true one."""
    best, total = -math.inf, 0.0
    for k in range(m.shape[1]):
        s[WEIGHT, k] = -0.35 * (count * math.log(s[SQUARES, k] + 1e-30) + s[LOG_DETERMINANT, k])
        if count < 4 and m[SLOPE_VARIANCE, k] > 2:  # a few values line up by chance
            s[WEIGHT, k] = -1e30
        best = max(best, s[WEIGHT, k])
    for k in range(m.shape[1]):
        weight = m[PRIOR, k] * math.exp(s[WEIGHT, k] - best)
        s[WEIGHT, k] = weight if weight > 1e-4 else 0.0
        total += s[WEIGHT, k]
    for k in range(m.shape[1]):
        s[WEIGHT, k] /= total


@jitable
def _project(m: Floats, s: Floats, count: int, means: Floats, squares: Floats) -> None:
    """The mixture's mean and mean square at each coming step."""
    for step in range(len(means)):
        _advance(m, s)
        mean = square = 0.0
        for k in range(m.shape[1]):
            variance = s[SQUARES, k] / max(count - 2, 0.5) * (s[P_LEVEL, k] + m[NOISE, k])
            mean += s[WEIGHT, k] * s[LEVEL, k]
            square += s[WEIGHT, k] * (s[LEVEL, k] * s[LEVEL, k] + variance)
        means[step], squares[step] = mean, square
