"""The short cuts that skly takes in compiling, against Python's own results."""

import gc
import math
import sys
from itertools import product
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from skly._engine.compiling import compiled, jitable


class Places(NamedTuple):
    first: int
    last: int


AT = Places(0, -1)


@jitable
def tail(values):
    return values[1:]


@jitable
def total(values):
    result = 0.0
    for value in values[::-1]:
        result += value
    return result


@compiled
def index(table, out):
    for i in range(-len(table), len(table)):
        out[i + len(table), AT.first] = table[i, AT.last] + total(tail(table[i]))
        out[i + len(table), AT.last] = table[np.uint8(1), i // 2]


@compiled
def count(start, stop, step):
    digits = 0
    for i in range(start, stop):
        for j in range(stop, start, step):
            digits = (7 * digits + i - j) % 1000003
    return digits


@compiled
def extremes(a, b):
    room = np.zeros((2, 2), np.float64)
    room[0, 0], room[0, 1], room[1, 0] = min(a, b), max(a, b), max(-1, min(a, b, 2))
    return room


@compiled
def stretches(values, start, stop):
    return values[start:stop], values[start:], values[:stop]


def test_slices_are_clipped_as_in_numpy_and_keep_their_array_alive():
    values = np.arange(4.0)
    references = sys.getrefcount(values)
    for start, stop in product(range(-6, 7), repeat=2):
        found, expected = stretches(values, start, stop), stretches.py_func(values, start, stop)
        assert list(map(list, found)) == list(map(list, expected))
    del found, expected
    gc.collect()
    assert sys.getrefcount(values) == references
    kept = stretches(values, 1, 3)
    assert sys.getrefcount(values) > references
    assert np.shares_memory(kept[0], values)


def test_indices_count_from_either_end_and_arrays_are_let_go():
    table = np.arange(24.0).reshape(4, 6)[::-1, ::2]
    found, expected = np.zeros((8, 2)), np.zeros((8, 2))
    index(table, found)
    gc.collect()
    references = sys.getrefcount(table), sys.getrefcount(found)
    index(table, found)
    assert (sys.getrefcount(table), sys.getrefcount(found)) == references
    index.py_func(table, expected)
    assert_array_equal(found, expected)


def test_ranges_may_be_empty_or_run_backwards():
    for bounds in np.ndindex(5, 5, 4):
        start, stop, step = bounds[0] - 2, 2 * bounds[1] - 3, (-3, -1, 1, 2)[bounds[2]]
        assert count(start, stop, step) == count.py_func(start, stop, step)
    with pytest.raises(ValueError, match="must not be zero"):
        count(0, 1, 0)


def test_min_and_max_treat_nan_as_python_does():
    for a in (math.nan, -3.0, 5.0):
        for b in (math.nan, -math.inf, 0.5):
            assert_array_equal(extremes(a, b), extremes.py_func(a, b))


def test_a_kernel_calls_no_code_but_its_own_so_a_first_run_equals_later_ones():
    kernel = compiled(lambda values: total(values) + np.sum(values))
    kernel._cache.disable()
    assert kernel(np.ones(3)) == 6
    (result,) = kernel.overloads.values()
    functions = result.library.get_defined_functions()
    # The process may hold other code under any name that the kernel does not keep to itself.
    shared = [each.name for each in functions if each.linkage.name != "internal"]
    assert sorted(shared) == sorted(
        [result.fndesc.llvm_func_name, result.fndesc.llvm_cpython_wrapper_name]
    )


def test_users_own_numba_code_compiles_as_ever():
    extremes(1.0, 2.0)
    assert gc.isenabled()
    assert numba.njit(lambda values: min(values))((3, 1, 2)) == 1
