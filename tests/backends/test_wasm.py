import random
import threading

import numpy as np
import pytest

import strew
from strew._backends.wasm.allocator import Allocator
from strew._backends.wasm.backend import Buffer
from strew._backends.wasm.instance import compile_module
from strew._engine import registry
from strew._engine.backend import new_lease

from ..support import assert_same, f32, live_storage, require, run_python, settled_storage

GIB = 1 << 30


@pytest.fixture(autouse=True)
def wasm():
    require("wasm")
    with strew.use_backend("wasm", strict=True):
        yield registry.resolve("wasm").backend
    strew.trim()


def test_the_module_imports_nothing():
    assert compile_module()[1].imports == []


def test_tensors_stay_in_linear_memory_from_op_to_op(wasm, monkeypatch):
    indices, values = strew.tensor([[1, 0]]), strew.tensor(f32([5]))
    with monkeypatch.context() as patch:
        patch.setattr(wasm, "download", None)
        filled = strew.sparse_fill_empty_rows(indices, values, (2, 2), 1)
        dense = strew.reshape(strew.sparse_to_dense(filled.indices, filled.values, (2, 2)), 4)
    assert_same(dense, f32([1, 0, 5, 0]))


def test_arrays_and_tensors_outlive_growth_and_trimming():
    scrap, t = strew.tensor(np.ones(1000)), strew.tensor(f32([1, 2, 3]))
    array = np.asarray(t)
    del scrap
    strew.one_hot(strew.tensor([0]), 20_000_000)
    assert strew.memory().pooled_bytes > 70_000_000
    strew.trim()
    assert strew.memory().pooled_bytes < 1 << 18
    assert_same(array, f32([1, 2, 3]))
    assert_same(strew.scatter_nd([0, 0, 0], t, (1,)), f32([6]))


def test_freed_blocks_are_reused():
    ids = strew.tensor([0])
    strew.one_hot(ids, 1_000_000)
    pooled = strew.memory().pooled_bytes
    for depth in range(999_980, 1_000_000):
        strew.one_hot(ids, depth)
    assert strew.memory().pooled_bytes == pooled


@pytest.mark.parametrize("cells", [GIB, GIB + 1, GIB - 1])
def test_a_result_beyond_4_gib_is_refused_and_the_backend_lives_on(cells):
    with pytest.raises(MemoryError, match=r"one_hot: .*GiB"):
        strew.one_hot([0], cells)
    assert_same(strew.one_hot([1], 2), f32([[0, 1]]))


def test_working_memory_beyond_4_gib_is_refused_too():
    # The float16 result fits, but not its float32 totals as well.
    with pytest.raises(MemoryError, match=r"scatter_nd: .*GiB"):
        strew.scatter_nd([0], np.float16([1]), (GIB - 2**20,))
    assert_same(strew.one_hot([1], 2), f32([[0, 1]]))


def test_addresses_above_2_gib_work(wasm):
    ballast = wasm.empty((3 * GIB,), np.dtype("u1"))
    result = strew.scatter_nd(np.arange(3000) % 3, np.ones(3000, np.float16), (3,), reduce="mean")
    assert_same(result, np.ones(3, np.float16))
    del ballast


def test_sizes_of_an_empty_result_do_not_wrap():
    assert strew.scatter_nd([2**32 + 1], np.zeros((1, 0)), (2**32 + 2, 0)).shape == (2**32 + 2, 0)
    with pytest.raises(IndexError):
        strew.scatter_nd([2**32 + 1], np.zeros((1, 0)), (2, 0))


def test_a_failed_call_frees_its_buffers_while_the_exception_lives():
    before = settled_storage()
    with pytest.raises(IndexError) as caught:
        strew.sparse_fill_empty_rows([[9, 0]], [1], (2, 2), 0)
    assert live_storage() == before
    assert caught.value.__traceback__


def test_outputs_are_trimmed_to_their_true_size():
    filled = strew.sparse_fill_empty_rows(strew.tensor([[0], [1]]), np.int64([1, 2]), (2,), 0)
    settled_storage()
    before = strew.memory().bytes
    filled.values.dispose()
    assert before - strew.memory().bytes == 16


@pytest.mark.parametrize("reduce", ["sum", "first", "mean"])
def test_a_table_large_enough_for_buckets(reduce):
    rng, shape = np.random.default_rng(0), (2**21 + 1,)
    call = rng.integers(0, shape, 400_000), rng.random(400_000, np.float32), shape
    expected = strew.scatter_nd(*call, reduce=reduce, backend="reference")
    assert_same(strew.scatter_nd(*call, reduce=reduce), expected)


def test_threads_take_turns():
    agreed = []

    def work(n):
        for size in range(1, 200_000, 9_999):
            result = strew.scatter_nd(strew.tensor(np.arange(size)), n, (size,), backend="wasm")
            agreed.append((result.numpy() == n).all())

    workers = [threading.Thread(target=work, args=(n,)) for n in range(6)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert agreed == [True] * 6 * 21


def test_the_allocator_never_overlaps_spans_and_merges_all_holes():
    rng, allocator, owners = random.Random(0), Allocator(100), []
    for _ in range(2000):
        if owners and rng.random() < 0.45:
            del owners[rng.randrange(len(owners))]
        elif owners and rng.random() < 0.1:
            allocator.shrink(rng.choice(owners).span, rng.randrange(500))
        else:
            lease, size = new_lease(), rng.randrange(2000)
            if span := allocator.take(lease, size, lambda end: end <= 50_000):
                owners.append(Buffer(lease, span, size))
            del lease
        spans = sorted((owner.span.offset, owner.span.size) for owner in owners)
        edges = [edge for offset, size in spans for edge in (offset, offset + size)]
        assert [100, *edges, 50_000] == sorted([100, *edges, 50_000])
    owners.clear()
    allocator.collect()
    assert (allocator.top, allocator.used) == (allocator.base, 0)


def test_the_module_is_compiled_at_start_if_the_precompiled_code_does_not_fit(tmp_path):
    (tmp_path / "stale").write_bytes(b"for another version")
    code = """
        import sys, strew
        from strew._backends.wasm import instance
        instance.PRECOMPILED_PATH = sys.argv[1]
        print(strew.one_hot([1], 2, backend="wasm"))
    """
    assert run_python(code, tmp_path / "stale", XDG_CACHE_HOME=str(tmp_path)) == "[[0. 1.]]"


def test_without_wasmtime_the_error_says_what_to_install():
    code = """
        import sys, strew
        sys.modules["wasmtime"] = None
        try:
            strew.set_backend("wasm")
        except strew.BackendError as error:
            print(error)
    """
    assert "strew[wasm]" in run_python(code)
