"""Backends and kernels from outside the package, through public names alone."""

import itertools

import numpy as np
import pytest

import strew

from ..support import assert_same, f32, run_python

names = (f"outside{n}" for n in itertools.count())


class Listed:
    def __init__(self, items, shape, dtype):
        self.items, self.shape, self.dtype = items, shape, dtype


class ListBackend:
    """Keeps its tensors in Python lists."""

    def upload(self, array, packed=None):
        return Listed(array.ravel().tolist(), array.shape, array.dtype)

    def download(self, data):
        return np.array(data.items, data.dtype).reshape(data.shape)


@pytest.fixture
def lists():
    name = next(names)
    strew.register_backend(name, ListBackend, priority=-100)

    @strew.register_kernel("OneHot", name, dtypes=["float32"])
    def one_hot(inputs, backend, attrs):
        assert isinstance(backend, ListBackend)
        on, off, depth = attrs["on"].item(), attrs["off"].item(), attrs.shape[-1]
        items = [on if i == j else off for i in inputs[0].items for j in range(depth)]
        return Listed(items, attrs.shape, attrs.dtype)

    return name


def test_ops_run_on_an_outside_backend(lists):
    assert lists in strew.backends()
    assert strew.kernels(lists) == ["OneHot"]
    with strew.use_backend(lists, strict=True):
        result = strew.one_hot(strew.tensor([1, 0]), 2)
    assert result.backend == lists
    assert_same(result, f32([[0, 1], [1, 0]]))


def test_what_it_lacks_falls_back(lists):
    with strew.use_backend(lists), strew.profile() as profile:
        assert strew.one_hot([0], 1, dtype="i2").tolist() == [[1]]
        assert strew.scatter_nd(strew.tensor([0]), [4], (1,)).backend == lists
    assert [record.fallback for record in profile.records] == [
        f"OneHot on {lists} does not cover int16",
        f"{lists} has no ScatterNd kernel",
    ]


def test_a_new_kernel_runs_by_name_until_it_is_unregistered():
    @strew.register_kernel("Scale", "reference")
    def scale(inputs, backend, attrs):
        return inputs[0] * attrs["by"]

    assert strew.run_kernel("Scale", [[1, 2]], {"by": 3}).tolist() == [3, 6]
    assert isinstance(strew.run_kernel("Scale", [strew.tensor(1)], {"by": 3}), strew.Tensor)
    strew.unregister_kernel("Scale", "reference")
    with pytest.raises(strew.BackendError, match="no Scale kernel"):
        strew.run_kernel("Scale", [[1]], {"by": 3})


def test_a_built_in_kernel_can_be_replaced_and_restored():
    ids = np.array([0])
    strew.one_hot(ids, 1, backend="reference")
    strew.register_kernel("OneHot", "reference")(lambda inputs, backend, attrs: f32([[7]]))
    assert strew.one_hot(ids, 1, backend="reference") == 7
    strew.unregister_kernel("OneHot", "reference")
    assert strew.one_hot(ids, 1, backend="reference") == 1


def test_a_backend_starts_once_when_first_used_and_says_why_it_cannot():
    name, attempts = next(names), []

    def factory():
        attempts.append(1)
        raise OSError("install the driver")

    strew.register_backend(name, factory, priority=-100)
    strew.one_hot([0], 1)
    assert not attempts
    with pytest.raises(strew.BackendError, match="install the driver"):
        strew.set_backend(name)
    assert name not in strew.backends()
    assert len(attempts) == 1


def test_the_highest_priority_is_the_default():
    code = "import strew; strew.register_backend('mine', object, 99); print(strew.get_backend())"
    assert run_python(code) == "mine"


def test_a_package_adds_a_backend_through_an_entry_point(tmp_path):
    (tmp_path / "plug.py").write_text(
        "import strew\n"
        "strew.register_kernel('Twice', 'plug')(lambda inputs, backend, attrs: inputs[0] * 2)\n"
        "class Plug: pass\n"
    )
    metadata = tmp_path / "plug-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: plug\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[strew.backends]\nplug = plug:Plug\n")
    code = """
        import sys
        sys.path.append(sys.argv[1])
        import strew
        print(strew.kernels("plug"), strew.run_kernel("Twice", [[4]], {}, backend="plug"))
    """
    assert run_python(code, tmp_path) == "['Twice'] [8]"


def test_a_factory_may_use_strew():
    code = """
        import strew
        strew.register_backend("mine", lambda: strew.one_hot([0], 1).dtype, 99)
        print(strew.get_backend())
    """
    assert run_python(code) == "mine"
