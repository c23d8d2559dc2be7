"""Lazy group-bys: weights, missing values, gathers, whole segments, and which chunks are read."""

import re

import numpy as np
import pytest

import strew

from ..support import assert_same, raises_exactly
from . import test_dask
from .test_dask import EVERY, agree, ids_and_mode, pick, run, values_of

dask, da = test_dask.dask, getattr(test_dask, "da", None)
never_computes, chunk_size = test_dask.never_computes, test_dask.chunk_size

ORDER = ["median", "quantile", "nunique", "most_frequent"]


def masked(rng, x):
    return np.ma.MaskedArray(x, rng.random(x.shape) < 0.3)


def layout(rng):
    """The shapes of the data and of the ids, and the axes that those cover."""
    outer, lead, piece = pick(rng, (), (2,)), pick(rng, (20,), (20,), (4, 5)), pick(rng, (), (3,))
    return outer + lead + piece, lead, range(len(outer), len(outer + lead))


def watched(x, chunks):
    """A Dask array, and the list in which it notes each chunk that is read."""
    reads = []

    def read(chunk, block_id):
        reads.append(block_id[0])
        return chunk

    lazy = da.from_array(x, chunks)
    # A name spares Dask hashing `read`, for which it would copy the list.
    return lazy.map_blocks(read, meta=lazy._meta, name=f"read-{id(reads)}"), reads


@pytest.mark.parametrize("reduce", ["sum", "mean", "var", "std", ("std", "sum", "mean")], ids=str)
def test_weights_agree(reduce, chunk_size):
    rng = np.random.default_rng(len(reduce))
    for _ in range(20):
        shape, lead, axes = layout(rng)
        ids, mode = ids_and_mode(rng, lead, size := pick(rng, 3, 14))
        data = values_of(rng, shape, ("f8", "f4", "f2", "i1", "u8", "?", "c16"))
        kind = pick(rng, "f8", "f4", "i2", "?")
        pool = [0, 1, 2, 0.5, 4, np.nan] if kind[0] == "f" else [0, 1, 3]
        weights = rng.choice(pool, pick(rng, lead, shape)).astype(kind)
        if skip_nan := pick(rng, False, True):
            data, weights = (pick(rng, x, masked(rng, x)) for x in (data, weights))
        arrays = {"data": data, "segment_ids": ids, "weights": weights}
        options = {"num_segments": pick(rng, size, None), "axis": axes[0], "mode": mode}
        options |= {"default_value": pick(rng, None, 1), "ddof": pick(rng, 0, 0, 0.25)}
        agree(strew.segment_reduce, arrays, rng, True, reduce=reduce, skip_nan=skip_nan, **options)


def test_a_weighted_variance_survives_a_large_mean_and_weights_that_cancel():
    data, weights = 1e12 + np.array([1.0, 3, 2, 7, 4, 6]), np.array([1, -1, 2, 3, 0, 0])
    lazy = strew.segment_reduce(da.from_array(data, 2), [0] * 6, reduce="var", weights=weights)
    small = data - 1e12
    want = np.average((small - np.average(small, weights=weights)) ** 2, weights=weights)
    assert run(lazy)[0] == pytest.approx(want, rel=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_masks_and_several_reductions_agree(seed, chunk_size):
    rng = np.random.default_rng(seed)
    for _ in range(10):
        shape, lead, axes = layout(rng)
        ids = np.ma.MaskedArray(ids := rng.integers(0, 5, lead), ids == 4)  # Hiding the largest.
        names = rng.choice(EVERY, rng.integers(1, 4)).tolist()
        arrays = {"data": masked(rng, values_of(rng, shape)), "segment_ids": ids}
        options = {"reduce": pick(rng, names, names[0]), "default_value": pick(rng, None, 1)}
        options |= {"axis": axes[0], "skip_nan": True, "mode": "drop"}
        agree(strew.segment_reduce, arrays, rng, True, **options)


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ns]", ">m8[D]"])
def test_times_agree(dtype, chunk_size):
    rng = np.random.default_rng(0)
    names = ["min", "max", "argmin", "argmax", "first", "count", *["sum"] * ("m" in dtype)]
    for reduce in [*names, tuple(names)] * 2:
        times = rng.choice([-(2**63), -5, -1, 0, 3, 3, 8, 2**40], (20, 2)).astype(dtype)
        data = masked(rng, times) if (skip_nan := pick(rng, False, True)) else times
        arrays = {"data": data, "segment_ids": rng.integers(0, 9, 20)}
        agree(strew.segment_reduce, arrays, rng, reduce=reduce, skip_nan=skip_nan, num_segments=10)


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "boolean", "int8[pyarrow]", "string"])
def test_nulls_in_series_are_skipped(dtype):
    import dask.dataframe as dd
    import pandas as pd

    x, w = pd.Series([None, None, 1, 0, None, 1], dtype=dtype), [1, 2, None, 4, 5, 6]
    frame = pd.DataFrame({"x": x, "id": [0, 1, 0, 0, 2, 2], "w": pd.Series(w, dtype="Int8")})
    calls = [lambda f: {"reduce": ("first", "count"), "default_value": x[2]}]
    calls += [lambda f: {"reduce": ("mean", "sum"), "weights": f.w}] * (dtype != "string")
    for options in calls:
        lazy, want = (
            strew.segment_reduce(f.x, f.id, 3, skip_nan=True, **options(f))
            for f in (dd.from_pandas(frame, 3), frame)
        )
        assert_same(tuple(map(run, lazy)), want)
    lazy, want = (
        strew.segment_scan(f.x, f.id, reduce="last", skip_nan=True, default_value=x[2])
        for f in (dd.from_pandas(frame, 1), frame)
    )
    assert_same(run(lazy), want)


def test_times_in_the_other_byte_order():
    times = np.array([5, 3, 8]).astype(">M8[s]")
    for data in times, da.from_array(times, 2):
        (got,) = dask.compute(strew.segment_reduce(data, [0, 0, 0], reduce="min"), scheduler="sync")
        assert_same(got, np.array([3], "M8[s]"))


def test_a_segments_that_drops_entries():
    groups, data = strew.Segments.from_keys(["b", None, "a", "b"]), da.arange(1, 5, chunks=1)
    sums = strew.segment_reduce(data, groups)
    assert run(sums).tolist() == [3, 5]
    assert run(strew.gather(sums, groups, default_value=-1)).tolist() == [5, -1, 3, 5]
    assert run(strew.segment_scan(data.rechunk(-1), groups, default_value=0)).tolist() == [
        1,
        0,
        3,
        5,
    ]
    assert run(strew.sparse_segment_reduce(data.rechunk(-1), [3, 2, 1, 0], groups)).tolist() == [
        2,
        5,
    ]
    with pytest.raises(ValueError, match="needs a slice along axis 0 for each of 2 segments"):
        strew.gather(data, groups)


def test_several_reductions_read_each_chunk_once():
    data, reads = watched(np.arange(12.0), 3)
    lazy = strew.segment_reduce(data, np.arange(12) % 2, reduce=("min", "mean", "min"))
    results = dask.compute(*lazy, scheduler="sync")
    assert [result.tolist() for result in results] == [[0, 1], [5, 6], [0, 1]]
    assert sorted(reads) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("ids", "segment", "chunks"),
    [
        (np.arange(490) // 5, 0, [0]),
        (np.arange(490) // 7, 0, [0]),
        (np.arange(490) // 7, 1, [0, 1]),
        (np.arange(490) // 25, 19, [47, 48]),
        (np.arange(490) // 10 % 12, 3, [3, 15, 27, 39]),
        (np.arange(490)[::-1] // 3, 0, [48]),
        (np.where(np.arange(490) < 20, 0, -1), 0, [0, 1]),
    ],
)
def test_a_segment_reads_only_the_chunks_that_reach_it(ids, segment, chunks):
    data, reads = watched(x := np.arange(980.0).reshape(490, 2), (10, 2))
    for options in {}, {"reduce": "mean", "weights": np.ones(490)}:
        lazy = strew.segment_reduce(data, ids, mode="drop", **options)
        want = strew.segment_reduce(x, ids, mode="drop", **options)
        reads.clear()
        assert_same(lazy[segment].compute(scheduler="sync"), want[segment])
        assert sorted(reads) == chunks
        assert_same(run(lazy), want)


def test_a_scatter_and_a_gather_read_only_the_chunks_that_they_need():
    data, reads = watched(np.arange(40.0), 4)
    cells = np.stack([np.arange(40) // 2, np.arange(40) % 2], 1)
    assert run(strew.scatter_nd(cells, data, (20, 2))[3]).tolist() == [6, 7]
    assert reads == [1]
    reads.clear()
    assert run(strew.gather(data, [39, 0, 38])).tolist() == [39, 0, 38]
    assert sorted(reads) == [0, 9]
    reads.clear()
    assert run(strew.gather(data, np.arange(40).repeat(3))[:12]).sum() == 18
    assert reads == [0]


def test_scattered_ids_do_not_shatter_the_result():
    ids = np.random.default_rng(0).integers(0, 5000, 10_000)
    assert strew.segment_reduce(da.ones(10_000, chunks=200), ids).numblocks == (1,)
    assert strew.gather(da.ones(5000, chunks=100), ids).numblocks == (1,)


@pytest.mark.parametrize("seed", range(4))
def test_gather_agrees(seed, chunk_size):
    rng = np.random.default_rng(seed)
    for _ in range(20):
        batch, outer, piece = (pick(rng, (), (), (2,), (3,)) for _ in range(3))
        rows, own = pick(rng, 7, 7, 7, 1, 0), pick(rng, (9,), (9,), (3, 2), (), (0,))
        indices, mode = ids_and_mode(rng, batch + own, rows)
        x = rng.integers(0, 99, (*batch, *outer, rows, *piece))
        x = x.astype(dtype := pick(rng, "f4", "i8", ">i2", "M8[s]", "U2", "T"))
        default = pick(
            rng, None, "missing" if dtype[0] in "UT" else x.dtype.type(1, *["s"][: dtype[0] == "M"])
        )
        options = {"axis": len(batch + outer), "batch_dims": len(batch), "default_value": default}
        agree(strew.gather, {"x": x, "indices": indices}, rng, mode=mode, **options)


def test_gather_with_unknown_lengths():
    data, ids = da.arange(8.0, chunks=3), da.from_array(np.array([0, 1, 0, 1, 2, 2, 0, 9]), 3)
    some = ids[ids < 9]
    maxima = strew.segment_reduce(data[ids < 9], some, reduce="max")
    assert run(strew.gather(maxima, some)).tolist() == [6, 3, 6, 3, 5, 5, 6]
    assert run(strew.gather(data[::-1], some * 3)).tolist() == [7, 4, 7, 4, 1, 1, 7]
    with pytest.raises(IndexError, match=r"indices\[4\] is 9, but axis 0 of shape \(3,\) has"):
        run(strew.gather(maxima, ids[ids > 0]))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        strew.gather(some, [0])


WHOLE = [
    (strew.segment_softmax, {"log": True}),
    (strew.segment_scan, {"reduce": "sum", "skip_nan": True}),
    (strew.segment_scan, {"reduce": "count", "reverse": True, "exclusive": True}),
    *((strew.segment_reduce, {"reduce": name}) for name in ORDER if name != "quantile"),
    (strew.segment_reduce, {"reduce": "quantile", "q": 0.25, "skip_nan": True, "dtype": "f4"}),
    (strew.segment_reduce, {"reduce": ("max", "median", "count", "max"), "default_value": 1}),
]


@pytest.mark.parametrize(("op", "options"), WHOLE)
def test_ops_on_whole_segments_agree(op, options):
    rng = np.random.default_rng(0)
    for _ in range(12):
        shape, lead, axes = layout(rng)
        ids, mode = ids_and_mode(rng, lead, 4)
        data = values_of(rng, shape)
        arrays = {"data": masked(rng, data) if "skip_nan" in options else data, "segment_ids": ids}
        more = {"num_segments": pick(rng, 4, None), "axis": axes[0], "mode": mode}
        agree(op, arrays, rng, whole=axes, **options, **more)


def test_sorts_groups_and_bags_agree():
    rng = np.random.default_rng(0)
    for _ in range(12):
        ids, mode = ids_and_mode(rng, (12,), 4)
        options = {"num_segments": pick(rng, 4, None), "mode": mode, "whole": [0]}
        data, table = values_of(rng, (12,), ("f8", "i1")), values_of(rng, (12, 3, 2), ("f4",))
        flat = {"data": pick(rng, data, data.astype("U4")), "segment_ids": ids}
        agree(strew.segment_argsort, flat, rng, descending=True, **options)
        agree(strew.segment_top_k, flat, rng, k=2, **options)
        agree(strew.Ragged.from_segment_ids, {"values": table, "segment_ids": ids}, rng, **options)
        bags = {"data": table, "indices": rng.integers(0, 12, 12), "segment_ids": ids}
        bags["weights"] = rng.random(pick(rng, (12,), (12, 3)))
        agree(strew.sparse_segment_reduce, bags, rng, reduce="sqrtn", **options)


def test_whole_segments_keep_the_other_chunks_and_name_a_bad_element():
    x = np.ma.MaskedArray(np.ones((3, 4)), np.arange(12).reshape(3, 4) == 7)
    lazy = strew.segment_scan(da.from_array(x, (3, 2)), [0, 1, 0])
    assert lazy.chunks == ((3,), (2, 2))
    assert run(lazy[:, :2]).tolist() == [[1, 1], [1, 1], [2, 2]]
    with pytest.raises(ValueError, match=r"segment_scan: data\[1, 3\] is masked"):
        run(lazy)


def test_split_segments_say_what_to_rechunk():
    cube = da.ones((2, 4, 4), chunks=2)
    with raises_exactly(
        ValueError,
        'segment_reduce: reduce="median" needs each segment whole, but axis 1 of data is in 2 '
        "chunks. Call .rechunk({1: -1, 2: -1}) on it first, or x.chunk({x.dims[1]: -1, "
        "x.dims[2]: -1}) on a DataArray x. Its other axes may have any chunks.",
    ):
        strew.segment_reduce(cube, np.zeros((4, 4), int), reduce=("sum", "median"), axis=1)
    for op in strew.segment_softmax, strew.segment_scan, strew.segment_argsort:
        with pytest.raises(ValueError, match=r"axis 0 of data .* \.rechunk\(\{0: -1\}\)"):
            op(cube[0, 0], [0, 0, 1, 1])
    with pytest.raises(ValueError, match=r"^segment_top_k: .* \.rechunk\(\{0: -1\}\)"):
        strew.segment_top_k(cube[0, 0], [0, 0, 1, 1], k=1)


def test_the_advice_about_chunks_works_on_a_data_array():
    import xarray as xr

    x = xr.DataArray(da.arange(8.0).reshape(2, 4).rechunk(2), dims=("place", "time"))
    with pytest.raises(ValueError) as caught:
        strew.segment_scan(x, [0, 0, 1, 1], axis=1)
    advice = re.search(r"or (x\.chunk.*) on a DataArray", str(caught.value))[1]
    lazy = strew.segment_scan(eval(advice, {"x": x}), [0, 0, 1, 1], axis=1)
    assert run(lazy).tolist() == [[0, 1, 2, 5], [4, 9, 6, 13]]


@pytest.mark.parametrize("shape", [(5, 2), (5, 1, 1), (5, 1, 4), (5, 2, 1), (5, 2, 4)])
def test_weights_of_bags_broadcast_over_chunks(shape):
    rng = np.random.default_rng(0)
    table, weights, rows, ids = (
        rng.random((3, 2, 4)),
        rng.random(shape),
        [0, 2, 1, 1, 0],
        [0, 0, 1, 1, 1],
    )
    got = strew.sparse_segment_reduce(da.from_array(table, (3, 1, 2)), rows, ids, weights=weights)
    assert_same(run(got), strew.sparse_segment_reduce(table, rows, ids, weights=weights))


def test_lazy_bins_of_a_frame_and_for_bags():
    import dask.dataframe as dd
    import pandas as pd

    frame = dd.from_pandas(pd.DataFrame({"x": [0.5, 1.5, 9, 0.1], "v": [1.0, 2, 4, 8]}), 2)
    bins = strew.Segments.from_bins(frame.x, bins=[0, 1, 2])
    assert "lazy" in repr(bins)
    assert run(strew.segment_reduce(frame.v, bins)).tolist() == [9, 2]
    with dask.config.set(scheduler="sync"):
        assert bins.counts.tolist() == [2, 1]
        bins = strew.Segments.from_bins(da.from_array(np.array([0.5, 1.5, 9]), 2), bins=[0, 1, 2])
        assert run(strew.sparse_segment_reduce(da.arange(3.0), [2, 1, 0], bins)).tolist() == [2, 1]
