"""Hold every library to one thread. Import this before any of them."""

import os

for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "POLARS"):
    os.environ[f"{library}_NUM_THREADS"] = "1"
os.environ["PJRT_NPROC"] = "1"  # the size of JAX's thread pools
