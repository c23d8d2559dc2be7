"""`Tensor`: an array that stays on its backend from op to op."""

from __future__ import annotations

import math
import weakref
from contextvars import ContextVar
from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import Array, DType, Shape
from .._base.errors import BackendError
from .._base.pickling import holds_strings, pickled
from . import registry, scope
from .backend_entry import BackendEntry
from .storage import Stored, place

_HAS_DLPACK_1 = np.lib.NumpyVersion(np.__version__) >= "2.1.0"

# Tensors that are not disposed of, by id. Single dict operations need no lock.
live: dict[int, weakref.ref[Tensor]] = {}
# The innermost tidy block's tensors.
tidy_block: ContextVar[weakref.WeakValueDictionary[int, Tensor] | None] = ContextVar(
    "strew.tidy", default=None
)


@holds_strings
class Tensor:
    """A shape, a dtype and a handle to storage that a backend owns. Make one with `tensor`.

    An op with a `Tensor` input runs where that input lives, and gives a `Tensor`. The storage
    is freed when the last tensor that shares it goes.
    """

    __module__ = "strew"
    __slots__ = ("__weakref__", "_dtype", "_kept", "_shape", "_slot", "_stored")
    _dtype: DType
    _kept: bool
    _shape: Shape
    _slot: BackendEntry
    _stored: Stored | None

    def __init__(self) -> None:
        raise TypeError("Make a Tensor with strew.tensor(x).")

    @property
    def shape(self) -> Shape:
        """The size of each axis."""
        return self._shape

    @property
    def dtype(self) -> DType:
        """The NumPy dtype of the values."""
        return self._dtype

    @property
    def backend(self) -> str:
        """The name of the backend that holds it."""
        return self._slot.name

    @property
    def packed(self) -> bool:
        """Whether it is stored in webgl's 2x2 layout."""
        return bool(getattr(stored(self).data, "packed", False))

    def numpy(self) -> Array:
        """A writable copy of the values. `np.asarray(t)` avoids the copy where it can."""
        return self.__array__(copy=True)

    def to(self, backend: str) -> Tensor:
        """A copy on another backend, or a tensor that shares this one's storage on its own."""
        entry = registry.resolve(backend)
        if entry is self._slot:
            return wrap(stored(self))
        return from_host(stored(self).host(), entry)

    def dispose(self) -> None:
        """Let go of the storage now. Any later use of the values is a `ValueError`."""
        self._stored = None
        live.pop(id(self), None)

    def __del__(self, _live: dict[int, Any] = live) -> None:
        # Bound as a default because module globals may be gone when the interpreter exits.
        _live.pop(id(self), None)

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("len() of a 0-d Tensor")
        return self._shape[0]

    def __bool__(self) -> bool:
        return bool(stored(self).host())

    def __int__(self) -> int:
        return int(stored(self).host())

    def __float__(self) -> float:
        return float(stored(self).host())

    def __index__(self) -> int:
        return stored(self).host().__index__()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        held = stored(self)
        shared = isinstance(held.data, np.ndarray)
        if not shared and copy is False:
            raise ValueError(f"A Tensor on {self.backend} cannot be read without a copy.")
        array = held.host()
        if shared:
            array = array.view()
            array.flags.writeable = False
        return np.array(array, dtype, copy=copy if shared else None)

    def __dlpack__(self, *, copy: bool | None = None, **options: Any) -> Any:
        # Only DLPack 1.0 can mark memory as read-only, so older consumers get a copy.
        if not _HAS_DLPACK_1 and options.get("dl_device") in (None, self.__dlpack_device__()):
            options = {"stream": options.get("stream")}
        can_share = (options.get("max_version") or (0, 0))[0] >= 1
        if copy is False and not (can_share and isinstance(stored(self).data, np.ndarray)):
            raise BufferError(f"This Tensor on {self.backend} cannot be exported without a copy.")
        return self.__array__(copy=True if copy or not can_share else None).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (1, 0)  # kDLCPU: exports always come from host memory.

    def __reduce__(self) -> tuple[Any, ...]:
        return tensor_v1, (self.numpy(), self.backend, self.packed)

    def __repr__(self) -> str:
        facts = f"shape={self._shape}, dtype={dtypes.name(self._dtype)}, backend={self.backend!r}"
        if (held := self._stored) is None:
            return f"Tensor(<disposed>, {facts})"
        if not isinstance(held.data, np.ndarray) and math.prod(self._shape) > 1 << 16:
            return f"Tensor({facts})"  # Not worth a download.
        values = held.host()
        if dtypes.is_bfloat16(values.dtype):
            values = dtypes.convert(values, dtypes.FLOAT32)
        return f"Tensor({np.array2string(values, separator=', ', prefix='Tensor(')}, {facts})"


def stored(tensor: Tensor, op: str = "Tensor") -> Stored:
    if (held := tensor._stored) is None:
        raise ValueError(f"{op}: the tensor of shape {tensor.shape} has been disposed of.")
    return held


def wrap(held: Stored) -> Tensor:
    """A new tensor that shares `held`'s storage."""
    tensor = object.__new__(Tensor)
    tensor._stored = Stored(held.data, held.entry)
    tensor._shape, tensor._dtype, tensor._slot = held.shape, held.dtype, held.entry
    tensor._kept = False
    live[id(tensor)] = weakref.ref(tensor)
    if (block := tidy_block.get()) is not None:
        block[id(tensor)] = tensor
    return tensor


def from_host(array: Array, entry: BackendEntry | None, packed: bool | None = None) -> Tensor:
    """A tensor with its own copy of `array`."""
    entry = entry or registry.resolve(scope.current().backend)
    data = place(array, entry, packed)
    if isinstance(data, np.ndarray):
        data = np.array(data, dtypes.native(data.dtype), order="C")
    return wrap(Stored(data, entry))


@pickled
def tensor_v1(values: Array, backend: str, packed: bool) -> Tensor:
    """Rebuild a tensor on the backend that held it, or on the current one if that is missing."""
    try:
        return from_host(values, registry.resolve(backend), packed or None)
    except BackendError:
        return from_host(values, None)
