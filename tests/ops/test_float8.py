import ml_dtypes
import numpy as np
import pytest

import strew

from ..support import assert_same

NAMES = [name for name in dir(ml_dtypes) if name.startswith("float8_")]
E4M3 = np.dtype(ml_dtypes.float8_e4m3fn)
IDS, PAIRS, SPLITS = [2, 0, 2, 1], [[1, 0], [0, 1], [3, 0], [1, 1]], [0, 1, 1, 4]
MOVES = {
    "gather": lambda x: strew.gather(x, [3, 9], mode="drop", default_value=0.5),
    "gather_nd": lambda x: strew.gather_nd(x, [[1], [0]]),
    "from_segment_ids": lambda x: strew.Ragged.from_segment_ids(x, IDS).values,
    "ragged_gather": lambda x: strew.ragged_gather(x, SPLITS, [2]).values,
    "ragged_to_dense": lambda x: strew.ragged_to_dense(x, SPLITS, x[1]),
    "to_sparse": lambda x: strew.Ragged(x, SPLITS).to_sparse().values,
    "to_ragged": lambda x: strew.Sparse(PAIRS, x, (4, 2)).to_ragged().values,
    "reshape": lambda x: strew.reshape(x, (2, 2)),
    "scatter_along_axis": lambda x: strew.scatter_along_axis(x, [1], 4.0, 0),
    "scatter_nd": lambda x: strew.scatter_nd(IDS, x, (5,), reduce="first"),
    "scatter_update": lambda x: strew.scatter_update(x, IDS, x),
    "segment_reduce": lambda x: strew.segment_reduce(x, IDS, reduce="last"),
    "coalesce": lambda x: strew.sparse_coalesce(PAIRS, x, (4, 2), reduce="last").values,
    "fill": lambda x: strew.sparse_fill_empty_rows(PAIRS, x, (4, 2), -2).values,
    "bags": lambda x: strew.sparse_segment_reduce(x, IDS, IDS, reduce="first"),
    "sparse_to_dense": lambda x: strew.sparse_to_dense(PAIRS, x, (4, 2)),
}


@pytest.mark.falls_back_on("webgl")
@pytest.mark.parametrize("name", MOVES)
def test_a_move_gives_what_it_gives_for_float32(backend, name):
    x = np.array([1.5, -0.0, 448, -(2**-9)], np.float32)
    assert_same(MOVES[name](x.astype(E4M3)), MOVES[name](x).astype(E4M3))


@pytest.mark.parametrize("name", NAMES)
def test_numbers_are_rounded_as_ml_dtypes_rounds_them(name):
    every = np.arange(256, dtype=np.uint8).view(getattr(ml_dtypes, name))
    assert_same(strew.gather(every, np.arange(256)), every)
    wide = strew.scatter_update(np.zeros(256, np.float32), np.arange(256), every)
    assert_same(wide, every.astype(np.float32), any_nan=True)

    finite = np.unique(wide[np.isfinite(wide)].astype(float))[1:]
    between = [finite[:-1] + np.diff(finite) * share for share in (0.25, 0.5, 0.75)]
    numbers = np.concatenate([finite, *between, wide[~np.isfinite(wide)]])
    got = strew.scatter_update(np.resize(every, len(numbers)), np.arange(len(numbers)), numbers)
    want = numbers.astype(every.dtype)
    assert_same(got.astype(np.float32), want.astype(np.float32), any_nan=True)


def test_rows_are_written_in_place():
    table = np.zeros((3, 2), E4M3)
    assert strew.scatter_update(table, [1], np.full((1, 2), 3, E4M3), out=table) is table
    assert table.astype(int).tolist() == [[0, 0], [3, 3], [0, 0]]
    with pytest.raises(ValueError, match="gather: out must be an array of dtype float8_e4m3fn"):
        strew.gather(table, [0], out=np.zeros((1, 2), np.uint8))


@pytest.mark.parametrize("number", [480, -np.inf])
def test_a_number_out_of_range_is_refused(number):
    with pytest.raises(ValueError, match=r"updates\[1\] is .*, which float8_e4m3fn cannot hold"):
        strew.scatter_update(np.zeros(2, E4M3), [0, 1], [1, number])


@pytest.mark.parametrize("name", NAMES)
def test_arithmetic_and_comparison_are_refused(name):
    x = np.ones(4, getattr(ml_dtypes, name))
    for call in (
        lambda: strew.segment_reduce(x, IDS),
        lambda: strew.segment_reduce(x, IDS, reduce="last", skip_nan=True),
        lambda: strew.scatter_update(x, IDS, x, reduce="max"),
        lambda: strew.segment_softmax(x, IDS),
        lambda: strew.unique(x),
        lambda: strew.dense_to_sparse(x),
    ):
        with pytest.raises(TypeError, match=name):
            call()
