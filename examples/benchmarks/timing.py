"""Timing that stands noise: calls take turns, and each keeps its best round."""

import math
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

SHORTEST_ROUND = 0.03  # seconds; a quicker call is repeated to fill it


def race(calls, rounds):
    """CPU seconds of each named call, over all threads, so that no call gains by using more.

    The first round pays for imports and compiling, so it only counts if it is the only one.
    """
    best = dict.fromkeys(calls, math.inf)
    for _ in range(rounds):
        for name, call in calls.items():
            repeats = max(1, int(SHORTEST_ROUND / max(best[name], 1e-6)))
            best[name] = min(best[name], cpu_seconds(call, repeats))
    return best


def cpu_seconds(call, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        call()
    return (time.process_time() - start) / repeats


def installed(by_package):
    """Leave out the entries whose key names a package that is not installed."""
    return {package: entry for package, entry in by_package.items() if find_spec(package)}


def in_child(function, *arguments):
    """Call a function in a new process. Return its result, and the process's peak GB."""
    # A process started in another way would inherit this one's peak.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([function.__module__])
    with ProcessPoolExecutor(1, mp_context=context) as pool:
        return pool.submit(_with_peak_memory, function, *arguments).result()


def in_fork(call):
    """Call in a copy of this process. Return the result, its CPU seconds and the GB that it added.

    The copy has all imports and kernels loaded, and a peak of its own.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def measure():
        before, start = _peak_memory(), time.process_time()
        result = call()
        sender.send((result, time.process_time() - start, _peak_memory() - before))

    child = context.Process(target=measure)
    child.start()
    sender.close()
    measured = receiver.recv()
    child.join()
    return measured


def duration(seconds):
    """Three digits, in the unit that suits."""
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e6:.3g} us"


def ratio(value):
    return f"{value:,.0f}x" if value >= 100 else f"{value:.3g}x"


def versus(times, ours="skly"):
    """Table cells: our time, and each other's with how many times as long it is."""
    others = {
        name: f"{duration(seconds)} ({ratio(seconds / times[ours])})"
        for name, seconds in times.items()
        if name != ours
    }
    return {ours: duration(times[ours]), **others}


def _with_peak_memory(function, *arguments):
    return function(*arguments), _peak_memory()


def _peak_memory():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
