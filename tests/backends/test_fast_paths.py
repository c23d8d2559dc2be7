"""Each of the cpu backend's fast paths, at the sizes where it begins and ends."""

import os

import numpy as np
import pytest

import strew
from strew._ops import frameworks

from ..support import assert_same, cpu_setup, instruction_sets, require, run_python

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def on_cpu():
    require("cpu")
    with strew.use_backend("cpu", strict=True):
        yield


def agrees(op, *args, **options):
    expected = op(*args, **options, backend="reference")
    for name in instruction_sets():
        for threads in 1, 3:
            with cpu_setup(name, threads):
                assert_same(op(*args, **options), expected)


def values(*shape, dtype="f4"):
    return (RNG.normal(size=shape) * 100).astype(dtype)


PLAIN_CALLS = {
    "scatter_nd": (np.array([[[1, 0]], [[1, 0]]]), values(2, 1, 3), (2, 2, 3)),
    "sparse_to_dense": (np.array([2, 0], "u1"), values(2, dtype="c16"), (3,)),
    "segment_reduce": (values(3, 2, dtype="i2"), np.array([2, 0, 2], "i4"), 4),
    "gather": (values(3, 2), np.array([[2], [0]])),
    "one_hot": (np.array([[2, 7]]), 3),
    "bincount": (np.array([2, 0, 2]), 4),
}


@pytest.mark.parametrize("name", PLAIN_CALLS)
@pytest.mark.parametrize("options", [{}, {"mode": "clip", "backend": "cpu"}])
def test_shortcuts_run_without_the_python_path(name, options, monkeypatch):
    op, args = getattr(strew, name), PLAIN_CALLS[name]
    expected = op(*args, **options | {"backend": "reference"})
    monkeypatch.setattr(frameworks, "adapter_for", None)
    assert_same(op(*args, **options), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"reduce": "count"},
        {"reduce": "var"},
        {"reduce": "mean", "default_value": 3},
        {"dtype": np.float64},
        {"default_value": -0.0},
        {"axis": 1},
    ],
)
def test_options_mean_the_same_with_a_shortcut_as_without(options):
    agrees(strew.segment_reduce, values(2, 2), np.array([1, 1]), 3, **options)


def test_shortcuts_leave_errors_profiles_and_replaced_kernels_to_the_op():
    ids, ones = np.array([0, 5]), np.ones(2)
    with pytest.raises(IndexError, match=r"indices\[1\] is 5"):
        strew.scatter_nd(ids, ones, (2,))
    with pytest.raises(ValueError, match="updates has shape"):
        strew.scatter_nd(ids, ones, (6, 2))
    with pytest.raises(ValueError, match="cannot hold"):
        strew.scatter_nd(ids, ones / 2, (6,), dtype="i4")
    with strew.profile() as profile:
        strew.scatter_nd(ids, ones, (6,))
    assert len(profile.records) == 1
    strew.register_kernel("ScatterNd", "cpu")(lambda inputs, backend, attrs: np.zeros(1))
    try:
        assert strew.scatter_nd(ids, ones, (6,)).shape == (1,)
    finally:
        strew.unregister_kernel("ScatterNd", "cpu")


@pytest.mark.parametrize("count", [15, 16, 17, 1023, 1024, 1031])
@pytest.mark.parametrize(
    ("index", "dtype"), [("i4", "f8"), ("i8", "f4"), ("i4", "i4"), ("i8", "i8")]
)
def test_direct_loops_hand_over_at_their_tail_and_at_a_dropped_index(count, index, dtype):
    ids, data = RNG.integers(0, 9, count).astype(index), values(count, dtype=dtype)
    for dropped in None, count - 1, 8, 0:
        if dropped is not None:
            ids[dropped] = 9
        for reduce in "sum", "min", "max", "last":
            agrees(strew.segment_reduce, data, ids, 9, reduce=reduce, mode="drop")
        agrees(strew.bincount, ids, 9, mode="drop")
        agrees(strew.gather, data[:9], ids, mode="drop")


@pytest.mark.parametrize("cells", [262_144, 262_145])
@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_one_part_and_owners_by_table_size(cells, reduce):
    ids = RNG.integers(0, cells, 150_001)
    agrees(strew.segment_reduce, values(len(ids)), ids, cells, reduce=reduce)
    ids[100_000] = cells
    with cpu_setup(threads=3), pytest.raises(IndexError, match=r"\[100000\]"):
        strew.segment_reduce(values(len(ids)), ids, cells, reduce=reduce)


@pytest.mark.parametrize("stray", [None, 0, 16_383, 99_999])
def test_tiles_give_up_at_a_stray_id(stray):
    ids = np.arange(100_000) * 2
    if stray is not None:
        ids[stray] = 123_456
    agrees(strew.scatter_nd, ids, values(len(ids)), (200_000,), default_value=1)


@pytest.mark.parametrize("width", [1, 3, 15, 16, 17, 63, 64, 65, 129])
@pytest.mark.parametrize("run", [3, 4, 16, 600])
def test_runs_of_every_width_cross_blocks(width, run):
    agrees(strew.segment_reduce, values(1300, width), np.arange(1300) // run)


@pytest.mark.parametrize("count", [4, 5, 6, 670, 700])
def test_few_updates_and_crowded_cells_both_keep_the_default(count):
    agrees(strew.segment_reduce, values(count), RNG.integers(0, 39, count), 41, reduce="max")


@pytest.mark.parametrize("longest", [1, 3, 4, 5, 16, 17, 1024, 2049])
def test_short_rows_are_blended_and_long_ones_copied(longest):
    splits = np.cumsum([0, longest, *RNG.integers(0, longest + 1, 40_000 // longest + 3)])
    agrees(strew.ragged_to_dense, values(splits[-1]), splits, -1)
    splits[2] = -1
    with pytest.raises(ValueError, match=r"row_splits\[2\] is -1"):
        strew.ragged_to_dense(values(splits[-1]), splits)


@pytest.mark.parametrize("dtype", ["f4", "f8", "f2"])
@pytest.mark.parametrize("per_head", [1, 7, 8, 16, 17])
def test_weighted_sums_in_one_pass(dtype, per_head):
    table, (rows, ids) = values(40, 3, per_head, dtype=dtype), RNG.integers(0, 40, (2, 9000))
    for weights in values(9000), values(9000, 3):
        agrees(strew.sparse_segment_reduce, table, rows, ids, weights=weights / 1000)


def test_rows_with_gaps_are_read_in_place():
    ids = RNG.integers(0, 50, 99)
    for table in values(50, 9)[:, 2:7], values(100)[::2], values(50, 9, dtype="f2")[:, :4]:
        agrees(strew.gather, table, ids)
        agrees(strew.sparse_segment_reduce, table, ids, ids // 7, weights=ids)
    assert strew.gather(np.broadcast_to(1.0, (10**12,)), [10**11]) == 1
    with pytest.raises(MemoryError, match="gather: "):
        strew.gather(np.broadcast_to(1.0, (10**6, 10**6)), [0])


@pytest.mark.parametrize("width", [1, 3, 5, 64])
def test_of_two_nans_a_sum_keeps_the_one_that_numpy_keeps(width):
    data = np.repeat(np.float32([np.inf, -np.inf, np.nan] * 9), width).reshape(-1, width)
    agrees(strew.segment_reduce, data, np.arange(27) // 9)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_updates_into_untouched_zeros(count):
    ids = np.array([5, 5, 3_999_999][:count])
    for reduce in "max", "mean", "first":
        agrees(strew.scatter_nd, ids, -abs(values(count)), (4_000_000,), reduce=reduce)


def test_small_work_wakes_no_thread_and_threads_sleep_after_large_work():
    code = """
        import os, time, numpy as np, strew
        def threads():
            return len(os.listdir("/proc/self/task"))
        before = threads()
        strew.bincount(np.arange(5000) % 7, 7)
        print(threads() - before)
        strew.one_hot(np.arange(5000), 500)
        print(threads() - before)
        time.sleep(0.05)
        used = time.process_time()
        time.sleep(0.3)
        print(time.process_time() - used < 0.1)
    """
    if not os.path.exists("/proc/self/task"):
        pytest.skip("needs Linux's /proc")
    assert run_python(code, STREW_NUM_THREADS="3", OPENBLAS_NUM_THREADS="1").split() == [
        "0",
        "2",
        "True",
    ]
