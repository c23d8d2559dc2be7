"""What a workload consists of, and the ids that workloads draw."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Case:
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]]
    # What any implementation must read. The floor adds the size of the result.
    read_bytes: int = 0
    # Turns a peer's result into the form of ours, outside the timing.
    adapt: Callable[[str, object], object] = lambda peer, result: result
    adapt_ours: Callable[[object], object] = lambda result: result
    tolerance: float = 1e-7  # For floats near 0.


def generator():
    return np.random.default_rng(0)


def draw_ids(count, bound, pattern="uniform", dtype=np.int64):
    """Ids below `bound`: uniform, sorted, zipf (rank r has weight 1/r) or hot (90% are one id)."""
    rng = generator()
    if pattern == "zipf":
        ranks = (np.exp(rng.random(count) * np.log(bound + 1)) - 1).astype(np.int64)
        return rng.permutation(bound)[np.minimum(ranks, bound - 1)].astype(dtype)
    ids = rng.integers(0, bound, count)
    if pattern == "hot":
        ids[rng.random(count) < 0.9] = bound // 3
    elif pattern == "sorted":
        ids.sort()
    return ids.astype(dtype)


def draw_coordinates(count, shape, pattern="uniform", dtype=np.int64):
    flat = draw_ids(count, int(np.prod(shape)), pattern)
    return np.stack(np.unravel_index(flat, shape), axis=1).astype(dtype)


def draw_values(*shape, dtype=np.float32):
    return generator().random(shape, np.float32).astype(dtype)
