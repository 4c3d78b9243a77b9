"""Numbers that stand for "missing", such as -999."""

import re

import pandas as pd

from skly.data.notices import notify, quoted

_NINES = re.compile(r"-9{3,}(\.9*)?|-99\.9+|9{4,}(\.9*)?")


def without_placeholders(values: pd.Series, missing: list[float] | None) -> pd.Series:
    """Blank the numbers that the user names, or else a row of nines that lies far from all others.

    A repeated round number far below the others may be a refund, so it only gets a notice.
    """
    if missing is not None:
        return values.mask(values.isin(missing))
    for end in (values.min(), values.max()):
        is_nines = bool(_NINES.fullmatch(f"{end:.15g}"))
        if not is_nines and not (end < 0 and end % 100 == 0):
            continue
        others = values[values != end]
        low, high, count = others.min(), others.max(), len(values) - len(others)
        is_far = end > 10 * high > 0 or (end < 0 and (low >= 0 or low - end > 2 * (high - low)))
        if not is_far or others.count() < 5 or (others == -end).any():  # the last is a refund
            continue
        place = [f"{end:g} in {quoted(values.name)}"]
        if is_nines:
            what = "value was read as missing|values were read as missing"
            notify(count, what, place, 'If it is a true value, pass missing="none".')
            values = values.mask(values == end)
        elif count > 1:
            what = "value may stand for a missing one|values may stand for missing ones"
            notify(count, what, place, f'If so, pass missing="{end:g}".')
    return values
