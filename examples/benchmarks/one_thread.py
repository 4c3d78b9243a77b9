"""Hold every library to one thread. Import this before any of them."""

import os

for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "POLARS"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
