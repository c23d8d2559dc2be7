# The public signatures. An op's result is of the kind of its inputs, or is `out`.

from collections.abc import Sequence
from typing import Any, Literal, SupportsIndex, TypeAlias, TypedDict, TypeVar, Unpack, overload

from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._base.errors import BackendError
from ._engine.memory import keep, memory, tidy, trim
from ._engine.profile import profile
from ._engine.registry import (
    backends,
    kernels,
    register_backend,
    register_kernel,
    set_backend,
    unregister_kernel,
)
from ._engine.scope import get_backend, use_backend
from ._engine.tensor import Tensor
from ._engine.threads import get_num_threads, set_num_threads
from ._ops.by_name import run_kernel
from ._ops.create import tensor
from ._ops.fill_empty_rows import FilledRows as _FilledRows

__version__: str
__all__ = [
    "BackendError",
    "Tensor",
    "backends",
    "get_backend",
    "get_num_threads",
    "keep",
    "kernels",
    "memory",
    "one_hot",
    "profile",
    "register_backend",
    "register_kernel",
    "reshape",
    "run_kernel",
    "scatter_nd",
    "set_backend",
    "set_num_threads",
    "sparse_fill_empty_rows",
    "sparse_to_dense",
    "tensor",
    "tidy",
    "trim",
    "unregister_kernel",
    "use_backend",
]

_Kind = TypeVar("_Kind", bound=Tensor)
_Out = TypeVar("_Out")
_Array: TypeAlias = NDArray[Any]
_Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | ArrayLike
_Mode: TypeAlias = Literal["raise", "drop", "wrap", "clip"]
_Reduce: TypeAlias = Literal["sum", "mean", "prod", "min", "max", "first", "last"]

class _Backend(TypedDict, total=False):
    backend: str | None

class _Indexed(_Backend, total=False):
    mode: _Mode

class _ScatterNd(_Indexed, total=False):
    reduce: _Reduce
    default_value: object
    dtype: DTypeLike | None

class _SparseToDense(_Indexed, total=False):
    reduce: _Reduce | Literal["raise"]

class _OneHot(_Indexed, total=False):
    axis: int
    dtype: DTypeLike | None

@overload
def scatter_nd(
    indices: _Kind,
    updates: ArrayLike,
    shape: _Shape,
    *,
    out: None = None,
    **options: Unpack[_ScatterNd],
) -> _Kind: ...
@overload
def scatter_nd(
    indices: ArrayLike,
    updates: _Kind,
    shape: _Shape,
    *,
    out: None = None,
    **options: Unpack[_ScatterNd],
) -> _Kind: ...
@overload
def scatter_nd(
    indices: ArrayLike,
    updates: ArrayLike,
    shape: _Shape,
    *,
    out: None = None,
    **options: Unpack[_ScatterNd],
) -> _Array: ...
@overload
def scatter_nd(
    indices: ArrayLike,
    updates: ArrayLike,
    shape: _Shape,
    *,
    out: _Out,
    **options: Unpack[_ScatterNd],
) -> _Out: ...
@overload
def sparse_to_dense(
    indices: _Kind,
    values: ArrayLike,
    shape: _Shape,
    default_value: object = None,
    *,
    out: None = None,
    **options: Unpack[_SparseToDense],
) -> _Kind: ...
@overload
def sparse_to_dense(
    indices: ArrayLike,
    values: _Kind,
    shape: _Shape,
    default_value: object = None,
    *,
    out: None = None,
    **options: Unpack[_SparseToDense],
) -> _Kind: ...
@overload
def sparse_to_dense(
    indices: ArrayLike,
    values: ArrayLike,
    shape: _Shape,
    default_value: object = None,
    *,
    out: None = None,
    **options: Unpack[_SparseToDense],
) -> _Array: ...
@overload
def sparse_to_dense(
    indices: ArrayLike,
    values: ArrayLike,
    shape: _Shape,
    default_value: object = None,
    *,
    out: _Out,
    **options: Unpack[_SparseToDense],
) -> _Out: ...
@overload
def one_hot(
    indices: _Kind,
    depth: SupportsIndex,
    on_value: object = 1,
    off_value: object = 0,
    *,
    out: None = None,
    **options: Unpack[_OneHot],
) -> _Kind: ...
@overload
def one_hot(
    indices: ArrayLike,
    depth: SupportsIndex,
    on_value: object = 1,
    off_value: object = 0,
    *,
    out: None = None,
    **options: Unpack[_OneHot],
) -> _Array: ...
@overload
def one_hot(
    indices: ArrayLike,
    depth: SupportsIndex,
    on_value: object = 1,
    off_value: object = 0,
    *,
    out: _Out,
    **options: Unpack[_OneHot],
) -> _Out: ...
@overload
def sparse_fill_empty_rows(
    indices: _Kind,
    values: ArrayLike,
    shape: _Shape,
    default_value: object,
    **options: Unpack[_Backend],
) -> _FilledRows[_Kind]: ...
@overload
def sparse_fill_empty_rows(
    indices: ArrayLike,
    values: _Kind,
    shape: _Shape,
    default_value: object,
    **options: Unpack[_Backend],
) -> _FilledRows[_Kind]: ...
@overload
def sparse_fill_empty_rows(
    indices: ArrayLike,
    values: ArrayLike,
    shape: _Shape,
    default_value: object,
    **options: Unpack[_Backend],
) -> _FilledRows[_Array]: ...
@overload
def reshape(x: _Kind, shape: _Shape, **options: Unpack[_Backend]) -> _Kind: ...
@overload
def reshape(x: ArrayLike, shape: _Shape, **options: Unpack[_Backend]) -> _Array: ...
