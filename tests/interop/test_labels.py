"""Arguments that pair entry by entry must agree in their labels."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import strew
from strew._declare import OPS

from ..ops.test_misuse import CALLS, needed
from ..support import assert_same, unavailable

try:
    import dask
    import xarray as xr
except ImportError:
    xr = None

R, FK = strew.segment_reduce, strew.Segments.from_keys
TABLE = pd.DataFrame({"k": [0, 1, 0, 1], "v": [4.0, 3.0, 2.0, 1.0], "w": [1.0, 2.0, 3.0, 4.0]})
SORTED = TABLE.sort_values("v")
PAIRED = {
    "bincount": ("x", "weights"),
    "ragged_range": ("starts", "limits", "deltas"),
    "scatter_along_axis": ("indices", "updates"),
    "scatter_nd": ("indices", "updates"),
    "scatter_update": ("indices", "updates"),
    "segment_argsort": ("data", "segment_ids"),
    "segment_reduce": ("data", "segment_ids", "weights"),
    "segment_rank": ("data", "segment_ids"),
    "segment_rolling": ("data", "segment_ids"),
    "segment_scan": ("data", "segment_ids"),
    "segment_shift": ("data", "segment_ids"),
    "gather_dot": ("a_indices", "b_indices"),
    "segment_softmax": ("data", "segment_ids"),
    "segment_top_k": ("data", "segment_ids"),
    "sparse_coalesce": ("indices", "values"),
    "sparse_fill_empty_rows": ("indices", "values"),
    "sparse_segment_reduce": ("indices", "segment_ids", "weights"),
    "sparse_to_dense": ("indices", "values"),
}


@pytest.fixture
def grid():
    """Data, ids and weights on a square grid."""
    if xr is None:
        unavailable("xarray or dask is not installed")

    def refuse(*args, **kwargs):
        raise AssertionError("computed eagerly")

    coords = {"y": [10.0, 20.0], "x": [1, 2]}
    with dask.config.set(scheduler=refuse):
        yield [xr.DataArray(x, coords) for x in ([[1.0, 2], [4, 8]], [[0, 0], [1, 1]], np.eye(2))]


def labelled(x, index):
    return (pd.Series if x.ndim == 1 else pd.DataFrame)(x, index=index)


@pytest.mark.parametrize("name", [name for name in strew.__all__ if name in CALLS])
def test_each_pair_of_each_op_is_checked_and_no_other(name):
    op, function, paired = OPS[name], getattr(strew, name), PAIRED.get(name, ())
    plain = {n: np.ones(2, int) for n in paired} | op.bind(CALLS[name], needed(name))
    want = function(**plain)
    arrays = {n: np.array(plain[n]) for n in op.arrays if n in plain}
    for first in arrays:
        for second in arrays.keys() - {first}:
            a, b = arrays[first], arrays[second]
            given = plain | {first: labelled(a, list("ab")[: len(a)])}
            assert_same(function(**given | {second: labelled(b, list("ab")[: len(b)])}), want)
            given[second] = labelled(b, list("ba")[: len(b)])
            if first in paired and second in paired:
                with pytest.raises(ValueError, match=f"{name}: .* index labels differ: position 0"):
                    function(**given)
            else:
                assert_same(function(**given), want)


def test_a_series_that_was_sorted_after_its_groups_were_made(backend):
    groups = FK(TABLE.k)
    copies = copy.copy(groups), copy.deepcopy(groups), strew.Segments(groups)
    for ids in groups, strew.Segments(TABLE.k), TABLE.k, FK([0] * 4, TABLE.k), *copies:
        for _ in range(4):  # Plain calls make a short cut, which must not serve the others.
            R(np.float32(TABLE.v), ids)
        with pytest.raises(ValueError, match="position 0 has 3 in data and 0 in segment_ids"):
            R(SORTED.v, ids)
        assert R(TABLE.v.astype("f4"), ids).tolist() == TABLE.groupby("k").v.sum().tolist()
    assert R(np.float32(SORTED.v), groups).tolist() == [4, 6]


def test_a_pickle_has_no_labels():
    stored = pickle.dumps(FK(TABLE.k))
    assert b"pandas" not in stored
    assert R(SORTED.v, pickle.loads(stored)).tolist() == [4, 6]


def test_keys_rows_and_methods():
    with pytest.raises(ValueError, match=r"from_keys: keys\[0\] and keys\[2\] are paired"):
        FK(TABLE.k, [1, 2, 3, 4], SORTED.v)
    with pytest.raises(ValueError, match=r"data\[0\] and data\[1\] are paired"):
        R([TABLE.v, SORTED.w], [0, 0])
    with pytest.raises(ValueError, match="data and segment_ids are paired"):
        R([SORTED.v, SORTED.w], TABLE.k, axis=1)
    with pytest.raises(ValueError, match="values and segment_ids are paired"):
        strew.Ragged.from_segment_ids(SORTED.v, TABLE.k)
    sparse = strew.Sparse(TABLE[["k", "k"]], SORTED.v, (2, 2))
    for method in sparse.to_scipy, sparse.to_torch, sparse.to_ragged:
        with pytest.raises(ValueError, match="indices and values are paired"):
            method()


DAYS = pd.date_range("2024-01-01", periods=4, tz="Asia/Tokyo")


@pytest.mark.parametrize(
    ("index", "equal"),
    [
        (pd.RangeIndex(4), pd.Index([0, 1, 2, 3], dtype="Int64")),
        (pd.Index([0.5, np.nan, 2, 3]), pd.Index([0.5, np.nan, 2, 3])),
        (pd.Index(list("abcd")), pd.CategoricalIndex(list("abcd"))),
        (pd.Index(list("abcd"), dtype="string"), pd.Index(list("abcd"), dtype=object)),
        (DAYS, DAYS.tz_convert("UTC").as_unit("s")),
        (pd.MultiIndex.from_product([["a", "b"], [1, 2]]), None),
    ],
)
def test_kinds_of_index(index, equal):
    equal = index.copy(deep=True) if equal is None else equal
    data = TABLE.v.set_axis(index)
    assert R(data, TABLE.k.set_axis(equal)).tolist() == [6, 4]
    with pytest.raises(ValueError, match="position 2 has"):
        R(data, TABLE.k.set_axis(equal[[0, 1, 3, 2]]))


def test_the_columns_of_frames():
    data = TABLE[["v", "w"]]
    with pytest.raises(ValueError, match="column labels differ: position 0 has 'v' in data"):
        R(data, TABLE.k, weights=TABLE[["w", "v"]])
    assert R(data, TABLE.k, weights=data.add_prefix("by_")).tolist() == [[20, 10], [10, 20]]
    with pytest.raises(ValueError, match="column labels differ"):
        R(data, pd.Series({"w": 0, "v": 1}), axis=1)
    with pytest.raises(ValueError, match="updates and x are paired"):
        strew.scatter_update(data, [3, 2, 1, 0], TABLE[["w", "v"]])


@pytest.mark.parametrize("lazy", [False, True])
def test_dimensions_and_coordinates(grid, lazy):
    data, ids, weights = (x.chunk() if lazy else x for x in grid)
    for order in grid[1].T, ids.T, ids.variable.T, strew.Segments(grid[1].T):
        with pytest.raises(ValueError, match=r"dimensions differ: 'y' of \('y', 'x'\) in data"):
            R(data, order, 2, reduce="mean")
    with pytest.raises(ValueError, match=r"'y' differ: position 0 has 10.0 in data and 20.0"):
        R(data, ids[::-1], 2)
    with pytest.raises(ValueError, match="data and weights are paired"):
        R(data, ids.data, 2, weights=weights[:, ::-1])
    with pytest.raises(ValueError, match="dimensions differ"):
        R(data, ids[:, 0], 2, axis=-1)
    with pytest.raises(ValueError, match="along 'x' differ"):
        R(data, FK(pd.Series([0, 1], [2, 1])), axis=1)
    got = R(data, ids, 2, reduce="mean"), R(data, ids[0], 1, axis=1, weights=weights[1])
    assert [x.tolist() for x in dask.compute(*got, scheduler="sync")] == [[1.5, 6], [[2], [8]]]


def test_coordinates_that_are_not_an_index(grid):
    lat = ("y", "x"), [[1.0, 2], [np.nan, 4]]
    data, ids, _ = (x.drop_vars(["y", "x"]).assign_coords(lat=lat) for x in grid)
    assert R(data.assign_coords(day=1), ids.assign_coords(day=2)).tolist() == [3, 12]
    with pytest.raises(ValueError, match="their coordinates 'lat' differ"):
        R(data, ids[::-1])
    assert R(data.chunk(), ids.chunk(), 2).compute(scheduler="sync").tolist() == [3, 12]


def test_batches_and_lanes(grid):
    data, ids, _ = grid
    picks = ids.rename(x="pick")
    assert strew.gather(data, picks, axis=1, batch_dims=1).tolist() == [[1, 1], [8, 8]]
    assert strew.scatter_along_axis(data, picks, 0, 1).tolist() == [[0, 2], [4, 0]]
    for call in (
        lambda: strew.gather(data, picks[::-1], axis=1, batch_dims=-1),
        lambda: strew.gather_nd(data, picks[::-1, :1], batch_dims=1),
        lambda: strew.scatter_along_axis(data, picks[::-1], 0, -1),
        lambda: strew.bincount(ids, weights=data[::-1]),
    ):
        with pytest.raises(ValueError, match="labels along 'y' differ"):
            call()
