"""Lazy ops give what the eager ones give, whatever the chunks of the input and of the result."""

import numpy as np
import pytest

import strew

from ..support import BFLOAT16, assert_same, raises_exactly, unavailable

try:
    import dask
    import dask.array as da
except ImportError:
    dask = None

EXACT = ["sum", "mean", "prod", "min", "max", "first", "last"]
EVERY = [*EXACT, "count", "argmin", "argmax", "var", "std", "logsumexp"]


@pytest.fixture(autouse=True)
def never_computes():
    """Only `run` may compute."""
    if dask is None:
        unavailable("dask is not installed")

    def refuse(*args, **kwargs):
        raise AssertionError("computed eagerly")

    with dask.config.set(scheduler=refuse):
        yield


@pytest.fixture(params=["128MiB", "100B"], ids=["whole", "split"])
def chunk_size(request):
    with dask.config.set({"array.chunk-size": request.param}):
        yield


def run(lazy):
    """Compute, and check that each chunk is what the array says it is."""
    assert isinstance(lazy, da.Array)
    blocks = dask.compute(*lazy.to_delayed().ravel(), scheduler="sync")
    for at, block in zip(np.ndindex(lazy.numblocks), blocks, strict=True):
        assert block.dtype == lazy.dtype
        sizes = [along[i] for along, i in zip(lazy.chunks, at, strict=True)]
        assert all(np.isnan(a) or a == b for a, b in zip(sizes, block.shape, strict=True))
    grid = np.empty(len(blocks), object)
    for i, block in enumerate(blocks):
        grid[i] = block
    return np.block(grid.reshape(lazy.numblocks).tolist()) if lazy.ndim else blocks[0]


def cut(x, rng, whole=()):
    """A Dask array in up to three random chunks an axis, some of them empty."""
    x = np.asanyarray(x)
    cuts = [np.sort(rng.integers(0, n + 1, rng.integers(3))) if n else [] for n in x.shape]
    cuts = [[] if axis in whole else at for axis, at in enumerate(cuts)]
    sizes = [np.diff([0, *at, n]).tolist() for at, n in zip(cuts, x.shape, strict=True)]
    return da.from_array(x, tuple(map(tuple, sizes)))


def errors_of(call):
    """What the call raises, or else each chunk of its result: the first error in its own inputs."""
    try:
        blocks = [block for part in parts_of(call()) for block in part.to_delayed().ravel()]
    except (ValueError, TypeError) as error:
        yield repr(error)
        return
    for block in blocks:
        try:
            block.compute(scheduler="sync")
        except (IndexError, ValueError) as error:
            yield repr(error)


def agree(op, arrays, rng, close=False, whole=(), **options):
    """The same result or the same error, with some or all of the arrays lazy.

    The axes in `whole` of the first array are in one chunk.
    """
    names = list(arrays)
    lazy = names if rng.random() < 0.6 else [rng.choice(names)]
    mixed = arrays | {n: cut(arrays[n], rng, whole if n == names[0] else ()) for n in lazy}
    try:
        want = op(**arrays, **options)
    except (IndexError, ValueError, TypeError) as error:
        assert repr(error) in errors_of(lambda: op(**mixed, **options))
        return
    results = op(**mixed, **options)
    assert isinstance(results, da.Array) or type(results) is type(want)
    for result, wanted in zip(parts_of(results), parts_of(want), strict=True):
        got = run(result)
        if close and got.dtype.kind not in "biumM":
            assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
            tolerance = {2: 1e-2, 4: 1e-5, 8: 1e-12, 16: 1e-12}[got.itemsize]
            wide = complex if got.dtype.kind == "c" else float
            np.testing.assert_allclose(got.astype(wide), wanted.astype(wide), tolerance, tolerance)
        else:
            assert_same(got, wanted, any_nan=True)


def parts_of(result):
    return result if isinstance(result, tuple) else (result,)


def values_of(rng, shape, dtypes=("f8", "f4", "f2", BFLOAT16, "i1", "u8", "?")):
    """Small powers of two, whose sums and products are exact in any order."""
    dtype = np.dtype(dtypes[rng.integers(len(dtypes))])
    pool = [0, 1, 1, 2] if dtype.kind in "iub" else [0, 1, 1, 2, -1, -2, 0.5, np.nan, -np.inf]
    return np.asarray(rng.choice(pool, shape)).astype(dtype)


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def ids_and_mode(rng, shape, size):
    stray = int(rng.random() < 0.4)
    ids = np.asarray(rng.integers(-stray, np.maximum(size, 1) + stray, shape))
    return ids, pick(rng, "raise", "drop", "wrap", "clip")


@pytest.mark.parametrize("reduce", EVERY)
def test_segment_reduce_agrees(reduce, chunk_size):
    rng = np.random.default_rng(EVERY.index(reduce))
    for _ in range(14):
        outer, piece = pick(rng, (), (), (2,), (0,)), pick(rng, (), (), (3,))
        lead, size = pick(rng, (24,), (24,), (4, 5), (), (0,)), pick(rng, 3, 3, 14, 0)
        ids, mode = ids_and_mode(rng, lead, size)
        agree(
            strew.segment_reduce,
            {"data": values_of(rng, outer + lead + piece), "segment_ids": ids},
            rng,
            close=reduce in ("var", "std", "logsumexp"),
            num_segments=pick(rng, size, size, None),
            reduce=reduce,
            axis=len(outer) if lead or piece else 0,
            default_value=pick(rng, None, 1),
            skip_nan=pick(rng, False, True),
            ddof=pick(rng, 0, 0.5),
            mode=mode,
            dtype=pick(rng, None, None, None, "f4", "i2"),
        )


@pytest.mark.parametrize("reduce", EXACT)
def test_scatter_nd_agrees(reduce, chunk_size):
    rng = np.random.default_rng(EXACT.index(reduce))
    for _ in range(12):
        shape, lead = pick(rng, (3, 2), (5, 4, 2), (0, 2)), pick(rng, (20,), (4, 3), (0,))
        depth = rng.integers(3)
        indices, mode = ids_and_mode(rng, (*lead, depth), np.array(shape[:depth], int))
        updates = values_of(rng, pick(rng, lead + shape[depth:], lead + shape[depth:], ()))
        arrays = {"indices": indices, "updates": updates}
        options = {"reduce": reduce, "mode": mode, "default_value": pick(rng, None, 1)}
        agree(strew.scatter_nd, arrays, rng, shape=shape, **options)


@pytest.mark.parametrize("dtype", ["U2", "S2", "T", "O", "M8[s]", "c8", ">f4"])
def test_sparse_to_dense_agrees(dtype, chunk_size):
    rng = np.random.default_rng(0)
    for reduce in "first", "last", "sum":
        indices, mode = ids_and_mode(rng, (12, 2), 4)
        values = np.arange(12).astype("U2" if dtype in "TO" else dtype).astype(dtype)
        default = "missing" if values.dtype.kind in "USTO" else None
        options = {"shape": (4, 4), "default_value": default, "reduce": reduce, "mode": mode}
        agree(strew.sparse_to_dense, {"indices": indices, "values": values}, rng, **options)
    agree(strew.sparse_to_dense, {"indices": np.array(2), "values": values[:1]}, rng, shape=4)


def test_bincount_agrees(chunk_size):
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape, size = pick(rng, (30,), (4, 9), (0,), (0, 3), (2, 0)), pick(rng, 3, 20, 0)
        x, mode = ids_and_mode(rng, shape, size)
        arrays = pick(rng, {"x": x}, {"x": x, "weights": values_of(rng, shape)})
        size, binary = pick(rng, size, size, None), rng.random() < 0.2
        agree(strew.bincount, arrays, rng, size=size, binary=binary, mode=mode)


def test_one_hot_agrees(chunk_size):
    rng = np.random.default_rng(0)
    for _ in range(25):
        shape, depth = pick(rng, (9,), (3, 4), (), (0,)), pick(rng, 3, 40)
        indices, mode = ids_and_mode(rng, shape, depth)
        on, off = pick(rng, (1, 0), (True, False), ("yes", "no"), (np.int8(5), -1))
        options = {"on_value": on, "off_value": off, "axis": pick(rng, 0, -1)}
        agree(strew.one_hot, {"indices": indices}, rng, depth=depth, mode=mode, **options)


@pytest.mark.parametrize(
    ("reduce", "want"),
    [("max", [-1, 9, -np.inf]), ("sum", [-4, 9, -np.inf]), ("mean", [-2, 9, -np.inf])],
)
@pytest.mark.falls_back_on("webgl")
def test_the_default_comes_in_only_at_the_end(reduce, want, backend):
    data = da.from_array(np.array([-3, -np.inf, -1]), 1)
    result = strew.segment_reduce(data, [0, 2, 0], 3, reduce=reduce, default_value=9)
    assert_same(run(result), np.array(want))


def test_a_deep_tree_keeps_order_and_variance():
    rng = np.random.default_rng(0)
    data, ids = 1e9 + rng.normal(size=1200), rng.integers(0, 3, 1200)
    for reduce in "first", "last", "argmax", "var":
        got = run(strew.segment_reduce(da.from_array(data, 4), ids, reduce=reduce))
        want = strew.segment_reduce(data, ids, reduce=reduce)
        np.testing.assert_allclose(got, want, 1e-6 if reduce == "var" else 0)


def test_halves_round_once():
    assert run(strew.segment_reduce(da.from_array(np.float16([2048, 1, 1]), 1), [0, 0, 0])) == 2050


def test_a_huge_result_is_made_a_chunk_at_a_time():
    indices = da.from_array(np.array([[5, 7], [99_999, 99_999]]), 1)
    result = strew.sparse_to_dense(indices, [1.0, 2.0], (100_000, 100_000), -1)
    assert np.prod(result.chunksize) * 8 <= 128 * 2**20
    assert run(result[-1, -2:]).tolist() == [-1, 2]
    with pytest.raises(MemoryError, match="scatter_nd: the task graph"):
        strew.scatter_nd(indices, 1.0, (2**40, 2**40))
    with pytest.raises(MemoryError, match="bincount: the result needs"):
        run(strew.bincount(da.from_array(np.uint64([1, 2**63 + 5]))))


def test_errors_give_the_first_global_position(chunk_size):
    indices = np.zeros((6, 4, 2), int)
    indices[4, 0, 0], indices[3, 3, 1] = 99, 20
    with raises_exactly(
        IndexError,
        "scatter_nd: indices[3, 3, 1] is 20, but axis 1 of shape (9, 20) has size 20. "
        'To skip such updates, pass mode="drop".',
    ):
        run(strew.scatter_nd(da.from_array(indices, (3, 2, 1)), 1.0, (9, 20)))
    with pytest.raises(IndexError, match=r"one_hot: indices\[4, 0, 0\] is 99, but depth is 30"):
        run(strew.one_hot(da.from_array(indices, 2), 30, axis=1, mode="raise"))
    masked = da.from_array(np.ma.masked_equal([0, 1, 2, 3], 3), 2, asarray=False)
    with pytest.raises(ValueError, match=r"bincount: x\[3\] is masked"):
        run(strew.bincount(masked, 4))


@pytest.mark.parametrize("chunks", [1, 2, 6])
def test_repeats_are_found_across_chunks(chunks, chunk_size):
    indices = da.from_array(np.array([0, 2, -1, -1, 2, 2]), chunks)
    with pytest.raises(ValueError, match=r"indices\[4\] repeats indices\[1\]"):
        run(strew.sparse_to_dense(indices, 1, 5, reduce="raise", mode="drop"))
    once = strew.sparse_to_dense(indices[:4], [5, 6, 7, 8], 3, reduce="raise", mode="drop")
    assert run(once).tolist() == [5, 0, 6]


def test_chunks_of_unknown_length(chunk_size):
    ids, data = np.arange(20) % 7, np.arange(40.0).reshape(20, 2) % 9
    lazy_ids, kept = da.from_array(ids, 4), ids > 3
    some_ids, some = lazy_ids[lazy_ids > 3], da.from_array(data, (4, 1))[lazy_ids > 3]
    for reduce in "sum", "argmax", "last":
        want = strew.segment_reduce(data[kept], ids[kept], reduce=reduce)
        assert_same(run(strew.segment_reduce(some, some_ids, reduce=reduce)), want)
    assert_same(run(strew.bincount(some_ids, 8)), strew.bincount(ids[kept], 8))
    assert_same(run(strew.one_hot(some_ids, 7, axis=0)), strew.one_hot(ids[kept], 7, axis=0))
    with pytest.raises(IndexError, match=r"x\[2\] is 6, but size is 6"):
        run(strew.bincount(some_ids, 6))
    with pytest.raises(ValueError, match="a chunk of weights has shape"):
        run(strew.bincount(some_ids, 7, weights=lazy_ids[lazy_ids > 2]))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        strew.bincount(some_ids, 7, weights=ids[kept])


def test_series_and_segments():
    import dask.dataframe as dd
    import pandas as pd

    frame = dd.from_pandas(pd.DataFrame({"id": [1, 0, 1], "x": [1.0, 2.0, 4.0]}), 2)
    assert run(strew.segment_reduce(frame.x, frame.id, 2)).tolist() == [2, 5]
    segments = strew.Segments([1, 0, 1], 3)
    assert run(strew.segment_reduce(da.arange(3, chunks=2), segments)).tolist() == [1, 2, 0]


@pytest.mark.parametrize("dtype", ["Int64", "UInt8", "int32[pyarrow]", "category"])
def test_null_ids_are_dropped_or_named(dtype, chunk_size):
    import dask.dataframe as dd
    import pandas as pd

    frame = pd.DataFrame({"id": pd.Series([1, 0, 1, None, None], dtype=dtype), "x": range(1, 6)})
    lazy, data = dd.from_pandas(frame, chunksize=3), da.arange(1, 6, chunks=2)
    for x, ids in (lazy.x, lazy.id), (data, frame.id), (data, [1, 0, 1, None, None]):
        assert run(strew.segment_reduce(x, ids, mode="drop")).tolist() == [2, 4]
        assert run(strew.scatter_nd(ids, x, 2, mode="drop")).tolist() == [2, 4]
        assert run(strew.sparse_to_dense(ids, x, 2, mode="drop")).tolist() == [2, 3]
        with raises_exactly(ValueError, 'bincount: x[3] is null. To skip nulls, pass mode="drop".'):
            run(strew.bincount(ids, weights=x))
    assert_same(
        run(strew.one_hot(lazy.id, 2, mode="drop")), strew.one_hot(frame.id, 2, mode="drop")
    )
    pairs = strew.scatter_nd(lazy[["x", "id"]], 1, (4, 2), mode="drop")
    assert run(pairs).tolist() == [[0, 0], [0, 1], [1, 0], [0, 1]]


@pytest.mark.parametrize("dtype", ["Float32", "boolean", "int8[pyarrow]", "category", "string"])
def test_nullable_values_keep_their_dtype_and_a_null_is_an_error(dtype):
    import dask.dataframe as dd
    import pandas as pd

    def last(frame):
        return strew.segment_reduce(frame.x, frame.id, 2, reduce="last")

    frame = pd.DataFrame({"id": [0, 1, 1, 0], "x": pd.Series([1, 0, 1, None], dtype=dtype)})
    assert_same(run(last(dd.from_pandas(frame[:3], 2))), last(frame[:3]))
    with pytest.raises(ValueError, match=r"segment_reduce: data\[3\] is null"):
        run(last(dd.from_pandas(frame, 2)))
    with pytest.raises(ValueError, match="as_known"):
        strew.bincount(dd.from_pandas(frame, 2).id.astype("category"))


def test_chunks_that_are_not_of_the_declared_dtype_are_never_truncated(chunk_size):
    floats = da.from_array(np.array([0, 1, 1.5]), 2).map_blocks(np.copy, meta=np.empty(0, int))
    with raises_exactly(ValueError, "sparse_to_dense: values[2] is 1.5, which int64 cannot hold."):
        run(strew.sparse_to_dense([0, 1, 2], floats, 3))
    for lazy in strew.bincount(floats, 9), strew.one_hot(floats, 9):
        with pytest.raises(TypeError, match="must be integers, but the dtype is float64"):
            run(lazy)


def test_names_follow_the_chunk_size_which_shapes_the_tree():
    names = set()
    for size in "16KiB", "128MiB":
        with dask.config.set({"array.chunk-size": size}):
            names.add(strew.bincount(da.arange(40, chunks=1), 1000).name)
    assert len(names) == 2


def test_names_follow_the_arguments():
    ids = da.arange(4, chunks=2)
    calls = [{}, {"default_value": -0.0}, {"reduce": "max"}, {"mode": "wrap"}, {"dtype": "f4"}]
    names = [strew.scatter_nd(ids, 1.0, 9, **options).name for options in calls * 2]
    assert len(set(names)) == len(calls)


def test_the_backend_goes_with_the_graph():
    ids = da.arange(4, chunks=2)
    with strew.use_backend("reference"):
        lazy = [strew.bincount(ids, 4), strew.one_hot(ids, 4)]
    with strew.profile() as profile:
        for result in *lazy, strew.bincount(ids, 2, mode="wrap", backend="reference"):
            run(result)
    assert {record.backend for record in profile.records} == {"reference"}


@pytest.mark.parametrize(
    ("call", "kind", "advice"),
    [
        (lambda x: strew.gather_nd(x, [0]), TypeError, "map_blocks"),
        (lambda x: strew.one_hot(x, x.max()), TypeError, "depth is lazy"),
        (lambda x: strew.scatter_nd(x, 1, (3, x.max())), TypeError, "shape is lazy"),
        (lambda x: strew.bincount([x, x]), TypeError, "dask.array.stack"),
        (lambda x: strew.one_hot(x, 4, out=np.empty((4, 4))), ValueError, "store"),
        (lambda x: strew.bincount(x, weights=strew.tensor([1] * 4)), TypeError, "numpy"),
        (lambda x: strew.bincount(x / 2), TypeError, "x must be integers"),
        (lambda x: strew.bincount(x, backend="abacus"), strew.BackendError, "no backend named"),
        (lambda x: strew.segment_reduce(x, x[:3]), ValueError, "must match data's shape"),
        (lambda x: strew.scatter_nd(x, x.astype("T"), 4, dtype="U1"), ValueError, "StringDType"),
        (lambda x: strew.scatter_nd(x, x.astype("T"), 4, dtype="M8"), ValueError, "give the unit"),
    ],
)
def test_what_cannot_be_lazy_is_refused_at_the_call(call, kind, advice):
    with pytest.raises(kind, match=advice):
        call(da.arange(4, chunks=2))


def test_var_does_not_drift_with_the_rounding_of_the_mean():
    values = da.from_array(1e15 + 0.25 + np.arange(20_000) % 2 * 2.0, 3001)
    result = strew.segment_reduce(values, da.zeros(20_000, dtype=int, chunks=3001), 1, reduce="var")
    assert run(result)[0] == pytest.approx(1, rel=1e-12)


@pytest.mark.parametrize("chunks", [10**6, 30_001])
@pytest.mark.parametrize("dtype", ["f4", "c8", "f2", BFLOAT16])
def test_a_long_mean_does_not_drift(dtype, chunks):
    value = np.array([288.15], dtype)
    data = da.from_array(np.repeat(value, 10**6), chunks, name=False)
    ids = da.zeros(10**6, dtype=int, chunks=chunks)
    for skip_nan in False, True:
        assert_same(
            run(strew.segment_reduce(data, ids, 1, reduce="mean", skip_nan=skip_nan)), value
        )
    assert_same(run(strew.scatter_nd(ids, data, 1, reduce="mean")), value)


@pytest.mark.parametrize("chunks", [10**6, 5003])
def test_a_long_logsumexp_does_not_drift(chunks):
    logits = np.random.default_rng(0).normal(size=10**6).astype("f4")
    ids = da.zeros(10**6, dtype=int, chunks=chunks)
    got = run(strew.segment_reduce(da.from_array(logits, chunks), ids, 1, reduce="logsumexp"))
    assert_same(got, np.float32([np.log(np.exp(logits.astype("f8")).sum())]))


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ns]"])
def test_skip_nan_leaves_out_nat(dtype, chunk_size):
    times = np.array(["NaT", 3, "NaT", 5, "NaT", "NaT"], object).astype(dtype)
    data, ids = da.from_array(times, 2), [0, 0, 1, 0, 0, 1]

    def skipping(reduce, **options):
        return run(strew.segment_reduce(data, ids, reduce=reduce, skip_nan=True, **options))

    assert skipping("count").tolist() == [2, 0]
    assert_same(skipping("first", default_value=times[3]), times[[1, 3]])
    assert_same(skipping("last", default_value=times[1]), times[[3, 1]])


SQUARE = np.arange(4).reshape(2, 2)


@pytest.mark.parametrize(
    "tables",
    [
        *((np.array(["a-b", "c"], kind), np.array(["a", "b-c"], kind)) for kind in "TO"),
        (SQUARE, SQUARE.T),
    ],
)
def test_arrays_that_dask_would_confuse_get_their_own_names(tables):
    ids = da.arange(2)
    for call in (
        lambda x: strew.gather(x, ids),
        lambda x: strew.segment_reduce(x, ids, 2, reduce="last"),
        lambda x: strew.segment_scan(x, ids, reduce="last"),
    ):
        results = dask.compute(*map(call, tables), scheduler="sync")
        assert [x.tolist() for x in results] == [x.tolist() for x in tables]


@pytest.mark.parametrize("chunks", [1, 2, (1, 3), (3, 1), 4])
@pytest.mark.parametrize(("dtype", "power"), [("f8", 700), ("f4", 100), ("c16", 700)])
def test_only_the_whole_of_a_product_can_overflow(dtype, power, chunks):
    big = 2.0**power
    columns = [[0, big, big, 3], [3 / big, 1 / big, big, -big], [3, big, big, 1 / big]]
    data = da.from_array(np.array(columns, dtype).T, (chunks, 3))
    got = run(strew.segment_reduce(data, [0] * 4, 2, reduce="prod"))
    np.testing.assert_array_equal(got, np.array([[0, -3, 3 * big], [1, 1, 1]], dtype), strict=True)


def test_empty_arrays_with_different_chunks():
    data = da.from_array(np.ones((0, 0)), ((0, 0), (0,)))
    ids = da.from_array(np.zeros(0, int), ((0, 0, 0),))
    assert run(strew.segment_reduce(data[:, :0].sum(1), ids, 2)).tolist() == [0, 0]
    assert run(strew.segment_reduce(data, ids, 2, weights=ids[:0])).shape == (2, 0)
    assert run(strew.segment_scan(data, ids)).shape == (0, 0)
    assert run(strew.gather(data, ids, axis=1, batch_dims=1)).shape == (0,)


def test_a_stray_id_is_named_at_the_call():
    data, ids = da.ones(4, chunks=2), [0, 1, 2**42, 1]
    with pytest.raises(MemoryError, match=f"segment_ids holds {2**42}, .* pass num_segments"):
        strew.segment_reduce(data, ids)
    with pytest.raises(MemoryError, match=f"x holds {2**42}, .* pass size"):
        strew.bincount(ids, weights=data)
    assert run(strew.segment_reduce(data, ids, 2, mode="drop")).tolist() == [1, 2]
