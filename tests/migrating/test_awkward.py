import awkward as ak
import numpy as np
import pytest

import strew

from .support import assert_equal_values, from_end

A = ak.Array([[3.0, 1.0, 2.0], [], [5.0, 7.0]])
R = strew.Ragged.from_arrow(A)
S = strew.Segments.from_row_splits(R.row_splits)


def test_flatten():
    """`flatten(a)`, `num(a)`"""
    assert_equal_values(R.values, ak.flatten(A))
    assert_equal_values(S.counts, ak.num(A))
    assert ak.unflatten(R.values, S.counts).to_list() == A.to_list()


@pytest.mark.parametrize("r", ["sum", "prod", "min", "max", "mean"])
def test_reductions(r):
    """`sum(a, axis=1)`, `prod`, `min`, `max`, `mean`"""
    default = None if r in ("sum", "prod") else np.nan
    with np.errstate(invalid="ignore"):
        want = ak.fill_none(getattr(ak, r)(A, axis=1), np.nan)
    assert_equal_values(strew.segment_reduce(R.values, S, reduce=r, default_value=default), want)
    for narrow in np.array([True, True]), np.array([100, 100], np.int8):
        want = ak.sum(ak.unflatten(narrow, [2]), axis=1)
        assert_equal_values(strew.segment_reduce(narrow, [0, 0], dtype="int64"), want)


def test_argmax():
    """`argmax(a, axis=1)`"""
    want = ak.fill_none(ak.argmax(A, axis=1) + R.row_splits[:-1], -1)
    assert_equal_values(strew.segment_reduce(R.values, S, reduce="argmax"), want)


def test_argsort():
    """`argsort(a)`"""
    want = ak.argsort(A) + R.row_splits[:-1]
    assert strew.segment_argsort(R.values, S).to_lists() == want.to_list()


def test_pad():
    """`fill_none(pad_none(a, n, clip=True), d)`"""
    want = ak.fill_none(ak.pad_none(A, 2, clip=True), -1)
    assert_equal_values(strew.ragged_to_dense(*R, -1, shape=(-1, 2)), want)


def test_rows():
    """`a[i]`"""
    i = np.array([2, 1, -3, 2])
    assert strew.ragged_gather(*R, from_end(i, 3)).to_lists() == A[i].to_list()
