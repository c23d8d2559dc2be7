import base64
import copy
import gc
import pickle

import numpy as np
import pytest

import strew

from ..support import BACKENDS, FIXED_WIDTH, assert_same, f32, i32, require


@pytest.mark.parametrize("dtype", [*FIXED_WIDTH, np.dtype("U2")], ids=str)
def test_values_survive_a_round_trip(backend, dtype):
    x = np.arange(15).reshape(3, 5).astype(dtype)
    t = strew.tensor(x)
    assert (t.shape, t.dtype, t.backend) == ((3, 5), dtype, backend)
    for values in t.numpy(), np.asarray(t), pickle.loads(pickle.dumps(t)), copy.deepcopy(t):
        assert_same(values, x)


def test_a_tensor_is_independent_of_the_arrays_that_go_in_and_out(backend):
    x = f32([1, 2])
    t = strew.tensor(x)
    x[0] = t.numpy()[1] = 7
    assert_same(t, f32([1, 2]))


def test_dlpack(backend):
    assert_same(np.from_dlpack(strew.tensor(i32([1, 2]))), i32([1, 2]))


def test_one_tensor_input_makes_the_results_tensors_on_its_backend(backend):
    ids = strew.tensor([1, 1])
    with strew.use_backend("reference"):
        result = strew.scatter_nd(ids, f32([1, 2]), (2,))
    assert isinstance(result, strew.Tensor)
    assert result.backend == backend
    assert_same(result, f32([0, 3]))


@pytest.mark.parametrize("other", BACKENDS)
def test_data_moves_between_backends(backend, other):
    require(other)
    here, there = strew.tensor(f32([1, 2])), strew.tensor([1, 1], backend=other)
    assert here.to(other).backend == other
    assert_same(here.to(other), f32([1, 2]))
    assert_same(strew.scatter_nd(there, here, (2,)), f32([0, 3]))
    assert strew.scatter_nd(there, here, (2,), backend=backend).backend == backend


def test_the_last_reference_frees_the_storage(backend):
    before = strew.memory()
    t = strew.tensor(f32([1, 2, 3, 4]))
    assert strew.memory()[:3] == (before.tensors + 1, before.buffers + 1, before.bytes + 16)
    del t
    assert strew.memory()[:3] == before[:3]


def test_a_disposed_tensor_cannot_be_used(backend):
    t = strew.tensor([1])
    values = np.asarray(t)
    t.dispose()
    t.dispose()
    for use in (
        t.numpy,
        lambda: strew.one_hot(t, 2),
        lambda: t.to("reference"),
        lambda: strew.keep(t),
    ):
        with pytest.raises(ValueError, match="disposed"):
            use()
    assert "disposed" in repr(t)
    assert values.tolist() == [1]


def test_tidy_disposes_of_what_is_not_kept_even_after_an_error(backend):
    outside = strew.tensor([0])
    with pytest.raises(KeyError), strew.tidy():
        with strew.tidy():
            scrap = strew.one_hot(outside, 2)
            kept = strew.keep(strew.reshape(scrap, (2,)))
        later = strew.tensor([1])
        raise KeyError
    assert ["disposed" in repr(t) for t in (outside, scrap, kept, later)] == [0, 1, 0, 1]
    assert_same(kept, f32([1, 0]))


def test_dtype_is_an_exact_cast():
    assert_same(strew.tensor([1.0, 2.0], "i4"), i32([1, 2]))
    with pytest.raises(ValueError, match=r"tensor: x\[0\] is 300"):
        strew.tensor([300], "u1")


def test_a_pickle_of_the_first_format_opens():
    stored = base64.b64decode(
        "gASVxwAAAAAAAACMDnN0cmV3Ll9waWNrbGVzlIwJdGVuc29yX3YxlJOUjBZudW1weS5fY29yZS5tdWx0aWFycmF5"
        "lIwMX3JlY29uc3RydWN0lJOUjAVudW1weZSMB25kYXJyYXmUk5RLAIWUQwFilIeUUpQoSwFLAUsDhpRoBowFZHR5"
        "cGWUk5SMAmY0lImIh5RSlChLA4wBPJROTk5K/////0r/////SwB0lGKJQwwAAIA/AAAAQAAAQECUdJRijAlyZWZl"
        "cmVuY2WUiYeUUpQu"
    )
    t = pickle.loads(stored)
    assert t.backend == "reference"
    assert_same(t, f32([[1, 2, 3]]))


def test_a_pickle_opens_where_its_backend_is_missing():
    stored = pickle.dumps(strew.tensor([1], backend="reference")).replace(
        b"reference", b"elsewhere"
    )
    assert pickle.loads(stored).backend == strew.get_backend()


def test_scalar_tensors_are_numbers_and_keep_looks_into_collections():
    with strew.tidy():
        kept = strew.keep({"depth": [strew.tensor(3)]})["depth"][0]
    assert (int(kept), float(kept), strew.one_hot([0], kept).shape) == (3, 3.0, (1, 3))


@pytest.mark.parametrize("size", [100, 300_000])
def test_a_finaliser_in_a_cycle_still_sees_its_tensor(backend, size):
    kept = []

    class Holder:
        def __del__(self):
            kept.append(self.tensor)

    holder = Holder()
    holder.cycle, holder.tensor = holder, strew.tensor(np.ones(size, "f4"))
    del holder
    gc.collect()
    strew.tensor(np.zeros(size, "f4"))
    assert_same(kept.pop().numpy(), np.ones(size, "f4"))
