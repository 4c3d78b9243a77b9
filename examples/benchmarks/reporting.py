"""What every benchmark prints: the machine, and Markdown tables."""

import platform
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info


def print_machine(packages):
    """The processor, the BLAS kernel, the thread count, and the versions that are installed."""
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    kernels = {
        f"{pool['internal_api']} {pool.get('architecture', '')}, threads: {pool['num_threads']}"
        for pool in pools
    }
    print(f"- Processor: {_processor()}")
    print(f"- BLAS: {'; '.join(sorted(kernels))}")
    versions = ", ".join(f"{name} {_version(name)}" for name in dict.fromkeys(packages))
    print(f"- Python {platform.python_version()}, {versions}", flush=True)


def print_table(title, rows):
    """Print dicts as a Markdown table. A cell that a row lacks stays empty."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[str(row.get(column, "")) for column in columns] for row in rows]
    print(f"\n### {title}\n")
    print("\n".join(f"| {' | '.join(line)} |" for line in lines), flush=True)


def median_and_range(values, digits):
    """A cell such as "1.5 (1.2 to 1.9)", with no range where the runs agree."""
    if np.isnan(values).all():
        return ""
    low, middle, high = (f"{value:.{digits}f}" for value in np.quantile(values, [0, 0.5, 1]))
    return middle if low == high else f"{middle} ({low} to {high})"


def _version(package):
    try:
        return version(package)
    except PackageNotFoundError:
        return "not installed (skipped)"


def _processor():
    details = Path("/proc/cpuinfo")
    lines = details.read_text().splitlines() if details.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.processor()
