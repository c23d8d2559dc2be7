"""What a backend from outside needs: its own arrays, the shared errors, and work in place."""

import numpy as np
import pytest

import strew
from strew._backends.compiled import abi
from strew._base import reductions
from strew._declare import OPS
from strew._engine import registry
from strew._engine.dispatch import Call

from ..support import raises_exactly, require


class DeviceArray:
    """It cannot be read as a NumPy array."""

    def __init__(self, values):
        self.values = np.asarray(values)
        self.shape, self.dtype = self.values.shape, self.values.dtype


class Device:
    def __init__(self):
        self.copies = 0

    def upload(self, array, packed=None):
        self.copies += 1
        return DeviceArray(array.copy())

    def download(self, data):
        self.copies += 1
        return data.values.copy()

    def adopt(self, x):
        return x if isinstance(x, DeviceArray) else None


@pytest.fixture(scope="module")
def device():
    made = Device()
    strew.register_backend("device", lambda: made, priority=-99)

    @strew.register_kernel("ScatterUpdate", "device")
    def add(inputs, backend, plan, out=None):
        ids, updates, x = (array.values for array in inputs)
        for position in np.flatnonzero((ids < 0) | (ids >= len(x))):
            raise plan.bad_index(int(position), int(ids[position]))
        out = DeviceArray(x.copy()) if out is None else out
        out.values[...] = x
        np.add.at(out.values, ids, updates)
        return out

    with strew.use_backend("device", strict=True):
        yield made
    strew.unregister_kernel("ScatterUpdate", "device")
    del registry._slots["device"]
    registry.resolved.clear()


def test_a_backend_takes_and_gives_its_own_arrays_with_no_copy(device):
    x, ids, ones = DeviceArray([1.0, 2.0]), DeviceArray([1, 1]), DeviceArray([1.0, 1.0])
    assert strew.scatter_update(x, ids, ones, reduce="sum").values.tolist() == [1, 4]
    assert strew.scatter_update(x, ids, ones, reduce="sum", out=x) is x
    assert x.values.tolist() == [1, 4]
    assert device.copies == 0


def test_an_outside_kernel_raises_the_shared_error_with_its_fields(device):
    arguments = [1.0, 2.0], [1, 7], [1.0, 1.0]
    with pytest.raises(IndexError) as shared:
        strew.scatter_update(*arguments, reduce="sum", backend="reference")
    with raises_exactly(IndexError, str(shared.value)):
        strew.scatter_update(*map(DeviceArray, arguments), reduce="sum")
    error = shared.value
    assert (error.argument, error.position, error.value) == ("indices", (1,), 7)


@pytest.mark.parametrize("name", ["reference", "cpu", "wasm"])
@pytest.mark.parametrize("family", ["scatter", "statistic"])
def test_a_reduction_that_is_only_in_the_table_raises(name, family, monkeypatch):
    require(name)
    new = reductions.Reducer("novel", family, ("float",))
    monkeypatch.setitem(reductions.REDUCERS, "novel", new)
    monkeypatch.setitem(abi.REDUCE, "novel", len(abi.REDUCE))
    op = OPS["segment_reduce"]
    arguments = op.read({"data": [1.0, 3.0], "segment_ids": [0, 0]}) | {"reduce": "novel"}
    with pytest.raises(NotImplementedError), Call("op", name) as call:
        op.body(call, **arguments)
