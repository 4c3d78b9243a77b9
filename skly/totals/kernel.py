"""Drawing paths and adding them up, one step of one series at a time."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from skly._engine.compiling import compiled
from skly._engine.draws import random_bits
from skly.data.arrays import Floats, Ints

_POOL_BITS = 18


@lru_cache(1)
def normal_pool(seed: int, n_paths: int) -> NDArray[np.float32]:
    """Normal draws, of which every innovation takes a stretch: one number for each path.

    A stretch's start and sign are a hash of the innovation's source, component and time. So a
    series has the same paths in any batch and on any worker, and a shared source is shared.
    """
    draws = np.random.default_rng(seed).standard_normal(2**_POOL_BITS + n_paths, np.float32)
    return np.asarray(draws)


@compiled
def add_paths(
    sums: Floats,
    places: Ints,
    quantiles: Floats,
    bends: Floats,
    knots: Floats,
    sources: Ints,
    loadings: Floats,
    coefficients: Floats,
    clocks: Ints,
    pool: NDArray[np.float32],
) -> None:
    """Add the paths of each series and step to the row of `sums` that `places` names.

    `loadings` are by series, source and component, `coefficients` by step and component, and
    `clocks` by series, step and component: innovations are equal where source and clock are.
    """
    n_paths, n_components = sums.shape[1], loadings.shape[2]
    states = np.zeros((n_components, n_paths), np.float32)
    scores, values = np.empty(n_paths, np.float32), np.empty(n_paths)
    stream = np.empty(1, np.uint64)
    for series in range(len(places)):
        for step in range(places.shape[1]):
            scores[:] = 0
            for component in range(n_components):
                state, kept = states[component], coefficients[step, component]
                gain, factor, is_used = np.sqrt(1 - kept**2), np.float32(kept), False
                for source in range(loadings.shape[1]):
                    loading = loadings[series, source, component]
                    is_used |= loading != 0
                    if loading * gain == 0:
                        continue
                    stream[0] = np.uint64(sources[series, source] + component)
                    stream[0] = random_bits(stream) ^ np.uint64(clocks[series, step, component])
                    bits = random_bits(stream)
                    draws = pool[np.int64(bits >> np.uint64(64 - _POOL_BITS)) :]
                    weight = np.float32(loading * gain * (1 if bits & np.uint64(1) else -1))
                    for path in range(n_paths):
                        state[path] = factor * state[path] + weight * draws[path]
                    factor = np.float32(1)
                if is_used:
                    for path in range(n_paths):
                        scores[path] += state[path]

            curve, bend = quantiles[series, step], np.float32(bends[series, step])
            values[:] = curve[0]
            for knot in range(len(knots) - 1):
                rise, start = curve[knot + 1] - curve[knot], np.float32(knots[knot])
                pace = np.float32(1 / (knots[knot + 1] - knots[knot]))
                if rise > 0:
                    for path in range(n_paths):
                        part = min(max((scores[path] - start) * pace, np.float32(0)), np.float32(1))
                        values[path] += rise * (part + bend * part * (np.float32(1) - part))
            total, top = sums[places[series, step]], curve[-1]
            for path in range(n_paths):
                total[path] += min(values[path], top)
