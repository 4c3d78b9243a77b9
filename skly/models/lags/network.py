"""Networks that learn every step's quantiles from lags, under the pinball loss."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np

from skly._engine import Network, Samples, Trainer, new_memory, rules
from skly.data.arrays import Floats
from skly.data.limits import MAX_LAGS
from skly.data.panel import Panel
from skly.models.character import count_known
from skly.models.contract import Probabilities, predict_grid
from skly.models.holdout import Holdout
from skly.models.lags.inputs import WindowInputs
from skly.models.lags.model import LagModel, block_for, lags_for
from skly.models.lags.windows import Singles, View
from skly.models.quantiles import GRID, NORMAL_SCORES, at_probabilities, offsets_of
from skly.models.settings import check_choice, check_count

_RATE, _RATE_CHANGES = 5e-3, 16
_MOST_SAMPLES, _MOST_TRIAL_SAMPLES = 200_000, 70_000
_MOST_UNITS, _MOST_NETWORKS, _MOST_COUNT = 4096, 100, 10**9
_CHANCE_FACTOR, _MOST_WIDENING = 1.1, 3.0  # by which the 80% band missed a holdout


class LagNetwork(LagModel):
    """A multilayer perceptron, trained from scratch on the lags, dates and covariates.

    It gives each step's quantiles, and learns under the pinball loss. Whatever is left at None
    goes by the data: more values earn a wider network, more and larger batches, and less penalty.

    Parameters
    ----------
    n_lags : int, default=None
        The length of a window. None covers four horizons, and the longest season.
    strategy : {"direct", "recursive"}, default="direct"
        Forecast up to 96 steps at once, or one. The medians are fed back for later steps.
    log : bool, default=False
        Take logarithms of the windows that keep clear of zero.
    difference : bool, default=False
        Learn the change from the last season.
    scaling : {"window", "series"}, default="window"
        Centre and scale each window alone, or a whole series at once, which shows the level.
    hidden_layer_sizes : sequence of int, default=None
    n_networks : int, default=1
        How many networks are averaged.
    n_samples : int, default=None
        How many windows a network sees in each fit.
    batch_size : int, default=None
    alpha : float, default=None
        The L2 penalty for each window.
    random_state : int, default=None

    Attributes
    ----------
    n_lags_ : int
    networks_ : tuple of networks
    widening_ : float
        The factor on its intervals that a holdout asked for, or 1.
    """

    def __init__(
        self,
        n_lags: int | None = None,
        *,
        strategy: str = "direct",
        log: bool = False,
        difference: bool = False,
        scaling: str = "window",
        hidden_layer_sizes: Sequence[int] | None = None,
        n_networks: int = 1,
        n_samples: int | None = None,
        batch_size: int | None = None,
        alpha: float | None = None,
        random_state: int | None = None,
    ) -> None:
        self.n_lags = n_lags
        self.strategy = strategy
        self.log = log
        self.difference = difference
        self.scaling = scaling
        self.hidden_layer_sizes = hidden_layer_sizes
        self.n_networks = n_networks
        self.n_samples = n_samples
        self.batch_size = batch_size
        self.alpha = alpha
        self.random_state = random_state

    @property
    def calibration_prior_sd(self) -> float:
        """One step says little about the spread of many."""
        return 0.6 if self.strategy == "recursive" else 0.07

    def fit(self, panel: Panel, horizon: int) -> Self:
        """Train the networks from scratch."""
        return self._reset(panel, horizon).partial_fit(panel, horizon)

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        """One network, trained briefly, is enough to be judged on a holdout."""
        if holdout is None:
            self.fit(panel, horizon)
            return None
        self._reset(holdout.past, horizon)._train(holdout.past, 1, _MOST_TRIAL_SAMPLES)
        grid = predict_grid(self, holdout.origins, holdout.horizon)
        # A network that has learnt its samples by heart is too sure of new ones.
        needed = holdout.needed_factors(grid)[..., 1]
        if self.strategy == "direct" and len(needed := needed[~np.isnan(needed)]):
            factor = float(np.quantile(needed, 1 - 2 * GRID[1])) / _CHANCE_FACTOR
            self.widening_ = float(np.clip(round(factor, 3), 1, _MOST_WIDENING))
        return self._widened(grid)

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        """Go on from the last fit."""
        if not hasattr(self, "networks_"):
            self._reset(panel, horizon)
        return self._train(panel, check_count("n_networks", self.n_networks, _MOST_NETWORKS))

    def predict_quantiles(self, panel: Panel, horizon: int, probabilities: Probabilities) -> Floats:
        """Quantiles shaped (series, step, probability)."""
        return at_probabilities(self._widened(self._forecast(panel, horizon)[0]), probabilities)

    def _widened(self, grid: Floats) -> Floats:
        return grid + (self.widening_ - 1) * offsets_of(grid)

    def _reset(self, panel: Panel, horizon: int) -> Self:
        recursive = check_choice("strategy", self.strategy, ("direct", "recursive")) == "recursive"
        steady = check_choice("scaling", self.scaling, ("window", "series")) == "series"
        if steady and (self.log or self.difference):
            raise ValueError('scaling="series" goes with neither log nor difference. Choose one.')
        period, block = int(min(panel.seasons, default=1)), block_for(panel, horizon)
        usual = lags_for(panel, horizon, 4, max(panel.seasons, default=1) + block // 2)
        n_lags = _count_or(usual, "n_lags", self.n_lags, MAX_LAGS)
        self.view_ = View(n_lags, period, bool(self.log), period * bool(self.difference), steady)
        self.inputs_ = WindowInputs.fit(panel, 1 if recursive else block)
        self.networks_: tuple[Network, ...] = ()
        self.widening_ = 1.0
        return self

    def _predict_windows(self, inputs: Singles) -> Floats:
        total = sum(network.predict(inputs).astype(np.float64) for network in self.networks_)
        return np.sort(np.reshape(total, (len(inputs), -1, len(GRID))) / len(self.networks_))

    def _train(self, panel: Panel, n_networks: int, most_samples: int = _MOST_SAMPLES) -> Self:
        sampler, amount = self._sampler(panel), count_known(panel)
        if not sampler.available:
            raise ValueError("LagNetwork needs a series of three values or more.")
        seed = None if self.random_state is None else [self.random_state, len(self.networks_)]
        rng = np.random.default_rng(seed)
        usual = min(5000 + 6 * amount, most_samples)
        n_samples = _count_or(usual, "n_samples", self.n_samples, _MOST_COUNT)
        # Where all windows fit in memory, one draw serves the whole training.
        parts = 1 if sampler.available <= sampler.capacity else -(-n_samples // sampler.capacity)
        trainers: list[Trainer] = []
        for part in range(parts):
            draw = sampler.draw(n_samples // parts, rng)
            weights = draw.weights / max(draw.weights.mean(), 1e-9) / self.inputs_.steps
            samples = Samples.of(draw.inputs, draw.targets, weights[:, None])
            trainers = trainers or self._trainers(n_networks, draw.inputs.shape[1], amount, rng)
            for trainer in trainers:
                batches = -(-len(draw.rows) // trainer.batch_size)
                stride = trainer.batch_size * -(-batches // _RATE_CHANGES)
                for first in range(0, len(draw.rows), stride):
                    progress = (part + first / len(draw.rows)) / parts
                    trainer.learning_rate = _RATE * (1 + math.cos(math.pi * progress)) / 2
                    trainer.train(samples, draw.rows[first : first + stride])
                trainer.shuffle(draw.rows)
        self.networks_ = tuple(trainer.network for trainer in trainers)
        return self

    def _trainers(
        self, count: int, n_inputs: int, amount: int, rng: np.random.Generator
    ) -> list[Trainer]:
        width = 32 if amount < 2000 else 64 if amount < 20_000 else 128
        hidden = (width, width) if self.hidden_layer_sizes is None else self.hidden_layer_sizes
        hidden = [check_count("hidden_layer_sizes", size, _MOST_UNITS) for size in hidden]
        batch_size = _count_or(width, "batch_size", self.batch_size, _MOST_COUNT)
        alpha = batch_size * (max(10 / amount, 1e-4) if self.alpha is None else self.alpha)
        networks = [network.copy() for network in self.networks_]
        while len(networks) < count:
            network = Network.zeros((n_inputs, *hidden, self.inputs_.steps * len(GRID)))
            network.randomize(rng, zero_output=True)
            network.intercepts[-1][:] = np.tile(NORMAL_SCORES, self.inputs_.steps) / 2
            networks.append(network)
        rule = rules.pinball(GRID)
        return [
            Trainer(network, rule, new_memory(network, 0), alpha=alpha, batch_size=batch_size)
            for network in networks
        ]


def _count_or(usual: int, name: str, value: int | None, most: int) -> int:
    return usual if value is None else check_count(name, value, most)
