"""The packed layout and its reshape."""

import itertools
import pickle

import numpy as np
import pytest

import strew
from strew._backends.webgl.device import DeviceArray
from strew._engine.tensor import stored

from ...support import assert_same, f32, i32


def shapes_of(size):
    """Every shape of that size up to rank 3."""
    sides = [side for side in range(1, size + 1) if size % side == 0]
    every = (shape for rank in range(4) for shape in itertools.product(sides, repeat=rank))
    return [shape for shape in every if np.prod(shape) == size]


def blocks(x):
    """TensorFlow.js's packing, as [texels, 4]."""
    x = x.reshape(-1, *(1, 1, *x.shape)[-2:])
    x = np.pad(x, [(0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2)])
    return x.reshape(len(x), x.shape[1] // 2, 2, -1, 2).transpose(0, 1, 3, 2, 4).reshape(-1, 4)


def texels(gl, tensor):
    texture = stored(tensor).data.texture
    whole = DeviceArray(texture, (texture.texels,), np.dtype("V16"))
    return gl.download(whole).view(tensor.dtype).reshape(-1, 4)


def test_a_texel_holds_a_block_of_two_by_two(gl):
    t = strew.tensor(i32([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), packed=True)
    assert t.packed
    assert_same(texels(gl, t), i32([[1, 2, 4, 5], [3, 0, 6, 0], [7, 8, 0, 0], [9, 0, 0, 0]]))


def test_a_column_keeps_its_order(gl):
    column = strew.tensor(np.arange(9, dtype="f4").reshape(9, 1), packed=True)
    assert_same(strew.reshape(column, (3, 3, 1)), f32(range(9)).reshape(3, 3, 1))


@pytest.mark.parametrize("size", [1, 2, 4, 6, 7, 8, 9, 12, 15, 16, 18, 27])
def test_every_pair_of_shapes(gl, calls, size):
    draws = calls("draw")
    x = np.arange(1, size + 1, dtype=np.int32)
    for old in shapes_of(size):
        t = strew.tensor(x.reshape(old), packed=True)
        for new in shapes_of(size):
            draws.clear()
            result = strew.reshape(t, new)
            assert (result.packed, result.shape) == (True, new)
            expected = blocks(x.reshape(new))
            assert_same(texels(gl, result), expected)
            same_layout = np.array_equal(blocks(x.reshape(old)), expected)
            assert (stored(result).data.texture is stored(t).data.texture) == same_layout
            assert len(draws) == (0 if same_layout else 1)


@pytest.mark.parametrize("new", [(3, 5, 7, 11, 13), (1001, 15), (15015,), (15015, 1), (5, 3, 1001)])
def test_higher_ranks_and_many_texture_lines(gl, new):
    x = np.arange(15015, dtype=np.uint32).reshape(7, 13, 5, 33)
    assert_same(strew.reshape(strew.tensor(x, packed=True), new), x.reshape(new))


@pytest.mark.parametrize("shape", [(), (0,), (3, 0), (0, 2**40), (2, 3, 5)])
def test_a_pickle_keeps_the_layout(gl, shape):
    x = np.ones(shape, np.float32)
    t = pickle.loads(pickle.dumps(strew.tensor(x, packed=True)))
    assert t.packed
    assert_same(t, x)


@pytest.mark.parametrize("dtype", ["u1", "f2", "i8"])
def test_only_32_bit_values_pack(gl, dtype):
    t = strew.tensor([1, 2, 3], dtype, packed=True)
    assert not t.packed
    assert_same(t, np.array([1, 2, 3], dtype))


@pytest.mark.parametrize("out_packed", [False, True])
@pytest.mark.parametrize("packed", [False, True])
def test_out_keeps_its_layout(gl, packed, out_packed):
    out = strew.tensor(np.ones((3, 3), np.float32), packed=out_packed)
    strew.one_hot(strew.tensor(i32([2, 0, 1]), packed=packed), 3, out=out)
    assert out.packed == out_packed
    assert_same(out, np.eye(3, dtype="f4")[[2, 0, 1]])


def test_a_result_is_packed_if_an_input_is(gl):
    ids = i32([1, 0])
    assert not strew.one_hot(strew.tensor(ids), 2).packed
    assert strew.one_hot(strew.tensor(ids, packed=True), 2).packed
    assert strew.scatter_nd(ids, strew.tensor(ids, packed=True), (2,)).packed
    assert not strew.one_hot(strew.tensor(ids, packed=True), 2, dtype="f8").packed
