"""The default model: which public models it is made of, and every setting that says when."""

from typing import Any

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.character import count_known, is_steady, oscillates, typical_length
from skly.models.composite import Wrapper
from skly.models.contract import Distribution, seeded
from skly.models.covariate_network import CovariateNetwork
from skly.models.ensemble import BestOf, Ensemble
from skly.models.holdout import Holdout
from skly.models.lags import LagNetwork, Reduction
from skly.models.lags.model import SHORTEST_TO_TRAIN, block_for, lags_for
from skly.models.pretrained import FineTuned, Pretrained
from skly.models.quantiles import with_grid
from skly.models.rates import share_of_rates, with_rates
from skly.models.regression import DynamicRegression, may_have_effects
from skly.models.settings import Settings, check_choice

FEWEST_TO_FINE_TUNE = 500
"""Known values in the panel."""
MOST_FOR_BOTH_NETWORKS = 3000
"""Series. In a larger panel the fine-tuned network serves alone, which halves a forecast's cost."""
FEWEST_FOR_LAG_NETWORKS = 2000
"""Known values in the panel. With fewer they learn one regime, and fail in the next."""
LONG_SERIES = 500
"""Steps. From here on, without covariates, a second lag network is dear and adds nothing."""
FINE_TUNED_ODDS, LAG_ODDS, LAG_ODDS_IF_LONG = 1.5, 0.3, 0.2
"""Prior odds: of fine-tuning against the shipped network, and of the lag networks against both."""
LEAST_WEIGHT_IN_LARGE_JOBS = 0.17
"""Where series are long or that many, a member with less weight is not worth its second fit."""
FEWEST_FOR_COVARIATE_NETWORK = 3000
"""Known values in a panel with covariates that are known ahead."""
FEWEST_TO_SHARE_TRAINING, SHARED_SAMPLES = 100_000, 60_000
"""From this many on, that network replaces the lag networks, and fine-tuning is this short."""
SHORTEST_TO_LEARN_COVARIATES = 5000
"""Steps. From here on, and for static covariates, lag networks count as much as the rest."""
SHORTEST_FOR_RECURSION = 200
"""Steps. Feeding forecasts back pays where a long history shows exact dynamics, not seasons."""
DECISIVE_ODDS = 10.0
"""Prior odds for members that can follow something that the pretrained network cannot."""


def choose_model(panel: Panel, settings: Settings) -> Any:
    """What a forecaster's parameters ask for, seeded and not yet fitted."""
    if settings.model is not None:
        return seeded(settings.model, settings.seed)
    n_lags, strategy, seed = settings.n_lags, settings.strategy or "auto", settings.seed
    model: Wrapper
    if settings.regressor is not None:
        model = Reduction(settings.regressor, n_lags=n_lags, strategy=strategy, random_state=seed)
    else:
        model = DefaultEnsemble(
            n_lags=n_lags, strategy=strategy, n_jobs=settings.n_jobs, random_state=seed
        )
        if len(panel.columns_of("known")) and count_known(panel) >= FEWEST_FOR_COVARIATE_NETWORK:
            return DynamicRegression(model, companion=CovariateNetwork(random_state=seed))
    return DynamicRegression(model) if may_have_effects(panel) else model


class DefaultEnsemble(Wrapper):
    """The pretrained network, joined by models that learn from the data as its amount justifies.

    Parameters
    ----------
    n_lags : int, default=None
        The window of the lag networks. Setting it makes them join.
    strategy : {"auto", "direct", "recursive"}, default="auto"
        "auto" is direct, unless recursive wins on a holdout by more than chance.
    n_jobs : int, default=None
        Threads that train the members.
    random_state : int, default=None

    Attributes
    ----------
    model_ : Ensemble or BestOf
        What was fitted.
    rate_share_ : float
        How far the means of noisy series are taken from averages of the history, from 0 to 1.
    """

    def __init__(
        self,
        *,
        n_lags: int | None = None,
        strategy: str = "auto",
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_lags = n_lags
        self.strategy = strategy
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        grid = super().fit_trial(panel, horizon, holdout)
        self.rate_share_ = share_of_rates(holdout, grid) if holdout and grid is not None else 1.0
        return grid

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        asked, own, grid = with_grid(probabilities)
        quantiles, mean = super().predict_distribution(panel, horizon, asked, with_mean)
        if mean is not None:
            mean = with_rates(mean, quantiles[..., grid], panel, self.rate_share_)
        return Distribution(quantiles[..., own], mean)

    def _choose(self, panel: Panel, horizon: int) -> Any:
        strategy = check_choice("strategy", self.strategy, ("direct", "recursive"))
        length = typical_length(panel)
        if strategy == "recursive" and length >= SHORTEST_TO_TRAIN:
            return self._recursive(panel, horizon)
        has_cycle = oscillates(panel)
        direct = self._direct(panel, horizon, has_cycle)
        may_be_exact = (has_cycle or not panel.seasons) and length >= SHORTEST_FOR_RECURSION
        if strategy is None and horizon > 1 and may_be_exact:
            return BestOf([direct, self._recursive(panel, horizon)])
        return direct

    def _direct(self, panel: Panel, horizon: int, has_cycle: bool) -> Ensemble:
        members: list[tuple[Any, float]] = []
        is_long, is_wide = typical_length(panel) >= LONG_SERIES, len(panel) > MOST_FOR_BOTH_NETWORKS
        if not is_wide or panel.columns:
            members.append((Pretrained(), 1.0))
        if count_known(panel) >= FEWEST_TO_FINE_TUNE:
            n_samples = SHARED_SAMPLES if _shares_training(panel) else None
            tuned = FineTuned(n_samples, self.random_state, n_jobs=self.n_jobs)
            members.append((tuned, FINE_TUNED_ODDS))
        if odds := self._lag_odds(panel, has_cycle):
            networks = self._lag_networks(panel, horizon)
            if is_long and odds < 1 and not panel.columns:
                networks = networks[:1]
            prior = odds * sum(prior for _, prior in members) / len(networks)
            members += [(network, prior) for network in networks]
        models, priors = zip(*members, strict=True)
        ensemble = Ensemble(list(models), priors=priors, anchored=True, n_jobs=self.n_jobs)
        if odds < 1 and (is_long or is_wide):
            ensemble.set_params(least_weight=LEAST_WEIGHT_IN_LARGE_JOBS)
        return ensemble

    def _lag_odds(self, panel: Panel, has_cycle: bool) -> float:
        """Of the lag networks against the other members. At 0 they stay out."""
        length = typical_length(panel)
        if length < SHORTEST_TO_TRAIN:
            return 0.0
        if has_cycle:
            return DECISIVE_ODDS
        is_driven = length >= SHORTEST_TO_LEARN_COVARIATES and len(panel.columns_of("known"))
        if self.n_lags or is_driven or len(panel.columns_of("static")):
            return 1.0
        if count_known(panel) < FEWEST_FOR_LAG_NETWORKS or _shares_training(panel):
            return 0.0
        return LAG_ODDS_IF_LONG if length >= LONG_SERIES and not panel.columns else LAG_ODDS

    def _lag_networks(self, panel: Panel, horizon: int) -> list[LagNetwork]:
        """A long window in logarithms, and a short one that shows a steady series' level."""
        period, longest = min(panel.seasons, default=1), max(panel.seasons, default=1)
        cycle = longest + block_for(panel, horizon) // 2
        long = self.n_lags or lags_for(panel, horizon, 4, cycle)
        short = self.n_lags or lags_for(panel, horizon, 1, period + 1)
        scaling = "series" if is_steady(panel) else "window"
        if scaling == "window" and len(panel.columns_of("static")):
            short = long  # kinds of series differ in their whole course, which a short one hides
        return [
            LagNetwork(long, log=True, random_state=self._seed(0)),
            LagNetwork(short, scaling=scaling, random_state=self._seed(1)),
        ]

    def _recursive(self, panel: Panel, horizon: int) -> Ensemble:
        n_lags = self.n_lags or lags_for(panel, horizon, 0.25, 2 * min(panel.seasons, default=1))
        network = LagNetwork(n_lags, strategy="recursive", n_networks=5, random_state=self._seed(9))
        if is_steady(panel):  # errors compound, so the one step is learnt closely
            n_samples = min(300 * count_known(panel), 300_000)
            network.set_params(scaling="series", hidden_layer_sizes=(64, 64), n_samples=n_samples)
            network.set_params(batch_size=32, alpha=1e-5)
        else:
            network.set_params(log=True)
        return Ensemble([Pretrained(), network], priors=[1, 2 * DECISIVE_ODDS], anchored=True)

    def _seed(self, place: int) -> int | None:
        return None if self.random_state is None else 16 * self.random_state + place


def _shares_training(panel: Panel) -> bool:
    """Whether a covariate network learns from this panel too, and has much to learn from."""
    return count_known(panel) >= FEWEST_TO_SHARE_TRAINING and len(panel.columns_of("known")) > 0
