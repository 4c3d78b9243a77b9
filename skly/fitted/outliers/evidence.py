"""Whether a history holds other moves like a given one: anywhere, in season, or with a cause."""

import math

from skly._engine.compiling import jitable
from skly.data.arrays import Floats, Ints
from skly.fitted.outliers.errors import one_step_errors

_WIDE_GAP = 6.0
_FEWEST_BLOCKS = 12
_ROUNDING = 1e-6


@jitable
def is_rare(errors: Floats, first: int, stop: int, known: int, gap: float, logged: bool) -> bool:
    """Whether hardly another error comes within a factor `gap` of the one at `first`.

    A few more may come within a wide gap, or else gross slips would hide each other.
    """
    few, more = min(known // 40, 1) + known // 200, min(known // 8, 4) + known // 400
    for factor, left in (gap, few), (_WIDE_GAP, more):
        high = abs(_part(errors[first], 1 / factor, logged))
        low = -high
        if logged and errors[first] > 0:  # no fall is a rival of a manifold rise
            low = math.log(2 - math.exp(high)) if high < math.log(2) else -math.inf
        for t in range(len(errors)):
            if not low <= errors[t] <= high and not first <= t <= stop:
                left -= 1
                if left < 0:
                    break
        if left >= 0:
            return True
    return False


@jitable
def is_rare_for_length(
    z: Floats, first: int, stop: int, gap: float, logged: bool, means: Floats, errors: Floats
) -> bool:
    """`is_rare` among the means of blocks as long as the departure, where noise averages out."""
    width = max(min(stop - first, len(z) // _FEWEST_BLOCKS), 1)
    start = first % width
    n_blocks = (len(z) - start) // width
    for block in range(n_blocks):
        total = count = 0.0
        for t in range(start + block * width, start + (block + 1) * width):
            if not math.isnan(z[t]):
                total, count = total + z[t], count + 1
        means[block] = total / count
    one_step_errors(means[:n_blocks], errors)
    first, stop = first // width, (stop - start + width - 1) // width
    return errors[first] != 0 and is_rare(errors[:n_blocks], first, stop, n_blocks, gap, logged)


@jitable
def has_precedent(z: Floats, first: int, t: int, error: float, logged: bool) -> bool:
    """Whether a value from `first` on lay halfway or more from the expected one to that at `t`."""
    expected, half = z[t] - error, _part(error, 0.5, logged)
    reached = False
    for at in range(first, t):
        reached |= (z[at] - expected) / half > 1
    return reached


@jitable
def recurs(errors: Floats, plain: Floats, t: int, cycles: Ints, logged: bool) -> bool:
    """Whether like moves came at about the same phase of other cycles, and have not ceased.

    `plain` are the errors with the season left in. Its own move may be a departure's match.
    """
    like, plain_like = _part(errors[t], 0.4, logged), _part(plain[t], 0.4, logged)
    is_sudden = plain[t] / errors[t] > 0.5
    for cycle in cycles:
        slack, matches, later_misses = (cycle + 12) // 24, 0, 0
        for turn in range(-2, 5):
            centre = t + turn * cycle
            is_seen = 0 <= centre < len(plain)
            is_match = is_sudden and is_seen and plain[centre] / plain_like > 1
            for at in range(max(centre - slack, 0), min(centre + slack + 1, len(errors))):
                is_match |= errors[at] / like > 1
            matches += is_match and turn != 0
            later_misses += is_seen and turn > 0 and not is_match
        if later_misses < 2 * matches:
            return True
    return False


@jitable
def is_explained(errors: Floats, x: Floats, t: int) -> bool:
    """Whether a covariate moved then, and like moves of it mostly came with like errors."""
    for column in range(x.shape[1]):
        for lag in range(min(t, 2)):
            move = x[t - lag, column] - x[t - lag - 1, column]
            if not abs(move) > _ROUNDING * abs(x[t - lag, column]):
                continue
            moves = matches = 0
            for at in range(1 + lag, len(x)):
                if (x[at - lag, column] - x[at - lag - 1, column]) / move > 0.7:
                    moves, matches = moves + 1, matches + (errors[at] / errors[t] > 0.25)
            if 2 * matches > moves:
                return True
    return False


@jitable
def _part(error: float, share: float, logged: bool) -> float:
    """A share of an error. That of a rise is taken in the data's units, where it is larger."""
    return math.log(1 + share * (math.exp(error) - 1)) if logged and error > 0 else share * error
