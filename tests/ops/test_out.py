import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i32


@pytest.mark.parametrize(
    "make", [lambda: f32([9] * 3), lambda: f32([9] * 6)[::-2], lambda: np.full(3, 9, ">f4")]
)
def test_out_is_overwritten_and_returned(backend, make):
    out = make()
    assert strew.scatter_nd([2, 2], f32([1, 2]), (3,), out=out) is out
    assert out.tolist() == [0, 0, 3]


def test_out_may_be_a_tensor_and_its_reshapes_see_the_result(backend):
    out = strew.tensor(f32([[9, 9]]))
    flat = strew.reshape(out, (2,))
    assert strew.one_hot([1], 2, out=out) is out
    assert_same(flat.numpy(), f32([0, 1]))


@pytest.mark.parametrize("wrap", [np.array, strew.tensor])
@pytest.mark.parametrize("size", [4, 400_000])
def test_out_is_as_it_was_after_an_error(backend, wrap, size):
    ids = np.arange(size)
    ids[-1] = size
    out = wrap(np.full(size, 9, np.float32))
    with pytest.raises(IndexError):
        strew.scatter_nd(ids, np.float32(1), (size,), out=out)
    with pytest.raises(ValueError, match="repeats"):
        strew.sparse_to_dense(ids % size, np.float32(1), (size,), reduce="raise", out=out)
    assert (np.asarray(out) == 9).all()


@pytest.mark.parametrize("wrap", [np.array, strew.tensor])
def test_out_may_overlap_the_inputs(backend, wrap):
    x = wrap(i32([2, 0, 1]))
    strew.scatter_nd(x, x, (3,), out=x)
    assert_same(x, i32([0, 1, 2]))


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (f32([0, 0]), "shape"),
        (np.zeros(3), "dtype"),
        (np.broadcast_to(f32(0), 3), "read-only"),
        (np.lib.stride_tricks.as_strided(f32([0]), (3,), (0,)), "share memory"),
    ],
)
def test_an_out_that_does_not_fit(out, message):
    with pytest.raises(ValueError, match=f"scatter_nd: out .*{message}"):
        strew.scatter_nd([7], f32([1]), (3,), out=out)


def test_out_does_not_cut_strings_short():
    with pytest.raises(ValueError, match="dtype"):
        strew.sparse_to_dense([0], ["long"], (1,), out=np.zeros(1, "U2"))
    assert strew.sparse_to_dense([0], ["long"], (1,), out=np.zeros(1, "U9")).tolist() == ["long"]
