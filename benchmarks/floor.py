"""The floor: how long it takes just to stream a workload's inputs and outputs."""

import numpy as np

import strew

from . import timing
from .peers import numba


@numba.njit(parallel=True)
def _read(words):
    total = 0
    for i in numba.prange(len(words)):
        total += words[i]
    return total


@numba.njit(parallel=True)
def _write(words):
    for i in numba.prange(len(words)):
        words[i] = i


class Floor:
    """The best bandwidth that any of a few ways reaches on so many bytes, with all threads."""

    def __init__(self, nbytes=256_000_000):
        words, nothing = np.ones(nbytes // 8, np.int64), np.zeros(0, np.int64)

        def fill():
            strew.scatter_nd(nothing, nothing, words.shape, out=words)

        def rate(*ways):
            return words.nbytes / min(timing.once(way) for way in ways for _ in range(7))

        self.read = rate(lambda: _read(words))
        self.write = rate(lambda: _write(words), fill)

    def seconds(self, read_bytes, written_bytes):
        return read_bytes / self.read + written_bytes / self.write

    def __str__(self):
        return f"reads {self.read / 1e9:.1f} GB/s, writes {self.write / 1e9:.1f} GB/s"
