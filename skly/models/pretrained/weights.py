"""The shipped network's file: half-precision weights, layer by layer."""

from functools import cache
from pathlib import Path

import numpy as np

from skly._engine import Network

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
ACTIVATION = "gated"


def write_network(network: Network, path: Path) -> None:
    np.savez(path, *(array.astype(np.float16) for array in network.coefs + network.intercepts))


@cache
def shipped_network() -> Network:
    with np.load(WEIGHTS_FILE) as file:
        arrays = list(file.values())
    sizes = len(arrays[0]), *(len(biases) for biases in arrays if biases.ndim == 1)
    network = Network.zeros(sizes, ACTIVATION)
    for view, array in zip(network.coefs + network.intercepts, arrays, strict=True):
        view[:] = array
    network.parameters.flags.writeable = False  # every model shares it
    return network
