"""Updates in place, and ops that take several kernels."""

import numpy as np
import pytest

import strew

from ...differential.coverage import is_exact_in_gl
from ...support import assert_same, f32

UPDATES = [
    (reduce, dtype)
    for reduce in ("sum", "mean", "min", "max", "first", "last")
    for dtype in map(np.dtype, ("f4", "f2", "i8"))
    if is_exact_in_gl(reduce, dtype)
]


@pytest.mark.parametrize(("reduce", "dtype"), UPDATES, ids=str)
@pytest.mark.parametrize("include_self", [False, True])
@pytest.mark.parametrize("piece", [(), (5,)])
def test_an_update_in_place_draws_only_its_rows(gl, calls, reduce, dtype, include_self, piece):
    rng = np.random.default_rng(0)
    x, updates = ((rng.normal(size=(n, *piece)) * 50).astype(dtype) for n in (3000, 7))
    ids = [2999, 4, 4, -1, 0, 4, 2999]
    options = {"reduce": reduce, "include_self": include_self, "mode": "drop"}
    t = strew.tensor(x)
    draws = calls("draw")
    assert strew.scatter_update(t, ids, updates, **options, out=t) is t
    covered = [np.prod(d.target.size) for (d,) in draws if d.variant.vertex == "cover"]
    assert max(covered) < 100
    assert_same(t, strew.scatter_update(x, ids, updates, **options, backend="reference"))


@pytest.mark.parametrize("packed", [False, True])
def test_a_draw_that_fails_leaves_out_as_it_was(gl, monkeypatch, packed):
    t, draw = strew.tensor(f32([1, 2, 3]), packed=packed), gl.driver.draw

    def failing(call):
        # GL skips a draw with no such primitive, and notes an error.
        broken = call.variant.fragment == "add_floats"
        draw(call._replace(primitive="FUNC_ADD") if broken else call)

    # Stocks the pool, since making a texture would notice the error early.
    spare = strew.tensor(f32([7, 8, 9]), packed=packed)
    strew.scatter_update(spare, [0, 1, 2], f32([5, 5, 5]), reduce="sum", out=spare)
    monkeypatch.setattr(gl.driver, "draw", failing)
    with pytest.raises(strew.BackendError, match="GL_INVALID"):
        strew.scatter_update(t, [0, 1, 2], f32([5, 5, 5]), reduce="sum", out=t)
    assert_same(t, f32([1, 2, 3]))


def test_a_packed_tensor_is_updated_in_place_too(gl):
    t = strew.tensor(np.zeros((99, 3), np.int32), packed=True)
    strew.scatter_update(t, [[98, 1], [98, 1]], np.int32(4), reduce="sum", out=t)
    assert t.packed
    assert (t.numpy()[98, 1], t.numpy().sum()) == (8, 8)


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
@pytest.mark.parametrize("width", [1, 32])
def test_segments_run_as_shaders_from_start_to_end(gl, reduce, width):
    rng = np.random.default_rng(0)
    ids, rows = rng.integers(0, 20, (2, 300))
    data, weights = rng.random((300, width), np.float32), rng.random(300, np.float32)

    def both(x, segment_ids):
        return (
            strew.segment_reduce(x, segment_ids, 22, reduce=reduce.replace("mean", "sum")),
            strew.sparse_segment_reduce(x, rows, segment_ids, 22, reduce=reduce, weights=weights),
        )

    with strew.use_backend("reference"):
        expected = both(data, ids)
    segments = strew.Segments(ids, 22)
    with strew.profile() as p:
        assert_same(both(strew.tensor(data, packed=True), segments), expected)
    assert {record.backend for record in p.records} == {"webgl"}
