"""Making tensors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from numpy.typing import ArrayLike, DTypeLike

from .._arguments.arrays import as_any_array, as_array, host
from .._arguments.options import as_dtype
from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.limits import require_memory
from .._base.text_sizes import require_text
from .._engine import registry
from .._engine.tensor import Tensor, from_host

if TYPE_CHECKING:
    import torch


def tensor(
    x: ArrayLike,
    dtype: DTypeLike | torch.dtype | None = None,
    *,
    backend: str | None = None,
    packed: bool | None = None,
) -> Tensor:
    """Copy `x` into a backend's storage, so that ops can chain without moving it.

    Args:
        x: Anything array-like.
        dtype: Cast to this. Floats may round; any other change of value is a `ValueError`.
        backend: Where to put it. By default, where `x` lives if it is a `Tensor`, else on the
            current backend.
        packed: Whether to use webgl's 2x2 layout. None lets the backend choose. Backends
            with one layout ignore it.

    >>> strew.tensor([1, 2], "float32", backend="reference")
    Tensor([1., 2.], shape=(2,), dtype=float32, backend='reference')
    """
    op = "tensor"
    x = (as_array if dtype is None else as_any_array)(op, "x", x)
    if backend is None and isinstance(x, Tensor):
        backend = x.backend
    array = host(x)
    target = (
        dtypes.value_dtype(op, "x", array.dtype) if dtype is None else as_dtype(op, "dtype", dtype)
    )
    require_memory(op, array.size * target.itemsize)
    if array.dtype.kind == "T":
        require_text(op, array.nbytes, (array, 1))
    if dtype is not None:
        array = cast_exactly(op, "x", array, target)
    return from_host(array, None if backend is None else registry.resolve(backend), packed)
