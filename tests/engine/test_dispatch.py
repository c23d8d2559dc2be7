import asyncio
import threading

import numpy as np
import pytest

import strew

from ..support import assert_same, run_python


def test_a_profile_records_each_kernel(backend):
    with strew.profile() as outer:
        strew.one_hot([0], 2)
        with strew.profile() as inner:
            strew.reshape(np.float32([1]), ())
    assert [r[:4] for r in outer.records] == [
        ("one_hot", "OneHot", backend, None),
        ("reshape", "Reshape", backend, None),
    ]
    assert inner.records == outer.records[1:]
    assert all(record.seconds > 0 for record in outer.records)
    assert str(outer).splitlines()[2].split()[:3] == ["one_hot", "OneHot", backend]


def test_strings_fall_back_with_a_reason_and_strict_mode_forbids_it(backend):
    with strew.use_backend(backend), strew.profile() as profile:
        result = strew.sparse_to_dense(strew.tensor([1]), ["a"], (2,))
    assert (result.backend, result.numpy().tolist()) == (backend, ["", "a"])
    (record,) = profile.records
    assert record.backend == "reference"
    if backend == "reference":
        assert record.fallback is None
    else:
        assert "string" in record.fallback
        with pytest.raises(strew.BackendError, match=r"sparse_to_dense: .* strict mode .*string"):
            strew.sparse_to_dense([1], ["a"], (2,))


def test_use_backend_holds_for_its_own_thread():
    default, seen = strew.get_backend(), []
    inside, looked = threading.Event(), threading.Event()

    def look():
        inside.wait()
        seen.append(strew.get_backend())
        looked.set()

    threading.Thread(target=look).start()
    with strew.use_backend("reference"):
        inside.set()
        looked.wait()
        seen.append(strew.get_backend())
    assert [*seen, strew.get_backend()] == [default, "reference", default]


def test_use_backend_holds_for_its_own_task():
    async def task(name):
        with strew.use_backend(name):
            await asyncio.sleep(0)
            return strew.get_backend()

    async def both():
        return await asyncio.gather(task("reference"), task(strew.get_backend()))

    assert asyncio.run(both()) == ["reference", strew.get_backend()]


def test_the_default_comes_from_set_backend_then_the_environment():
    code = """
        import strew
        print(strew.get_backend(), strew.get_num_threads())
        strew.set_backend("cpu")
        print(strew.get_backend())
    """
    printed = run_python(code, STREW_BACKEND="reference", STREW_NUM_THREADS="5")
    assert printed.split() == ["reference", "5", "cpu"]


def test_an_unknown_backend_is_an_error_that_lists_the_known():
    with pytest.raises(strew.BackendError, match=r"no backend named 'gpu'.*cpu"):
        strew.one_hot([0], 1, backend="gpu")


def test_the_thread_count(threads):
    threads(3)
    assert strew.get_num_threads() == 3
    with pytest.raises(ValueError, match="at least 1"):
        threads(0)


def test_run_kernel_checks_the_arguments_of_built_in_kernels(backend):
    result = strew.run_kernel("OneHot", [[1]], {"depth": 2, "dtype": "i4"})
    assert_same(result, np.int32([[0, 1]]))
    with pytest.raises(ValueError, match="updates has shape"):
        strew.run_kernel("ScatterNd", {"indices": [0], "updates": [1, 2]}, {"shape": (1,)})


@pytest.mark.parametrize("kernel", strew.kernels("reference"))
def test_no_built_in_kernel_can_be_reached_without_its_checks(kernel):
    with pytest.raises((TypeError, ValueError), match=r"required positional|step of an op"):
        strew.run_kernel(kernel, [], {})


@pytest.mark.parametrize("variable", ["STREW_NUM_THREADS", "STREW_POOL_BYTES", "STREW_CPU_ISA"])
def test_a_bad_setting_is_an_error_and_not_a_change_of_backend(variable):
    code = """
        import strew
        try:
            strew.one_hot([0], 1)
        except strew.BackendError as error:
            print(error)
    """
    assert f"{variable} is 'auto'" in run_python(code, **{variable: "auto"})
