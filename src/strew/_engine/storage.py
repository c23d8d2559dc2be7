"""Moving arrays between the host and the backends."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array, DType, Shape
from .slot import Slot


class Stored:
    """An array and the backend that it belongs to. `data` is a NumPy array or the backend's own."""

    __slots__ = ("data", "slot")

    def __init__(self, data: Any, slot: Slot) -> None:
        self.data = data
        self.slot = slot

    @property
    def shape(self) -> Shape:
        return tuple(self.data.shape)

    @property
    def dtype(self) -> DType:
        dtype: DType = self.data.dtype
        return dtype

    def host(self) -> Array:
        """The values as a NumPy array, which may be the storage itself."""
        data = self.data
        return data if isinstance(data, np.ndarray) else self.slot.method("download")(data)

    def on(self, slot: Slot) -> Any:
        """The values in the form that `slot`'s kernels take."""
        if slot is self.slot and not isinstance(self.data, np.ndarray):
            return self.data
        return place(self.host(), slot)


def place(array: Array, slot: Slot, packed: bool | None = None) -> Any:
    """Put a NumPy array where `slot` wants it. The result may be `array` itself."""
    if slot.on_host or not slot.method("holds")(array.dtype):
        return array
    array = np.asarray(array, dtypes.native(array.dtype), order="C")
    upload = slot.backend.upload
    return upload(array) if packed is None else upload(array, packed)
