"""The ways in which the cpu backend divides a sort or a scan."""

import numpy as np
import pytest

import strew

from .test_fast_paths import agrees, on_cpu  # noqa: F401

RNG = np.random.default_rng(0)
COUNT = 6000
SPREADS = {
    "normal": lambda: RNG.normal(size=COUNT),
    "float32 with NaNs": lambda: np.where(
        RNG.random(COUNT) < 0.001, np.nan, RNG.random(COUNT)
    ).astype("f4"),
    "two values": lambda: np.arange(COUNT) % 2 * 2**40,
    "nested clusters": lambda: (1 << RNG.integers(0, 63, COUNT)) + RNG.integers(0, 3, COUNT),
    "ascending": lambda: np.arange(COUNT, dtype="i2"),
}


def draw_ids(segments, pattern):
    ids = RNG.integers(-1, segments, COUNT)
    if pattern == "hot":
        ids[RNG.random(COUNT) < 0.9] = segments // 2
    elif pattern != "any":
        ids.sort()
        ids[COUNT // 3] += 2 * (pattern == "stray")
    return ids


# The last of these is enough for records with 64-bit positions.
@pytest.mark.parametrize("shrink", [0, 9, 22])
@pytest.mark.parametrize(("segments", "pattern"), [(1, "any"), (500, "any"), (9000, "hot")])
@pytest.mark.parametrize("spread", SPREADS)
def test_sorts_and_selections(spread, segments, pattern, shrink):
    arguments = SPREADS[spread](), draw_ids(segments, pattern), segments
    options = {"mode": "drop", "shrink": shrink}
    agrees(strew.segment_argsort, *arguments, **options)
    agrees(strew.segment_top_k, *arguments, k=3, default_value=0, **options)
    agrees(
        strew.segment_reduce,
        *arguments,
        reduce=("median", "most_frequent"),
        default_value=0,
        **options,
    )
    agrees(strew.Ragged.from_segment_ids, *arguments, **options)


@pytest.mark.parametrize("pattern", ["sorted", "stray", "one long", "none dropped"])
def test_short_segments_whose_ids_ascend_are_sorted_as_they_lie(pattern):
    data, ids = SPREADS["float32 with NaNs"](), draw_ids(1500, pattern)
    if pattern == "one long":
        ids[3000:5000] = ids[3000]
    arguments = data, ids.clip(0) if pattern == "none dropped" else ids, 1600
    options = {"mode": "drop", "shrink": 8}
    agrees(strew.segment_argsort, *arguments, **options)
    agrees(strew.segment_top_k, *arguments, k=3, default_value=0, **options)
    for skip_nan in False, True:
        agrees(strew.segment_reduce, *arguments, reduce="median", skip_nan=skip_nan, **options)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("pattern", ["any", "sorted", "stray"])
@pytest.mark.parametrize(("outer", "piece"), [((), ()), ((3,), ()), ((), (7,))])
def test_scans_by_tiles_and_by_columns(outer, piece, pattern, reverse):
    data, ids = RNG.normal(size=(*outer, COUNT, *piece)), draw_ids(300, pattern)
    options = {"axis": len(outer), "reverse": reverse, "mode": "drop"}
    agrees(strew.segment_scan, data, ids, 300, shrink=8, **options)
