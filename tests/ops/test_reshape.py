import numpy as np
import pytest

import strew

from ..support import FIXED_WIDTH, assert_same, i32


@pytest.mark.parametrize("dtype", FIXED_WIDTH, ids=str)
def test_order_is_kept(backend, dtype):
    x = np.arange(12).astype(dtype).reshape(3, 4)
    assert_same(strew.reshape(x.T, (2, -1, 3)), x.T.reshape(2, 2, 3))


def test_tensors_share_one_buffer(backend):
    x = strew.tensor(i32(range(8)))
    before = strew.memory()
    y = strew.reshape(x, (2, 1, 4))
    assert strew.memory()[:3] == (before.tensors + 1, before.buffers, before.bytes)
    x.dispose()
    assert_same(y.numpy(), i32([[[0, 1, 2, 3]], [[4, 5, 6, 7]]]))


def test_arrays_are_views_unless_they_are_read_only():
    x = np.arange(6)
    assert np.shares_memory(strew.reshape(x, (3, 2)), x)
    x.flags.writeable = False
    result = strew.reshape(x, (3, 2))
    assert result.flags.writeable
    assert not np.shares_memory(result, x)


def test_scalars_and_empty_arrays(backend):
    assert_same(strew.reshape(i32([5]), ()), i32(5))
    assert strew.reshape(i32([]), (-1, 3)).shape == (0, 3)


@pytest.mark.parametrize(("size", "shape"), [(6, (4,)), (6, (-1, -1)), (6, (-2, 3)), (0, (0, -1))])
def test_shapes_that_do_not_fit(size, shape):
    with pytest.raises(ValueError, match="reshape: shape"):
        strew.reshape(np.zeros(size), shape)
