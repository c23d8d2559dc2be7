"""`Sparse.from_scipy` and `Sparse.to_scipy`."""

import numpy as np
import pytest
import scipy.sparse as sp

import strew

from ..support import assert_same, f32, i64, raises_exactly

DENSE = f32([[0, 1, 0, 2], [0, 0, 0, 0], [3, 0, 4, 0], [0, 0, 0, 5]])


@pytest.mark.parametrize("flavour", ["array", "matrix"])
@pytest.mark.parametrize("format", ["coo", "csr", "csc", "bsr", "dia", "dok", "lil"])
def test_every_format(format, flavour):
    make = getattr(sp, f"{format}_{flavour}")
    sparse = strew.Sparse.from_scipy(make(DENSE))
    assert_same(strew.sparse_to_dense(*sparse), DENSE)
    assert_same(sparse, strew.sparse_coalesce(*sparse))
    assert_same(sparse.to_scipy().toarray(), DENSE)
    empty = strew.Sparse.from_scipy(make((2, 3), dtype=np.int8))
    assert_same(empty, (np.zeros((0, 2), np.int64), np.zeros(0, np.int8), (2, 3)))


@pytest.mark.parametrize(
    "m",
    [
        sp.coo_array(([1, 0, 2], ([0, 0, 0], [1, 0, 1])), shape=(1, 2)),
        sp.csr_array(([1, 0, 2], [1, 0, 1], [0, 3]), shape=(1, 2)),
    ],
)
def test_repeats_are_summed_zeros_kept_and_the_input_unchanged(m):
    assert_same(strew.Sparse.from_scipy(m), (i64([[0, 0], [0, 1]]), i64([0, 3]), (1, 2)))
    assert m.data.tolist() == [1, 0, 2]


@pytest.mark.parametrize("shape", [(16,), (2, 2, 4)])
def test_other_ranks(shape):
    sparse = strew.Sparse.from_scipy(sp.coo_array(DENSE.reshape(shape)))
    assert_same(sparse, strew.dense_to_sparse(DENSE.reshape(shape)))
    assert_same(sparse.to_scipy().toarray(), DENSE.reshape(shape))


def test_a_huge_shape_and_no_shared_memory():
    sparse = strew.Sparse(i64([[2**40, 1]]), f32([7]), (2**41, 2**41))
    m = sparse.to_scipy()
    assert_same(strew.Sparse.from_scipy(m), sparse)
    assert not np.shares_memory(m.data, sparse.values)
    m = sp.csr_array(DENSE)
    assert not np.shares_memory(m.data, strew.Sparse.from_scipy(m).values)


def test_errors():
    with raises_exactly(
        IndexError, "Sparse.to_scipy: indices[0, 1] is 3, but axis 1 of shape (2, 3) has size 3."
    ):
        strew.Sparse([[0, 3]], [1], (2, 3)).to_scipy()
    with pytest.raises(TypeError, match="float16, which SciPy cannot hold"):
        strew.Sparse([[0, 0]], np.ones(1, "f2"), (2, 3)).to_scipy()
    with pytest.raises(TypeError, match="not ndarray"):
        strew.Sparse.from_scipy(DENSE)


@pytest.mark.parametrize("format", ["coo", "csr", "csc", "bsr", "dok", "lil"])
def test_stored_zeros_are_kept(format):
    m = sp.coo_array(([0, 5], ([0, 1], [2, 0])), shape=(2, 3)).asformat(format)
    assert m.nnz == 2
    assert_same(strew.Sparse.from_scipy(m), (i64([[0, 2], [1, 0]]), i64([0, 5]), (2, 3)))


def test_the_zeros_that_fill_a_diagonal_are_left_out():
    m = sp.dia_array(([[9, 0, 4]], [1]), shape=(3, 3))
    assert_same(strew.Sparse.from_scipy(m), (i64([[1, 2]]), i64([4]), (3, 3)))


def test_huge_entries_of_a_matrix_reduce_as_they_do_in_an_array():
    dense = np.array([[0, 1e200], [1, 1e200]])
    assert strew.segment_reduce(sp.csr_array(dense), [0, 0], reduce="var").tolist() == [[0.25, 0]]
    with pytest.raises(OverflowError, match=r"result\[1, 1\]"):
        strew.segment_reduce(sp.csr_array(i64([[0, 2**62], [1, 2**62]])), [1, 1])
