"""Measuring what a call allocates."""

import tracemalloc

import strew

MEGABYTE = 1 << 20


def measured(function, *arguments, **options):
    """A call's result, and its peak of memory: NumPy's and Python's, and the backends' pools."""
    strew.trim()
    tracemalloc.start()
    try:
        result = function(*arguments, **options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return result, peak + strew.memory().pooled_bytes
