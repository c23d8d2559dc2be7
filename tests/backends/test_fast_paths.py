"""Each of the cpu backend's fast paths, at the sizes where it begins and ends."""

import os

import numpy as np
import pytest

import strew

from ..support import assert_same, cpu_setup, instruction_sets, require, run_python

RNG = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def on_cpu():
    require("cpu")
    with strew.use_backend("cpu", strict=True):
        yield


def agrees(op, *args, shrink=0, **options):
    def outcome(**backend):
        try:
            return op(*args, **options, **backend)
        except OverflowError as error:
            return str(error)

    expected = outcome(backend="reference")
    for name in instruction_sets():
        for threads in 1, 3:
            with cpu_setup(name, threads, shrink), strew.use_backend("cpu", strict=True):
                assert_same(outcome(), expected)


def values(*shape, dtype="f4"):
    return (RNG.normal(size=shape) * 100).astype(dtype)


@pytest.mark.parametrize("count", [9, 16, 17, 1023, 1024, 1031])
@pytest.mark.parametrize(
    ("index", "dtype"),
    [("i4", "f8"), ("i8", "f4"), ("i4", "i4"), ("i8", "i8"), ("i8", "i2"), ("i4", "i1")],
)
def test_direct_loops_do_their_tail_and_hand_over_at_a_dropped_index(count, index, dtype):
    ids, data = RNG.integers(0, 9, count).astype(index), values(count, dtype=dtype)
    for dropped in None, count - 1, 8, 0:
        if dropped is not None:
            ids[dropped] = 9
        for reduce in "sum", "prod", "min", "max", "first", "last":
            agrees(strew.segment_reduce, data, ids, 9, reduce=reduce, mode="drop", default_value=0)
        agrees(strew.scatter_nd, ids, data // 40, 9, mode="drop")
        agrees(strew.bincount, ids, 9, mode="drop")
        agrees(strew.gather, data[:9], ids, mode="drop")


@pytest.mark.parametrize("count", [7, 2048, 2049, 40_003])
@pytest.mark.parametrize(
    ("index", "dtype"), [("i4", "f8"), ("i8", "f4"), ("i8", "i2"), ("i4", "f2")]
)
def test_direct_statistics_hand_over_at_a_dropped_index_or_a_run_and_resume(count, index, dtype):
    ids, data = RNG.integers(0, 9, count).astype(index), values(count, dtype=dtype)
    if data.dtype.kind == "f":
        data[RNG.integers(0, count, 2)] = np.nan
    for place, value in (slice(0), 0), (count - 1, 9), (count // 3, -1), (slice(2000, 5000), 4):
        ids[place] = value
        for reduce in "std", "argmin", ("mean", "count", "max", "var", "argmax"):
            for skip_nan in False, True:
                options = {"reduce": reduce, "skip_nan": skip_nan, "mode": "drop"}
                agrees(strew.segment_reduce, data, ids, 9, default_value=0, **options)


@pytest.mark.parametrize(("dtype", "of_weights"), [("f4", "f4"), ("f8", "f8"), ("i4", "u1")])
@pytest.mark.parametrize("shape", [(5003,), (3, 5003)])
def test_direct_statistics_read_weights_of_either_shape(dtype, of_weights, shape):
    ids, data = RNG.integers(0, 9, 5003), values(*shape, dtype=dtype)
    ids[4500] = -1
    for size in shape, shape[-1]:
        weights = RNG.integers(0, 4, size).astype(of_weights)
        if weights.dtype.kind == "f":
            weights[..., 3000] = data[..., 17] = np.nan
        for skip_nan in False, True:
            options = {"weights": weights, "skip_nan": skip_nan, "axis": -1, "mode": "drop"}
            agrees(strew.segment_reduce, data, ids, 9, reduce=("var", "sum", "mean"), **options)


@pytest.mark.parametrize("reduce", ["argmin", "argmax"])
@pytest.mark.parametrize("width", [1, 11])
@pytest.mark.parametrize("shrink", [0, 7, 31])
def test_float32_positions_are_numpys_among_special_values_and_ties(reduce, width, shrink):
    special = np.float32([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45, 1, -1])
    data, order = RNG.choice(special, (3, 500, width)), RNG.permutation(500)
    expected = getattr(data, reduce)(0) * 500 + np.arange(500)[:, None]
    for name in instruction_sets():
        with cpu_setup(name, 3, shrink):
            found = strew.segment_reduce(data.reshape(-1, width), np.tile(order, 3), reduce=reduce)
        assert_same(found[order], expected)


@pytest.mark.parametrize("shrink", [0, 20])
def test_a_long_float32_mean_counts_in_32_bits_or_in_64(shrink):
    ids = np.minimum(RNG.zipf(1.5, 90_000), 50)
    agrees(strew.segment_reduce, values(len(ids)) + 288, ids, reduce="mean", shrink=shrink)


@pytest.mark.parametrize("cells", [262_144, 262_145])
@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_one_part_and_owners_by_table_size(cells, reduce):
    ids = RNG.integers(0, cells, 150_001)
    agrees(strew.segment_reduce, values(len(ids)), ids, cells, reduce=reduce)
    ids[100_000] = cells
    with cpu_setup(threads=3), pytest.raises(IndexError, match=r"\[100000\]"):
        strew.segment_reduce(values(len(ids)), ids, cells, reduce=reduce)


@pytest.mark.parametrize("cells", [3 << 20, (3 << 20) + 1])
def test_buckets_begin_with_a_large_table_and_use_only_spare_memory(cells):
    ids, data = RNG.integers(0, cells, 200_000), values(200_000)
    agrees(strew.scatter_nd, ids, data, (cells,))
    expected = strew.scatter_nd(ids, data, (cells,))
    strew.trim()
    with cpu_setup(threads=1):
        strew.scatter_nd(ids, data, (cells,), out=expected)
    assert (strew.memory().pooled_bytes > 10**6) == (cells > 3 << 20)


def test_without_spare_memory_buckets_give_way():
    code = """
        import numpy as np, strew
        ids = np.random.default_rng(0).integers(0, 3 * 10**6, 10**6)
        sums = strew.bincount(ids, 3 * 10**6, weights=ids)
        print((sums == np.bincount(ids, ids, 3 * 10**6)).all())
    """
    assert run_python(code, STREW_POOL_BYTES="0") == "True"


@pytest.mark.parametrize("reduce", ["sum", "mean", "max", "first", "last"])
@pytest.mark.parametrize("width", [1, 2, 3, 4])
@pytest.mark.parametrize("count", [3000, 3001])
def test_buckets_keep_the_order_across_pages_and_threads(reduce, width, count):
    ids, data = RNG.integers(-9, 2100, count), values(count, width)
    ids[ids // 256 == 3] = 5  # A bucket with no page, and one with many.
    options = {"reduce": reduce, "mode": "drop", "shrink": 10}
    agrees(strew.segment_reduce, data, ids, 2099, default_value=7, **options)
    agrees(strew.scatter_nd, ids, data[0, 0], (2099, width), **options)
    agrees(strew.scatter_update, values(2099, width), ids, data, **options)
    with cpu_setup(threads=3, shrink=10), pytest.raises(IndexError, match=r"\[2999\] is 2099"):
        strew.segment_reduce(data, np.where(np.arange(count) == 2999, 2099, ids % 2099), 2099)


@pytest.mark.parametrize("count", [1211, 1212, 1700])
@pytest.mark.parametrize("hot", [False, True])
@pytest.mark.parametrize(
    ("reduce", "dtype"), [("sum", "i4"), ("prod", "u1"), ("min", "f2"), ("max", "f4"), ("sum", "?")]
)
def test_shares_of_reductions_that_commute(count, hot, reduce, dtype):
    ids, data = RNG.integers(0, 99, count), abs(values(count, 20 if hot else 1)) % 99
    ids[: hot * count * 9 // 10] = 50
    agrees(
        strew.segment_reduce,
        data.astype(dtype),
        RNG.permutation(ids),
        100,
        reduce=reduce,
        default_value=1,
        shrink=10,
    )


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u8"])
@pytest.mark.parametrize("at", [None, 0, 39])
def test_an_extreme_skips_marking_only_if_no_value_is_its_identity(dtype, at):
    data = np.arange(1, 41).astype(dtype)
    if at is not None:
        data[at] = -np.inf if data.dtype.kind == "f" else np.iinfo(dtype).min
    result = strew.segment_reduce(data, np.arange(40) * 2, 80, reduce="max", default_value=5)
    assert_same(result[::2], data)
    assert (result[1::2] == 5).all()


@pytest.mark.parametrize("width", [15, 16, 17, 31, 32, 33, 64, 65, 255, 256, 257, 2048, 2049])
def test_rows_are_moved_in_overlapping_pieces(width):
    table, ids = RNG.integers(0, 256, (9, width), "u1"), RNG.integers(0, 10, 600)
    for shrink in 0, 16:
        agrees(strew.gather, table, ids % 9, shrink=shrink)
        agrees(strew.gather, table, ids, mode="drop", shrink=shrink)
        agrees(strew.scatter_nd, ids[:9], table, (10, width), reduce="last", shrink=shrink)


@pytest.mark.parametrize("dtype", ["i8", "f4", "c16"])
def test_unique_looks_known_values_up_first_and_still_adds_late_ones(dtype):
    x = RNG.integers(0, 300, 70_000).astype(dtype)
    x[[2047, 2048, 40_000, -1]] = -1, -2, -3, -4
    agrees(strew.unique, x, return_index=True, return_counts=True)


@pytest.mark.parametrize("shape", [(9,), (9, 5), (9, 1, 5), (3, 3, 2, 2), (9, 2**50), (9, 2**51)])
def test_coordinates_are_sorted_at_each_rank_and_key_width(shape):
    indices = RNG.integers(0, shape, (1000, len(shape)))
    agrees(lambda *a, **k: strew.sparse_coalesce(*a, **k)[:2], indices, values(1000), shape)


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


@pytest.mark.parametrize("count", [63, 64, 127, 128, 1500])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("reduce", ["sum", "max"])
def test_a_hot_or_repeating_cell_is_kept_in_a_register(count, dtype, reduce):
    hot = np.where(RNG.random(count) < 0.95, 3, RNG.integers(0, 9, count))
    for ids in hot, np.arange(count) // 60:
        ids[count - 2] = -1
        options = {"reduce": reduce, "mode": "drop"}
        data = values(count, dtype=dtype)
        agrees(strew.segment_reduce, data, ids, 30, **options)
        agrees(strew.scatter_nd, np.stack([ids, ids], 1), data, (30, 30), **options)


@pytest.mark.parametrize("width", [15, 16, 64, 65, 200])
@pytest.mark.parametrize(("index", "dtype"), [("i4", "f8"), ("i8", "f4")])
@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_bags_read_their_own_indices_up_to_a_bad_one(width, index, dtype, reduce):
    table, ids = values(50, width, dtype=dtype), np.arange(300, dtype=index) // 7
    for at in None, 0, 7, 10, 299:
        rows, bad_ids = RNG.integers(0, 50, 300).astype(index), ids.copy()
        if at is not None:
            bad_ids[at] = 43
            agrees(
                strew.sparse_segment_reduce, table, rows, bad_ids, 43, reduce=reduce, mode="drop"
            )
            rows[at] = 50
            with pytest.raises(IndexError, match=rf"indices\[{at}\] is 50"):
                strew.sparse_segment_reduce(table, rows, ids, 43, reduce=reduce)
        agrees(strew.sparse_segment_reduce, table, rows, ids, 43, reduce=reduce, mode="wrap")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("row_type", "id_type"), [("i4", "i8"), ("i8", "i4"), ("i4", "i4")])
def test_a_matrix_times_a_vector_reads_its_own_indices_up_to_a_bad_one(dtype, row_type, id_type):
    x, ids = values(50, dtype=dtype), np.arange(900, dtype=id_type) // 7
    for at, weights in (None, None), (0, values(900)), (501, None), (899, values(900)):
        rows = RNG.integers(0, 50, 900).astype(row_type)
        rows[slice(0) if at is None else at] = 50
        agrees(strew.sparse_segment_reduce, x, rows, ids, weights=weights, mode="drop", shrink=9)


@pytest.mark.parametrize("batch_dims", [0, 1])
@pytest.mark.parametrize("at", [None, 0, -1])
def test_a_gather_along_an_inner_axis_goes_slice_by_slice(batch_dims, at):
    indices = RNG.integers(0, 9, (5,) * batch_dims + (37,))
    indices.reshape(-1)[slice(0) if at is None else at] = 9
    options = {"axis": 2, "batch_dims": batch_dims, "mode": "drop", "shrink": 10}
    agrees(strew.gather, values(5, 7, 9), indices, **options)


@pytest.mark.parametrize("reduce", ["mean", "argmax", "std", ("min", "var", "count", "logsumexp")])
@pytest.mark.parametrize(
    ("outer", "piece"), [((), ()), ((3,), ()), ((19,), ()), ((), (11,)), ((2,), (1100,))]
)
@pytest.mark.parametrize("pattern", ["any", "sorted", "stray", "runs", "sparse"])
def test_statistics_by_tiles_shares_owners_roles_and_sheets(reduce, outer, piece, pattern):
    count = 70 if piece == (1100,) else 1300
    ids = RNG.integers(-1, {"runs": 3, "sparse": 9 * count}.get(pattern, 60), count)
    if pattern in ("sorted", "stray", "runs"):
        ids.sort()
        ids[count // 3] += 9 * (pattern == "stray")
    data = values(*outer, count, *piece).round(-1)
    data[RNG.random(data.shape) < 0.1] = np.nan
    options = {"reduce": reduce, "axis": len(outer), "mode": "drop", "skip_nan": True}
    agrees(strew.segment_reduce, data, ids, shrink=8, **options)


@pytest.mark.parametrize("width", [16, 96, 208])
@pytest.mark.parametrize("flaw", [None, "dropped row", "dropped id", "stray", "swap", "long bag"])
def test_sorted_bags_that_are_written_past_the_cache_leave_no_cell_unwritten(width, flaw):
    ids = np.sort(RNG.integers(3, 900, 2500) // 3 * 3)
    table, rows = values(50, width), RNG.integers(0, 50, len(ids))
    rows[700] += 50 * (flaw == "dropped row")
    ids[700] = {"dropped id": -1, "stray": 5, "swap": ids[700] + 4}.get(flaw, ids[700])
    ids[1000 : 1000 + 600 * (flaw == "long bag")] = ids[1000]
    for weights in None, values(len(ids)):
        options = {"weights": weights, "mode": "drop"}
        want = strew.sparse_segment_reduce(table, rows, ids, 950, **options, backend="reference")
        room = np.empty(want.size + 16, "f4")
        out = room[-room.ctypes.data % 64 // 4 :][: want.size].reshape(want.shape)
        for name in instruction_sets():
            for threads in 1, 3:
                out[:] = np.nan
                with cpu_setup(name, threads, 8), strew.use_backend("cpu", strict=True):
                    strew.sparse_segment_reduce(table, rows, ids, 950, **options, out=out)
                assert_same(out, want)


@pytest.mark.parametrize("cells", [1, 2, 7, 900])
@pytest.mark.parametrize("hot", [0, 0.5, 1])
@pytest.mark.parametrize("share", [0.3, 0.9])
def test_owners_cut_skewed_ids_on_either_side_of_a_hot_cell(cells, hot, share):
    ids = RNG.integers(0, cells, 3000)
    ids[RNG.random(len(ids)) < share] = int(hot * (cells - 1))
    rows, x, y = values(len(ids), 9), values(len(ids)), values(len(ids))
    for reduce in "sum", "max", "std", ("mean", "argmin"):
        agrees(strew.segment_reduce, rows, ids, cells, reduce=reduce, default_value=0, shrink=10)
    agrees(strew.segment_reduce, x, ids, cells, reduce="cov", other=y, shrink=10)
    ids[-1] = cells
    for data, options in (rows, {}), (rows, {"reduce": "std"}), (x, {"reduce": "cov", "other": y}):
        with cpu_setup(instruction_sets()[0], 3, 10), pytest.raises(IndexError, match=r"\[2999\]"):
            strew.segment_reduce(data, ids, cells, **options)


@pytest.mark.parametrize("mode", ["drop", "wrap", "clip"])
@pytest.mark.parametrize(
    ("depth", "dtype"), [(1, "f4"), (3, "f4"), (32, "f4"), (33, "f4"), (128, "?")]
)
def test_short_one_hot_rows_come_from_a_table(mode, depth, dtype):
    indices = RNG.integers(-2 * depth - 1, 2 * depth + 1, (2, 256))
    agrees(strew.one_hot, indices, depth, 0, 1, dtype=dtype, mode=mode)
    with pytest.raises(IndexError, match=r"indices\[1, 255\] is -2"):
        strew.one_hot(np.r_[[0] * 511, -2].reshape(2, 256), depth, dtype=dtype, mode="raise")


@pytest.mark.parametrize("reduce", ["sum", "max", "first"])
@pytest.mark.parametrize("dropped", [slice(0), 7777])
def test_ids_that_drift_through_a_large_table_are_read_directly(reduce, dropped):
    ids = np.arange(20_000) // 8 + RNG.integers(0, 20, 20_000)
    ids[dropped] = -1
    agrees(strew.segment_reduce, values(len(ids)), ids, reduce=reduce, mode="drop", shrink=10)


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
    assert strew.gather(np.broadcast_to(1.0, (10**6, 10**6)), [0]).sum() == 10**6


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
        strew.one_hot(np.arange(5000) % 500, 500)
        print(threads() - before)
        time.sleep(0.05)
        used = time.process_time()
        time.sleep(0.3)
        print(time.process_time() - used < 0.1)
    """
    if not os.path.exists("/proc/self/task"):
        pytest.skip("needs Linux's /proc")
    # With no pool, there is no thread to empty it.
    settings = {"STREW_NUM_THREADS": "3", "OPENBLAS_NUM_THREADS": "1", "STREW_POOL_BYTES": "0"}
    assert run_python(code, **settings).split() == ["0", "2", "True"]
