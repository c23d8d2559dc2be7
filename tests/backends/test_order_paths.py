"""The ways in which the cpu backend divides a sort or a scan."""

from functools import partial

import numpy as np
import pytest

import strew

from ..support import assert_same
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


def kernels_of(function):
    with strew.profile() as profile:
        return function(), [record.kernel for record in profile.records]


@pytest.mark.parametrize("backend", ["cpu", "wasm"])
@pytest.mark.parametrize("reduce", ["cov", "corr"])
@pytest.mark.parametrize(("count", "dtype"), [(0, "f8"), (9, "f4"), (700, "i2"), (70_000, "f8")])
def test_the_fast_covariance_has_the_bits_of_the_definition(count, dtype, reduce, backend):
    rng = np.random.default_rng(count)
    x, y = (rng.normal(1e3, 50, (2, 3, count))).astype(dtype)
    ids = rng.integers(-1, 4, count)
    if x.dtype.kind == "f":
        x[1, ::5], y[1, ::7], y[2] = np.nan, np.nan, 0.1
    for skip_nan, ddof in (False, 0), (True, 2):
        options = {"reduce": reduce, "other": y, "axis": 1, "mode": "drop", "skip_nan": skip_nan}
        call = partial(strew.segment_reduce, x, ids, 5, ddof=ddof, **options)
        got, kernels = kernels_of(partial(call, backend=backend))
        assert kernels == ["SegmentCovariance"]
        assert_same(got, call(backend="reference"), any_nan=True)


@pytest.mark.parametrize("backend", ["cpu", "wasm"])
@pytest.mark.parametrize("periods", [2, -7])
@pytest.mark.parametrize("shape", [(3000,), (3000, 3)])
def test_a_longer_shift_is_one_pass(shape, periods, backend):
    rng = np.random.default_rng(0)
    x, ids = rng.random(shape), rng.integers(-1, 40, shape[0])
    call = partial(strew.segment_shift, x, ids, 40, periods=periods, mode="drop")
    got, kernels = kernels_of(partial(call, backend=backend))
    assert kernels == ["SegmentShift"]
    assert_same(got, call(backend="reference"))


@pytest.mark.parametrize("mode", ["wrap", "clip"])
def test_ranks_read_unsigned_ids_whole(mode):
    ids = np.uint64([2**64 - 1, 0, 2**63, 2])
    resolved = strew.Segments(ids, 3, mode=mode).ids
    got = strew.segment_rank([4, 3, 2, 1], ids, 3, mode=mode, backend="reference")
    assert_same(got, strew.segment_rank([4, 3, 2, 1], resolved, 3))
