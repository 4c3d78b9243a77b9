"""Making errors last until the totals at past origins would have been covered.

Correlations fix the variance of a total, and not its tails. Those are heavier where a rate is
itself uncertain, or where large errors come together, as with lumpy demand.
"""

import numpy as np

from skly.data.arrays import Floats
from skly.totals.components import N_COMPONENTS, ar_coefficients, shock_times
from skly.totals.dependence import Dependence
from skly.totals.kernel import add_paths, normal_pool
from skly.totals.marginals import KNOTS, Marginals, spread_of
from skly.totals.past import PastForecasts

_SHARES = (0.0, 0.02, 0.08, 0.2)  # that are tried for `Dependence.lasting`
_TAILS = np.array([0.1, 0.05, 0.025])
_SIDES = np.array([0.2, 0.8])  # A service level needs the worse side, and an interval both.
_N_PATHS = 127
_PRIOR_SD = 0.4  # of the misses, in multiples of the right number
_TRIAL_SD = 3.5  # likewise, of one total's


def calibrated(
    dependence: Dependence, past: PastForecasts, limits: tuple[Floats, Floats]
) -> Dependence:
    """It only widens, since the model was trained on this past. `limits` are the sample's."""
    is_judged = ~np.isnan(past.actuals).any(axis=2) & spread_of(past.quantiles).any(axis=2)
    series, origins = np.nonzero(is_judged)
    if not len(series) or past.origins.horizon < 2:
        return dependence
    low, high = (limit[series, None] for limit in limits)
    marginals = Marginals(past.means[is_judged], past.quantiles[is_judged], low, high)
    (quantiles, bends), spreads = marginals.curves(), spread_of(marginals.quantiles)
    count, horizon = bends.shape
    totals, numbers = past.actuals[is_judged].sum(axis=1), np.arange(count)[:, None]
    places, sources = numbers.repeat(horizon, axis=1), N_COMPONENTS * numbers
    clocks = shock_times(np.tile(np.arange(horizon), (count, 1)), dependence.season)
    process = ar_coefficients(horizon), clocks, normal_pool(0, _N_PATHS)

    def misses(lasting: float) -> Floats:
        loadings = dependence._replace(lasting=lasting).loadings(series, spreads)
        loadings = np.linalg.norm(loadings, axis=1, keepdims=True)  # a series alone shares nothing
        sums = np.zeros((count, _N_PATHS))
        add_paths(sums, places, quantiles, bends, KNOTS, sources, loadings, *process)
        return _misses(sums, totals)

    first = misses(0.0)
    found, trials = [first.mean()], min(past.origins.trials, len(np.unique(origins)))
    # The series of one origin share their shocks.
    between = np.var([first[origins == each].mean() for each in np.unique(origins)])
    variance = max(between, _TRIAL_SD**2 * len(np.unique(origins)) / count) / trials
    wanted = found[0] - (found[0] - 1) * _PRIOR_SD**2 / (_PRIOR_SD**2 + variance)
    while found[-1] > wanted and len(found) < len(_SHARES):
        found.append(min(misses(_SHARES[len(found)]).mean(), found[-1]))
    lasting = np.interp(-wanted, np.negative(found), _SHARES[: len(found)])
    return dependence._replace(lasting=float(lasting))


def _misses(draws: Floats, totals: Floats) -> Floats:
    """How often each total falls in the tails of its draws, over how often it should.

    Its rank is spread over the draws that it ties with, as in a randomised PIT.
    """
    above, ties = (draws > totals[:, None]).sum(axis=1), (draws == totals[:, None]).sum(axis=1)
    below, ranks = draws.shape[1] - above - ties, _TAILS[:, None] * (draws.shape[1] + 1)
    sides = [np.clip((ranks - beyond) / (ties + 1), 0, 1) for beyond in (below, above)]
    rates = np.mean(sides / _TAILS[:, None], axis=1)
    return np.asarray(_SIDES @ rates[rates.mean(axis=1).argsort()])
