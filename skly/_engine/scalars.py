"""Arithmetic on single numbers, for the kernels of any folder."""

from skly._engine.compiling import jitable


@jitable
def median_of_three(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))
