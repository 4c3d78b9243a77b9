"""Time skly's public calls beside the fastest peers, in one run on one thread.

    python examples/benchmarks/speed.py
    python examples/benchmarks/speed.py --groups training everyday

Times are CPU time with compiling left out, unless a table says otherwise. In brackets stands how
many times as long a call takes as skly's. Unset OPENBLAS_CORETYPE first: a kernel forced to an
older processor slows the peers. Runs on Linux and macOS.
"""

import one_thread  # noqa: F401

# isort: split
import argparse
import time
import warnings
from importlib import import_module

from reporting import print_machine

GROUPS = ["training", "jobs", "everyday", "command", "scale"]
PACKAGES = ["skly", "numba", "numpy", "pandas", "scikit-learn"]
PEERS = ["jax", "torch", "skforecast", "mlforecast", "sktime"]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--quick", action="store_true", help="tiny sizes: figures mean nothing")
    options = parser.parse_args()
    print_machine(PACKAGES + PEERS)
    for group in options.groups:
        start = time.perf_counter()
        print(f"\n## {group.capitalize()}", flush=True)
        with warnings.catch_warnings(action="ignore"):  # a fixed count of epochs never "converges"
            import_module(f"speed_{group}").run(options.quick)
        print(f"\nThis group took {time.perf_counter() - start:.0f} s.")


if __name__ == "__main__":
    main()
