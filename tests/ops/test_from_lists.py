"""`Ragged.from_lists` with rows that are arrays."""

import numpy as np
import pytest

import strew

from ..support import assert_same, f32


def test_an_empty_row_has_no_say_in_dtype_or_shape():
    ragged = strew.Ragged.from_lists([f32([[1, 2]]), np.array([])])
    assert_same(ragged.values, f32([[1, 2]]))


@pytest.mark.parametrize(
    ("rows", "error", "message"),
    [
        (None, TypeError, "rows is None"),
        ([np.array(1)], TypeError, r"rows\[0\] is array\(1\)"),
        ([np.ones((1, 2)), np.ones((1, 3))], ValueError, "values is not rectangular"),
        ([[], np.ma.array([1], mask=True)], ValueError, r"rows\[1\]\[0\] is masked"),
    ],
)
def test_errors_name_the_op(rows, error, message):
    with pytest.raises(error, match=rf"Ragged\.from_lists: {message}"):
        strew.Ragged.from_lists(rows)
