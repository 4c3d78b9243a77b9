"""Passes over training rows, for callers in Python."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from skly._engine.draws import new_stream, shuffle
from skly._engine.layout import RADIUS, WIDTH
from skly._engine.loop import Buffers, Memory, Span, run_rows
from skly._engine.matrices import aligned_zeros
from skly._engine.network import Network
from skly._engine.optimizers import SGD, SOLVERS, Optimizer
from skly._engine.policy import Guesses, Policy
from skly._engine.rules import Rule
from skly._engine.samples import Samples

# A block's units stay in the first cache if the network is small; a large one wants many rows
# for each reading of its weights.
_SMALL_NETWORK, _SMALL_BLOCK, _LARGE_BLOCK = 4096, 32, 128


class Means(NamedTuple):
    """Over the rows of one pass."""

    energy: float
    """Weighted, summed over a row's targets, and without the L2 penalty."""
    statistic: float
    """The radius or the reward."""


def new_memory(network: Network, seed: int) -> Memory:
    """The state of a training run that has not begun."""
    size, dtype = len(network.parameters), network.dtype
    moments, trace = aligned_zeros(2 * size, dtype), aligned_zeros(size, dtype)
    return Memory(moments, np.zeros(2), trace, np.zeros(2 * network.sizes[-1]), new_stream(seed))


@dataclass(eq=False)
class Trainer:
    """Trains a network in place. Keep the network and the memory to go on later.

    A step goes down (sum of weight x energy + alpha |W|² / 2) / rows, over its batch.
    `learning_rate` may change between passes.
    """

    network: Network
    rule: Rule | Policy
    memory: Memory
    solver: str = "adam"
    learning_rate: float = 1e-3
    momentum: float = 0.0
    alpha: float = 0.0
    batch_size: int = 128
    reward: Callable[[NDArray[np.int64], NDArray[np.float64]], NDArray[Any]] | None = None
    """For a policy without `beta`: the rewards of some rows' guesses, (row, target, guess)."""

    def __post_init__(self) -> None:
        self._layout = layout = self.network.layout
        capacity = _SMALL_BLOCK if layout.n_parameters <= _SMALL_NETWORK else _LARGE_BLOCK
        self._guesses = None
        if isinstance(self.rule, Policy):
            capacity = _LARGE_BLOCK  # each block may cost a call of the reward
            shape = capacity, self.network.sizes[-1] // 2, self.rule.n_guesses
            self._guesses = Guesses.allocate(*shape)
        self._space = self.network.workspace(capacity)
        self._rows_per_call = self.network.rows_per_call // 4 + 1
        per_output = capacity * self.network.sizes[-1]
        hidden = layout.table[1:, WIDTH]
        room = partial(aligned_zeros, dtype=self.network.dtype)
        self._buffers = Buffers(
            gradient=room(layout.n_parameters),
            deltas=room(capacity * layout.units_per_row),
            zeros=room(layout.widest),
            spare_weights=room(int((hidden[:-1] * hidden[1:]).max(initial=0))),
            targets=room(per_output),
            weights=room(per_output),
        )

    def train(self, samples: Samples, rows: NDArray[np.int64] | None = None) -> Means:
        """One pass in batches over `rows`, in their order; by default over all."""
        optimizer = self._optimizer(SOLVERS.index(self.solver), self.learning_rate, self.momentum)
        return self._run(samples, rows, self.batch_size, optimizer, self.memory, learn=True)

    def shuffle(self, rows: NDArray[np.int64]) -> None:
        shuffle(rows, self.memory.stream)

    def evaluate(self, samples: Samples, rows: NDArray[np.int64] | None = None) -> Means:
        """One pass that changes nothing. A policy makes the same draws each time."""
        moments, corrections, trace, state, _ = self.memory
        memory = Memory(moments, corrections, trace, state.copy(), new_stream(0))
        means = self._run(samples, rows, None, self._optimizer(SGD, 0, 0), memory, learn=False)
        self._buffers.gradient[RADIUS] = 0
        return means

    def gradient(
        self, samples: Samples, rows: NDArray[np.int64] | None = None
    ) -> tuple[Means, float, NDArray[Any]]:
        """The means, the L2 penalty, and the gradient of energy plus penalty, over one batch."""
        # A step of length 0 without momentum leaves the gradient in the first moment.
        memory = new_memory(self.network, int(self.memory.stream[0]))
        means = self._run(samples, rows, None, self._optimizer(SGD, 0, 0), memory, learn=True)
        weights = self.network.parameters[self._layout.first_weight :]
        n_rows = samples.n_rows if rows is None else len(rows)
        penalty = self.alpha * float(weights @ weights) / (2 * n_rows)
        return means, penalty, memory.moments[: self._layout.n_parameters]

    def _optimizer(self, solver: int, rate: float, momentum: float) -> Optimizer:
        places = self._layout.first_weight, self._layout.n_parameters
        return Optimizer(solver, float(rate), float(momentum), float(self.alpha), *places)

    def _run(
        self,
        samples: Samples,
        rows: NDArray[np.int64] | None,
        batch_size: int | None,
        optimizer: Optimizer,
        memory: Memory,
        learn: bool,
    ) -> Means:
        self._check(samples)
        rows = np.arange(samples.n_rows, dtype=np.int64) if rows is None else rows
        n_rows, step = len(rows), self._rows_per_call
        batch_size = int(batch_size or n_rows)
        if batch_size < 8:  # the optimiser's step then outweighs the rows' own work
            step = step // 8 + 1
        rule, policy = (None, self.rule) if isinstance(self.rule, Policy) else (self.rule, None)
        fixed = self._space, self.network.parameters, rule, policy, self._guesses, optimizer, memory
        energy = statistic = 0.0
        for start in range(0, n_rows, step):
            at, stop, waiting = start, min(start + step, n_rows), 0
            while at < stop:
                span = Span(rows, at, stop, batch_size, learn, waiting > 0)
                *sums, at, waiting = run_rows(*fixed, self._buffers, samples, span)
                energy, statistic = energy + sums[0], statistic + sums[1]
                if waiting:
                    self._ask_rewards(rows[at : at + waiting])
        return Means(energy / n_rows, statistic / n_rows)

    def _ask_rewards(self, rows: NDArray[np.int64]) -> None:
        if self.reward is None or self._guesses is None:
            raise ValueError("A policy without beta needs a reward.")
        self._guesses.rewards[: len(rows)] = self.reward(rows, self._guesses.values[: len(rows)])

    def _check(self, samples: Samples) -> None:
        """Kernels check no bounds."""
        sizes = self.network.sizes
        given = samples.inputs.columns, samples.targets.columns * self.rule.outputs_per_target
        if given != (sizes[0], sizes[-1]) or len(self.memory.trace) != self._layout.n_parameters:
            raise ValueError(f"{given[0]} inputs and {given[1]} outputs do not fit {sizes}.")
