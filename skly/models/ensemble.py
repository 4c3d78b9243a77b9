"""Weighted means of models, and the choice of one among several."""

from collections import Counter
from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_scalar

from skly.data.arrays import Floats
from skly.data.panel import Panel
from skly.models.baselines import Extrapolation
from skly.models.composite import Composite, fit_trial
from skly.models.contract import Distribution, check_model, predict, refit
from skly.models.holdout import Holdout
from skly.models.quantiles import MEDIAN, held, with_grid
from skly.models.threads import spread_over_threads

_LONGEST_UNTESTED = 4096  # steps past the fitted horizon


class _Members(Composite):
    """A list of models, whose parameters are reached as in ``make_pipeline``."""

    members: Sequence[Any]
    members_: tuple[Any, ...]
    names_: tuple[str, ...]
    weights_: Floats

    @property
    def named_members(self) -> dict[str, Any]:
        """The members under their lowercase class names, numbered where those repeat."""
        members = self.members if isinstance(self.members, list | tuple) else ()
        names = [type(member).__name__.lower() for member in members]
        totals, seen = Counter(names), Counter[str]()
        for place, name in enumerate(names):
            seen[name] += 1
            names[place] += f"-{seen[name]}" if totals[name] > 1 else ""
        return dict(zip(names, members, strict=True))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep=False)
        for name, member in self.named_members.items() if deep else ():
            inner = member.get_params() if _is_estimator(member) else {}
            params |= {name: member} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.members = params.pop("members", self.members)
        named = self.named_members
        if named.keys() & params.keys():
            self.members = [params.pop(name, member) for name, member in named.items()]
        super().set_params(**params)
        return self

    def _try_members(
        self, panel: Panel, horizon: int, holdout: Holdout | None, n_jobs: int | None = None
    ) -> list[Any]:
        """Start every member afresh. Returns their forecasts of the holdout."""
        named = self.named_members
        if not named:
            raise ValueError(f"members={self.members!r} is not a list of one or more models.")
        for name, member in named.items():
            check_model(member, f"The member {name}")
        self.names_, self.members_ = tuple(named), tuple(map(clone, named.values()))
        return spread_over_threads(
            lambda member: fit_trial(member, panel, horizon, holdout), self.members_, n_jobs
        )

    def _keep(self, places: Sequence[int], weights: Floats) -> None:
        self.names_ = tuple(self.names_[place] for place in places)
        self.members_ = tuple(self.members_[place] for place in places)
        self.weights_ = weights / weights.sum()


class Ensemble(_Members):
    """A weighted mean of its members' quantiles (Vincentization), weighed on a holdout.

    The weights minimise the pinball loss on each series' last values, and stay near the priors as
    far as those values are few.

    Parameters
    ----------
    members : list of models
        They are cloned. ``set_params`` names them as ``make_pipeline`` does: ``naive``, or
        ``lagnetwork-2__n_lags``.
    priors : sequence of float, default=None
        Positive weights, one for each member, before the holdout has its say. None is equal.
    anchored : bool, default=False
        Keep the first member, and hold the others near it, so that none can run away.
    least_weight : float, default=0.01
        A member that earns less is dropped before the final training.
    n_jobs : int, default=None
        Threads that train the members.

    Attributes
    ----------
    members_ : tuple of models
        The fitted members that were kept.
    names_ : tuple of str
    weights_ : ndarray
        Their names and their weights, which add up to 1.

    Examples
    --------
    >>> from skly import Forecaster
    >>> from skly.models import Naive, SeasonalNaive
    >>> week = np.tile([5.0, 6, 6, 7, 9, 14, 2], 30) + np.random.default_rng(0).normal(0, 0.1, 210)
    >>> model = Ensemble([Naive(), SeasonalNaive()])
    >>> Forecaster(7, model=model).fit(week).model_.names_
    ('seasonalnaive',)
    """

    def __init__(
        self,
        members: Sequence[Any],
        *,
        priors: Sequence[float] | None = None,
        anchored: bool = False,
        least_weight: float = 0.01,
        n_jobs: int | None = None,
    ) -> None:
        self.members = members
        self.priors = priors
        self.anchored = anchored
        self.least_weight = least_weight
        self.n_jobs = n_jobs

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        priors = self._checked_priors()
        check_scalar(self.least_weight, "least_weight", Real, min_val=0, max_val=1)
        grids = self._try_members(panel, horizon, holdout, self.n_jobs)
        self.horizon_, self.weights_ = horizon, priors
        if holdout is None:
            return None
        parts = [Distribution(grid) for grid in grids]
        if self.anchored:
            parts = _anchored(parts, holdout.origins, slice(None))
        weights = holdout.weigh([part.quantiles for part in parts], priors)
        is_kept = weights >= min(self.least_weight, weights.max())
        is_kept[0] |= self.anchored
        kept = np.flatnonzero(is_kept).tolist()
        self._keep(kept, weights[kept])
        return _weighted([parts[place].quantiles for place in kept], self.weights_)

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        spread_over_threads(lambda one: refit(one, panel, horizon), self.members_, self.n_jobs)
        return self

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        members, weights = self.members_, self.weights_
        if self.anchored and horizon > self.horizon_ + _LONGEST_UNTESTED:
            members, weights = members[:1], np.ones(1)  # the last lags say nothing more
        asked, own, grid = with_grid(probabilities)
        parts = [predict(member, panel, horizon, asked, with_mean) for member in members]
        if self.anchored:
            parts = _anchored(parts, panel, grid)
        quantiles = _weighted([part.quantiles for part in parts], weights)[..., own]
        means = [part.mean for part in parts if part.mean is not None]
        return Distribution(quantiles, _weighted(means, weights) if means else None)

    def _checked_priors(self) -> Floats:
        count = len(self.named_members)
        priors = np.ones(count) if self.priors is None else np.asarray(self.priors, np.float64)
        if priors.shape != (count,) or not (np.isfinite(priors) & (priors > 0)).all():
            raise ValueError(
                f"priors={self.priors!r} is not allowed. Give {count} positive numbers, one for "
                "each member, or None."
            )
        return np.asarray(priors / (priors.sum() or 1))


class BestOf(_Members):
    """The first of its members, unless another beats it on a holdout by more than chance.

    Parameters
    ----------
    members : list of models
        They are cloned and named as in `Ensemble`, and judged by their medians' absolute errors.

    Attributes
    ----------
    members_, names_ : tuple
        The one fitted member that was chosen, and its name.
    """

    def __init__(self, members: Sequence[Any]) -> None:
        self.members = members

    def fit_trial(self, panel: Panel, horizon: int, holdout: Holdout | None) -> Floats | None:
        grids, best = self._try_members(panel, horizon, holdout), 0
        if holdout is not None:
            errors = np.array([np.abs(holdout.errors(grid)[:, MEDIAN]).mean() for grid in grids])
            errors[1:] *= np.exp(0.8 / np.sqrt(holdout.trials(holdout.horizon / 2)))
            best = int(errors.argmin())
        self._keep([best], np.ones(1))
        return grids[best]  # type: ignore[no-any-return]

    def partial_fit(self, panel: Panel, horizon: int) -> Self:
        refit(self.members_[0], panel, horizon)
        return self

    def predict_distribution(
        self, panel: Panel, horizon: int, probabilities: Floats, with_mean: bool
    ) -> Distribution:
        return predict(self.members_[0], panel, horizon, probabilities, with_mean)


def _is_estimator(member: Any) -> bool:
    return hasattr(member, "get_params") and not isinstance(member, type)


def _anchored(parts: list[Distribution], panel: Panel, grid: Any) -> list[Distribution]:
    """Hold the others as near the first as its 95% band's width and the largest change allow."""
    first, *others = parts
    if not others:
        return parts
    anchor = first.quantiles[..., grid]
    largest = Extrapolation.of(panel, 1, min(panel.seasons, default=1)).largest
    centre, room = anchor[..., MEDIAN], anchor[..., -1] - anchor[..., 0] + largest

    def hold(part: Distribution) -> Distribution:
        mean = None if part.mean is None else np.clip(part.mean, centre - room, centre + room)
        return Distribution(held(part.quantiles, centre, room), mean)

    return [first, *map(hold, others)]


def _weighted(arrays: Sequence[Floats], weights: Floats) -> Floats:
    """Adding up distances from the first keeps a constant exact."""
    pairs = zip(weights[1:], arrays[1:], strict=True)
    return arrays[0] + sum(weight * (array - arrays[0]) for weight, array in pairs)
