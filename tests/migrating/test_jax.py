import jax
import jax.numpy as jnp
import numpy as np
import pytest

import strew

from ..support import assert_same
from .support import assert_close, from_end, normal

# For an axis of size 3, these are inside it, counted from its end, and beyond either end.
INDICES = np.array([[0, 2, 2], [-1, -3, 1], [3, -4, -9]])


def test_at_add():
    """`x.at[i].add(v)`"""
    x, v = jnp.array(normal(3, 2)), normal(3, 3, 2)
    got = strew.scatter_update(x, from_end(INDICES, 3)[..., None], v, reduce="sum", mode="drop")
    assert_close(got, x.at[INDICES].add(v))
    x, i = jnp.zeros(1, "float16"), np.zeros(4096, int)
    assert x.at[i].add(1)[0] == 2048
    assert strew.scatter_update(x, i, 1, reduce="sum")[0] == 4096


def test_indexing():
    """`x[i]`"""
    x = jnp.array(normal(3, 2))
    assert_same(strew.gather(x, from_end(INDICES, 3), mode="clip"), x[INDICES])
    assert_same(strew.gather(x, -1, mode="clip"), x[0])


@pytest.mark.parametrize(
    ("dtype", "fill"), [("f4", np.nan), ("i4", -(2**31)), ("u1", 255), ("?", True)]
)
def test_take(dtype, fill):
    """`take(x, i, axis)`"""
    x = jnp.arange(6).reshape(2, 3).astype(dtype)
    options = {"mode": "drop", "default_value": fill}
    assert_same(strew.gather(x, from_end(INDICES, 3), axis=1, **options), jnp.take(x, INDICES, 1))
    assert_same(strew.gather(x.ravel(), from_end(INDICES, 6), **options), jnp.take(x, INDICES))


@pytest.mark.parametrize("reduce", ["sum", "prod", "min", "max"])
@pytest.mark.parametrize(
    ("dtype", "low", "high"), [("f4", -np.inf, np.inf), ("i4", -(2**31), 2**31 - 1)]
)
def test_segments(reduce, dtype, low, high):
    """`ops.segment_sum(a, ids, n)`, `_prod`, `_min`, `_max`"""
    a, ids = jnp.array(40 * normal(6, 2)).astype(dtype), np.array([2, -1, 0, 2, 9, 2])
    empty = {"max": low, "min": high}.get(reduce)
    got = strew.segment_reduce(a, ids, 4, reduce=reduce, mode="drop", default_value=empty)
    assert_close(got, getattr(jax.ops, f"segment_{reduce}")(a, ids, 4))


def test_one_hot():
    """`nn.one_hot(i, n)`"""
    assert_same(strew.one_hot(jnp.array(INDICES), 3, mode="drop"), jax.nn.one_hot(INDICES, 3))
    with jax.enable_x64(True):
        i = jnp.array(INDICES)
        assert strew.one_hot(i, 3, mode="drop").dtype == np.float32
        assert_same(strew.one_hot(i, 3, dtype="float64", mode="drop"), jax.nn.one_hot(i, 3))
