"""What the engine asks of a backend, and of a kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._base.dtypes import Array, DType
from .._base.errors import BackendError

# The names of helper kernels begin with this, which keeps them apart from users' own kernels.
HELPER_PREFIX = "strew."


class Backend:
    """Storage. A backend's own arrays have `.shape` and `.dtype`, and free themselves when dropped.

    A registered factory may return any object. Methods that it lacks behave as they do here,
    so a backend with no `upload` computes on NumPy arrays.
    """

    def holds(self, dtype: DType) -> bool:
        """Whether `upload` takes this dtype. Other tensors of this backend stay on the host."""
        return True

    def upload(self, array: Array, packed: bool | None = None) -> Any:
        """Copy a C-contiguous array in native byte order into the backend's storage."""
        return array

    def download(self, data: Any) -> Array:
        """Copy one of the backend's arrays into a new, writable NumPy array."""
        return np.array(data)

    def adopt(self, x: Any) -> Any:
        """`x` as one of the backend's arrays, with no copy, or None if it is not of their kind."""

    def export(self, data: Any) -> Any:
        """One of the backend's arrays as the kind of object that `adopt` takes, with no copy."""
        return data

    def computes_elementwise(self) -> bool:
        """Whether the next two give its arrays to a framework. If not, NumPy does such work."""
        return False

    def to_operand(self, data: Any) -> Any:
        return data

    def from_operand(self, x: Any) -> Any:
        return x

    def assign(self, target: Any, source: Any) -> None:
        """Overwrite `target`, and whatever shares its storage, with `source`."""
        raise BackendError("This backend has no `assign` method, so its tensors cannot be `out`.")

    def storage(self, data: Any) -> tuple[object, int]:
        """The object that owns the memory behind `data`, and its size in bytes."""
        while isinstance(data, np.ndarray) and isinstance(data.base, np.ndarray):
            data = data.base
        return data, int(np.prod(data.shape)) * data.dtype.itemsize

    def memory_limit(self) -> int | None:
        """The size of its own memory, if its arrays are not in the host's."""
        return None

    def pooled_bytes(self) -> int:
        return 0

    def trim(self) -> None:
        """Hand pooled memory back."""

    def synchronize(self) -> None:
        """Wait for queued work, so that a profile's times are true."""

    def offer_shortcuts(self, entry: object) -> None:
        """Given its entry while its kernels are its own, and None while any is replaced."""

    def set_num_threads(self, count: int) -> None:
        """Take note of how many threads a kernel may use."""

    def describe(self) -> dict[str, str]:
        """Facts for `strew info`."""
        return {}


def _covers_all(plan: Any) -> str | None:
    return None


class Kernel(NamedTuple):
    """One backend's implementation of one kernel name."""

    # Called as function(inputs, backend, attrs).
    function: Callable[..., Any]
    # Gives the reason why a plan must fall back, or None.
    declines: Callable[[Any], str | None] = _covers_all
    # What it covers, for the support table.
    covers: str = "all"
    # It takes the keyword `out`, which it fills and returns, or leaves as it was.
    writes_out: bool = False
    # Which input `out` may be, for work in place.
    in_place: int | None = None
    # It takes `Encoded` inputs as they are. Any other kernel gets them as plain arrays.
    reads_encoded: bool = False
    # It comes from `register_kernel`.
    is_registered: bool = False


def new_lease() -> object:
    """An object whose end, seen through a weak reference, says that some storage is free.

    The cycle collector ends the references to its own garbage before it runs the finalisers, which
    may still read a tensor. It does not track NumPy arrays.
    """
    return np.empty(0)
