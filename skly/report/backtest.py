"""How the forecaster did on the past, in plain words."""

from typing import Any, NamedTuple

import pandas as pd

import skly

_OWN = "This forecast"
_SIMPLE = {"last value": "Repeating the last value", "seasonal naive": "Repeating the last season"}
_FORECASTS = 20_000  # over all series and origins, so that a large table stays quick
_TIE = 0.02


class Backtest(NamedTuple):
    headline: str
    sentences: list[str]
    errors: tuple[tuple[str, float], ...] = ()
    """Each method's error, where the worst has 100."""
    may_be_luck: bool = False


def run_backtest(forecaster: Any, y: Any, X: Any, n_series: int, duration: str) -> Backtest:
    horizon = forecaster.horizon
    origins = min(max(_FORECASTS // n_series, 3), 30)
    try:
        scores = skly.compare(y, horizon, X, {_OWN: forecaster}, max_origins=origins)
    except ValueError as error:
        return untested(str(error).partition(" Lower ")[0])
    return put_in_words(scores, duration)


def untested(reason: str) -> Backtest:
    return Backtest("Not tested", ["The forecast could not be tested on the past.", reason])


def put_in_words(scores: pd.DataFrame, duration: str) -> Backtest:
    """Read the table of `skly.compare`, whose first row is the forecaster's."""
    origins, season = scores.attrs["origins"], scores.attrs["season"]
    errors = scores.set_index("model")["MASE"].drop([] if season > 1 else ["seasonal naive"])
    errors = errors.rename(_SIMPLE)
    rival = errors.iloc[1:].idxmin()
    own, best = errors.iloc[0], errors[rival]
    than = f"the best simple forecast, which was {rival.lower()}"
    sentences = [
        f"The model was trained on the earlier part of the data alone. It then made {origins} "
        f"forecast{'s' * (origins > 1)} of {duration} for the later "
        "part, which were set beside what really happened."
    ]
    if abs(own - best) <= _TIE * best + 1e-9:
        headline = "Same error"
        sentences.append(f"It was about as far off as {than}.")
    elif own > best:
        excess = f"{own / best - 1:.0%} " if own < 10 * best else "Much "
        headline = f"{excess}more error"
        sentences.append(f"It was {excess.lower()}further off than {than}. Treat it with caution.")
    else:
        headline = f"{1 - own / best:.0%} less error"
        sentences.append(f"Its error was {1 - own / best:.0%} smaller than that of {than}.")
        if origins < 3:
            sentences.append("So few trials cannot tell that from luck.")
        elif scores.attrs["winners"]:
            sentences.append("The gain was steady enough that luck is an unlikely cause.")
        else:
            sentences.append("The gain varied so much between the trials that it may be luck.")
    inside = scores.iloc[0][["coverage 80", "coverage 95"]]
    sentences.append(
        f"The 80% range held {inside.iloc[0]:.0f}% of the true values, and the 95% range "
        f"{inside.iloc[1]:.0f}%."
        + " So expect more surprises than the ranges suggest."
        * bool(inside.iloc[0] < 70)
    )
    shares = 100 * errors / (errors.max() or 1)
    may_be_luck = headline.endswith("less error") and not scores.attrs["winners"]
    return Backtest(headline, sentences, tuple(shares.items()), may_be_luck)
