"""Moving arrays between the host and the backends."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array, DType, Shape
from .backend_entry import BackendEntry


class Stored:
    """An array and the backend that it belongs to. `data` is a NumPy array or the backend's own."""

    __slots__ = ("data", "entry")

    def __init__(self, data: Any, entry: BackendEntry) -> None:
        self.data = data
        self.entry = entry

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
        return data if isinstance(data, np.ndarray) else self.entry.method("download")(data)

    def on(self, entry: BackendEntry) -> Any:
        """The values in the form that `entry`'s kernels take."""
        if entry is self.entry and not isinstance(self.data, np.ndarray):
            return self.data
        return place(self.host(), entry)


def place(array: Array, entry: BackendEntry, packed: bool | None = None) -> Any:
    """Put a NumPy array where `entry` wants it. The result may be `array` itself."""
    if entry.on_host or not entry.method("holds")(array.dtype):
        return array
    array = np.asarray(array, dtypes.native(array.dtype), order="C")
    upload = entry.backend.upload
    return upload(array) if packed is None else upload(array, packed)
