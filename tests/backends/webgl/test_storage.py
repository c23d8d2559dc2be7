"""Textures, their pool and the program cache."""

import numpy as np
import pytest

import strew
from strew._backends.webgl import programs
from strew._backends.webgl.driver import Format

from ...support import assert_same, f32, i32, raises_exactly


def test_tensors_stay_on_the_device_from_op_to_op(gl, calls):
    ids = strew.tensor(i32([2, 0, 2]), packed=True)
    reads, writes = calls("read"), calls("write")
    hot = strew.one_hot(ids, 5, mode="drop")
    result = strew.reshape(strew.scatter_nd(ids, hot, (3, 5)), (5, 3))
    # Only the one texel that says whether an index is bad comes back.
    assert ([where for _, where, _ in reads], writes) == ([(0, 0, 1, 1)], [])
    assert result.numpy().ravel().tolist() == [1] + [0] * 11 + [2, 0, 0]


@pytest.mark.parametrize("packed", [False, True])
def test_a_bad_index_on_the_device_raises_as_on_cpu(gl, packed):
    ids = np.zeros((5000, 3), np.int32)
    ids[[4321, 4321, 4400], [1, 2, 0]] = -5, 9, 9
    with pytest.raises(IndexError, match=r"indices\[4321, 1\] is -5") as on_cpu:
        strew.scatter_nd(ids, np.float32(1), (2, 2, 2), backend="cpu")
    with raises_exactly(IndexError, str(on_cpu.value)):
        strew.scatter_nd(strew.tensor(ids, packed=packed), np.float32(1), (2, 2, 2))


def test_intermediates_go_at_once_even_while_an_error_is_held(gl):
    before = gl.live_buffers()
    result = strew.scatter_nd(strew.tensor([0, 0]), f32([1, 2]), (9,), reduce="mean")
    with pytest.raises(ValueError, match="repeats") as held:
        strew.sparse_to_dense([0, 0], f32([1, 2]), (9,), reduce="raise")
    assert gl.live_buffers() == before + 1
    del result, held
    assert gl.live_buffers() == before


def test_a_second_call_makes_no_texture_and_trim_frees_them(gl, calls):
    strew.trim()
    created, destroyed = calls("create"), calls("destroy")
    strew.scatter_nd(np.arange(1000), np.ones(1000, "i4"), (1000,))
    count = len(created)
    strew.scatter_nd(np.arange(1010), np.ones(1010, "i4"), (1010,))
    assert len(created) == count
    assert gl.pooled_bytes() == sum(format.nbytes for (format,) in created) > 0
    strew.trim()
    assert (gl.pooled_bytes(), len(destroyed)) == (0, count)


def test_the_pool_keeps_to_its_cap(gl, monkeypatch):
    monkeypatch.setattr(gl.pool, "cap", 100_000)
    for size in range(1000, 20_000, 1000):
        strew.tensor(np.ones(size, "f4"))
    assert 0 < gl.pooled_bytes() <= 100_000


def test_a_new_shape_compiles_nothing(gl):
    def work(*shape):
        ids = strew.tensor(np.zeros((shape[0], len(shape) - 1), np.int32), packed=True)
        for reduce in "sum", "mean", "max", "last":
            dense = strew.scatter_nd(
                ids, np.ones((shape[0], shape[-1]), "f4"), shape, reduce=reduce
            )
        strew.reshape(dense, (-1, 1))
        strew.one_hot(ids, shape[-1], axis=0)

    work(2, 3)
    work(3, 5)
    compiled = set(gl.driver.programs)
    for shape in (7, 1), (100, 33), (5, 4, 3), (2, 3, 4, 500):
        work(*shape)
    assert set(gl.driver.programs) == compiled <= set(programs.variants())


def test_past_the_largest_texture_is_a_clear_error(gl, monkeypatch):
    monkeypatch.setattr(gl.pool, "side", 64)
    assert_same(strew.one_hot(np.arange(64), 64), np.eye(64, dtype="f4"))
    limit = "needs 4160 texels, but a texture of this GL device holds at most 64 x 64"
    with pytest.raises(MemoryError, match=f"one_hot: an array {limit}"):
        strew.one_hot(np.arange(65) % 64, 64)
    with pytest.raises(MemoryError, match=limit):
        strew.tensor(np.zeros(4160))


def test_the_devices_own_limit_is_checked_before_any_work(gl):
    with pytest.raises(MemoryError, match=r"sparse_to_dense: .* holds at most"):
        strew.sparse_to_dense([0], np.uint8(1), (gl.pool.side**2 + 1,))


def test_a_texture_that_the_driver_refuses_empties_the_pool_and_then_raises(gl, monkeypatch):
    strew.tensor([1])
    monkeypatch.setattr(gl.driver, "create", lambda format: None)
    with pytest.raises(MemoryError, match="no room for a texture"):
        strew.tensor(np.zeros(777_777, "c16"))
    assert gl.pooled_bytes() == 0


def test_the_driver_notices_a_failed_allocation(gl):
    assert gl.worker.call(gl.driver.create, Format(1, "u1", 2 * gl.driver.max_side, 1)) is None
    assert_same(strew.one_hot([1], 2), f32([[0, 1]]))
