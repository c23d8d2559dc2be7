import pickle

import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i64, on_the_host

pytestmark = pytest.mark.falls_back_on("webgl")


def test_the_four_outputs(backend):
    filled = strew.sparse_fill_empty_rows([[1, 2], [1, 0], [3, 1]], f32([1, 2, 3]), (5, 3), -1)
    assert_same(filled.indices, i64([[0, 0], [1, 2], [1, 0], [2, 0], [3, 1], [4, 0]]))
    assert_same(filled.values, f32([-1, 1, 2, -1, 3, -1]))
    assert_same(filled.empty_row_indicator, np.array([1, 0, 1, 0, 1], bool))
    assert_same(filled.reverse_index_map, i64([1, 2, 4]))
    assert_same(pickle.loads(pickle.dumps(filled)), filled)


def test_unsorted_entries_are_grouped_by_row_with_repeats_kept(backend):
    filled = strew.sparse_fill_empty_rows(
        [[2, 9], [0, 1], [2, -4], [2, 9]], [1, 2, 3, 4], (3, 2), 0
    )
    assert filled.indices.tolist() == [[0, 1], [1, 0], [2, 9], [2, -4], [2, 9]]
    assert filled.values.tolist() == [2, 0, 1, 3, 4]
    assert filled.reverse_index_map.tolist() == [2, 0, 3, 4]


def test_bools_survive(backend):
    filled = strew.sparse_fill_empty_rows([[0], [0], [2]], [True, False, True], (4,), True)
    assert_same(filled.values, np.array([1, 0, 1, 1, 1], bool))


@on_the_host
def test_strings(backend):
    filled = strew.sparse_fill_empty_rows([[1, 0]], ["a"], (2, 1), "missing")
    assert filled.values.tolist() == ["missing", "a"]


def test_no_entries(backend):
    assert strew.sparse_fill_empty_rows([], [], (2, 4), 1).indices.tolist() == [[0, 0], [1, 0]]
    assert strew.sparse_fill_empty_rows([], [], (0, 4), 1).indices.shape == (0, 2)


@pytest.mark.parametrize(
    ("row", "rows", "message"),
    [
        (0, 0, r"indices\[0, 0\] is 0, but shape \(0, 2\) has no rows"),
        (-1, 3, r"indices\[1, 0\] is -1, but a row may not be negative; .* has 3 rows"),
        (3, 3, r"indices\[1, 0\] is 3, but that is past the last row; .* has 3 rows"),
        (2**32 + 1, 3, r"indices\[1, 0\] is 4294967297, but that is past"),
    ],
)
def test_three_distinct_errors(backend, row, rows, message):
    with pytest.raises(IndexError, match=f"sparse_fill_empty_rows: {message}"):
        strew.sparse_fill_empty_rows([[0, 0], [row, 0]], [1, 2], (rows, 2), 0)


def test_a_coordinate_that_int64_cannot_hold_is_refused():
    with pytest.raises(ValueError, match=r"indices\[0, 1\] is 9223372036854775808"):
        strew.sparse_fill_empty_rows(np.array([[0, 2**63]], np.uint64), [1], (1, 1), 0)
