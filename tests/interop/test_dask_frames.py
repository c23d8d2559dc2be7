"""The rows of Dask Series and DataFrames stay together, whatever Dask does to the frame."""

import numpy as np
import pandas as pd
import pytest

import strew

from ..support import assert_same, unavailable

try:
    import dask
    import dask.array as da
    import dask.dataframe as dd
except ImportError:
    dask = None

RNG = np.random.default_rng(0)
LEFT = pd.DataFrame({"key": RNG.permutation(600), "v": RNG.integers(1, 99, 600), "other": 0.5})
RIGHT = pd.DataFrame({"key": RNG.permutation(600), "k": RNG.integers(0, 4, 600)})
WHOLE = LEFT.merge(RIGHT, on="key")


@pytest.fixture(autouse=True)
def needs_dask():
    if dask is None:
        unavailable("dask is not installed")


def merged(**options):
    return dd.from_pandas(LEFT, 5).merge(dd.from_pandas(RIGHT, 3), on="key", **options)


def from_parquet(folder):
    dd.from_pandas(WHOLE, 12).to_parquet(folder)
    return dd.read_parquet(folder)


FRAMES = {
    "merge": lambda _: merged(),
    "broadcast": lambda _: merged(broadcast=True),
    "shuffle": lambda _: dd.from_pandas(WHOLE, 5).shuffle("key"),
    "sort": lambda _: dd.from_pandas(WHOLE, 5).sort_values("k"),
    "groups": lambda _: merged().groupby("key").sum(split_out=3).reset_index(),
    "parquet": from_parquet,
    "shuffled parquet": lambda folder: from_parquet(folder).shuffle("key"),
}
CALLS = {
    "columns": lambda f: strew.segment_reduce(f.v, f.k, 4),
    "no size": lambda f: strew.segment_reduce(f.v * f.key, f.k),
    "frame": lambda f: strew.segment_reduce(f[["v", "other"]], (f.k + f.key) % 3, 3),
    "scalar": lambda f: strew.bincount(f.k, weights=f.v - f.v.max()),
    "nullable": lambda f: strew.bincount(f.k.astype("Int8"), weights=f.v.astype("Float64")),
    "category": lambda f: strew.scatter_nd(f.k.astype(pd.CategoricalDtype([3, 2, 1, 0])), f.v, 4),
    "filter": lambda f: strew.bincount(f[f.v > 40].k, 4, weights=f.key[f.v > 40]),
    "copies": lambda f: strew.bincount(f.rename(columns={"k": "q"}).q, weights=f[["v"]].dropna().v),
    "coordinates": lambda f: strew.sparse_to_dense(f[["key", "k"]], f.v, (600, 4)),
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_columns_of_one_frame_are_read_together(make, tmp_path):
    frame = make(tmp_path)
    for call in CALLS.values():
        assert_same(call(frame).compute(), call(WHOLE))


def test_only_the_columns_that_are_used_are_read(tmp_path):
    read = []

    def load(part, columns=None):
        read.append(columns)
        return WHOLE[part::2][columns or WHOLE.columns]

    frame = dd.from_map(load, [0, 1], meta=WHOLE[:0])
    assert_same(CALLS["columns"](frame).compute(), CALLS["columns"](WHOLE))
    assert [sorted(columns) for columns in read] == [["k", "v"]] * 2


def test_series_of_two_frames_are_paired_by_position():
    data, ids = dd.from_pandas(LEFT.v, 3), dd.from_pandas(RIGHT.k, 3)
    want = strew.segment_reduce(LEFT.v, RIGHT.k)
    assert_same(strew.segment_reduce(data, ids).compute(), want)
    assert_same(strew.segment_reduce(data, ids.values).compute(), want)
    with pytest.raises(ValueError, match="numbers of partitions differ"):
        strew.segment_reduce(data, dd.from_pandas(RIGHT.k, 1))


def test_rows_that_may_not_line_up_are_refused():
    frame = merged()
    for ids in frame.shuffle("v").k, frame.k.values, dd.from_pandas(RIGHT.k, 5):
        with pytest.raises(ValueError, match=r"may not line up.*one Dask DataFrame"):
            strew.segment_reduce(frame.v, ids, 4)


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_arrays_of_different_shuffles_are_refused(method):
    frame = merged(shuffle_method=method)
    data, ids = (x.to_dask_array(lengths=True) for x in (frame.v, frame.k))
    for call in strew.segment_reduce, strew.Segments.from_keys:
        with pytest.raises(ValueError, match=r"may not line up.*one Dask DataFrame"):
            call(data + 1, ids)
    both = frame[["v", "k"]].to_dask_array(lengths=True)
    sums = strew.segment_reduce(both[:, 0], both[:, 1], 4)
    assert_same(sums.compute(), CALLS["columns"](WHOLE))
    # A reduction's result has an order of its own, whatever that of its input.
    means = strew.segment_reduce(sums, strew.bincount(ids, 4) * 0, 1, reduce="mean")
    assert means.compute() == WHOLE.v.sum() / 4


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_keys_of_one_frame_are_computed_together(make, tmp_path):
    frame = make(tmp_path)
    got, want = (strew.Segments.from_keys(f.v, f.k) for f in (frame, WHOLE))
    assert_same((*got.keys, got.counts), (*want.keys, want.counts))


def test_shuffled_keys_are_not_paired_with_others():
    frame = merged()
    for other in frame.shuffle("v").k, WHOLE.k, WHOLE.k.to_numpy():
        with pytest.raises(ValueError, match="may not line up"):
            strew.Segments.from_keys(frame.v, other)


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([2**53 + 1, None, 2**53, 2**53 + 1], dtype="Int64"),
        pd.Series(pd.Categorical(["mid", None, "low", "high"], ["low", "mid", "high"], True)),
        pd.Series(["b", None, "a", "b"], dtype="string"),
        np.ma.masked_equal([3, 9, 1, 3], 9),
    ],
    ids=["Int64", "category", "string", "masked"],
)
def test_what_holds_its_input_reads_a_lazy_one_as_any_other(column):
    def lazy(x):
        return dd.from_pandas(x, 2) if isinstance(x, pd.Series) else da.from_array(x, 2)

    got, want = map(strew.Segments.from_keys, (lazy(column), column))
    assert (got.ids.tolist(), got.keys[0].tolist()) == (want.ids.tolist(), want.keys[0].tolist())
    for hold in strew.Vocabulary, strew.tensor:
        with pytest.raises(ValueError, match=r"\[1\] is (null|masked)"):
            hold(lazy(column))
    assert strew.Vocabulary(lazy(column[2:])).values.tolist() == column[2:].tolist()
    assert strew.tensor(lazy(column[2:])).numpy().tolist() == column[2:].tolist()


def test_segments_of_lazy_ids_drop_or_name_a_null():
    masked, nullable = np.ma.masked_equal([1, 2, 0], 2), pd.Series([1, None, 0], dtype="Int8")
    for ids in da.from_array(masked, 2), dd.from_pandas(nullable, 2):
        assert strew.Segments(ids, mode="drop").ids.tolist() == [1, -1, 0]
        with pytest.raises(ValueError, match=r"segment_ids\[1\] is (null|masked)"):
            strew.Segments(ids)
