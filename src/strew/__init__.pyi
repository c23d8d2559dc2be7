# The public signatures. An op's result is of the kind of its inputs, or is `out`.

from collections.abc import Sequence
from typing import (
    Any,
    Literal,
    Protocol,
    SupportsIndex,
    TypeAlias,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)

from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._base.errors import BackendError
from ._engine.kernels import kernels, register_kernel, unregister_kernel
from ._engine.memory import keep, memory, tidy, trim
from ._engine.profile import profile
from ._engine.registry import backends, register_backend, set_backend
from ._engine.scope import get_backend, use_backend
from ._engine.tensor import Tensor
from ._engine.threads import get_num_threads, set_num_threads
from ._ops.by_name import run_kernel
from ._ops.containers import Ragged, Sparse
from ._ops.containers import SparseIndices as _SparseIndices
from ._ops.create import tensor
from ._ops.fill_empty_rows import FilledRows as _FilledRows
from ._ops.segments import Segments

__version__: str
__all__ = [
    "BackendError",
    "Ragged",
    "Segments",
    "Sparse",
    "Tensor",
    "backends",
    "bincount",
    "dense_to_sparse",
    "gather",
    "gather_nd",
    "get_backend",
    "get_num_threads",
    "keep",
    "kernels",
    "lookup",
    "memory",
    "multi_hot",
    "one_hot",
    "profile",
    "ragged_gather",
    "ragged_range",
    "ragged_to_dense",
    "register_backend",
    "register_kernel",
    "reshape",
    "run_kernel",
    "scatter_along_axis",
    "scatter_nd",
    "scatter_update",
    "segment_reduce",
    "segment_softmax",
    "set_backend",
    "set_num_threads",
    "sparse_coalesce",
    "sparse_fill_empty_rows",
    "sparse_reshape",
    "sparse_segment_reduce",
    "sparse_to_dense",
    "string_ngrams",
    "string_split",
    "string_to_hash_bucket",
    "tensor",
    "tidy",
    "trim",
    "unique",
    "unregister_kernel",
    "use_backend",
]

# Each framework's array is known by a member that NumPy's lacks, so that none need be installed.
class _TorchTensor(Protocol):
    def requires_grad_(self) -> Any: ...

class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...

class _JaxArray(Protocol):
    @property
    def at(self) -> Any: ...
    @property
    def sharding(self) -> Any: ...

class _DaskArray(Protocol):
    def __dask_graph__(self) -> Any: ...
    @property
    def chunks(self) -> Any: ...

_Kind = TypeVar("_Kind", bound=Tensor | _TorchTensor | _JaxArray | _DaskArray)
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
    dtype: DTypeLike | _TorchDType | None

class _SparseToDense(_Indexed, total=False):
    reduce: _Reduce | Literal["raise"]

class _Update(_Indexed, total=False):
    reduce: _Reduce
    include_self: bool

class _GatherNd(_Indexed, total=False):
    batch_dims: int
    default_value: object

class _Gather(_GatherNd, total=False):
    axis: int

class _SegmentReduce(_Indexed, total=False):
    reduce: _Reduce | Literal["count", "argmin", "argmax", "var", "std", "logsumexp"]
    axis: int
    default_value: object
    skip_nan: bool
    ddof: float
    dtype: DTypeLike | _TorchDType | None

class _Softmax(_Indexed, total=False):
    log: bool
    axis: int

class _SparseSegment(_Indexed, total=False):
    reduce: _Reduce | Literal["sqrtn"]
    weights: ArrayLike | None
    default_value: object

class _Coalesce(_Backend, total=False):
    reduce: _Reduce | Literal["raise"]

class _ToDense(_Backend, total=False):
    shape: _Shape | None

class _MultiHot(_Indexed, total=False):
    dtype: DTypeLike | _TorchDType | None

class _Bincount(_Indexed, total=False):
    weights: ArrayLike | None
    binary: bool

class _Split(_Backend, total=False):
    skip_empty: bool

class _Ngrams(_Backend, total=False):
    separator: str | bytes
    left_pad: str | bytes
    right_pad: str | bytes
    pad_width: SupportsIndex
    preserve_short: bool

class _Unique(_Backend, total=False):
    axis: int | None
    return_index: bool
    return_counts: bool

class _Lookup(_Backend, total=False):
    default_value: SupportsIndex

class _OneHot(_Indexed, total=False):
    axis: int
    dtype: DTypeLike | _TorchDType | None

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
@overload
def scatter_update(
    x: _Kind,
    indices: ArrayLike,
    updates: ArrayLike,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Kind: ...
@overload
def scatter_update(
    x: ArrayLike,
    indices: _Kind,
    updates: ArrayLike,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Kind: ...
@overload
def scatter_update(
    x: ArrayLike,
    indices: ArrayLike,
    updates: _Kind,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Kind: ...
@overload
def scatter_update(
    x: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Array: ...
@overload
def scatter_update(
    x: ArrayLike, indices: ArrayLike, updates: ArrayLike, *, out: _Out, **options: Unpack[_Update]
) -> _Out: ...
@overload
def scatter_along_axis(
    x: _Kind,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int | None,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Kind: ...
@overload
def scatter_along_axis(
    x: ArrayLike,
    indices: _Kind,
    updates: ArrayLike,
    axis: int | None,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Kind: ...
@overload
def scatter_along_axis(
    x: ArrayLike,
    indices: ArrayLike,
    updates: _Kind,
    axis: int | None,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Kind: ...
@overload
def scatter_along_axis(
    x: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int | None,
    *,
    out: None = None,
    **options: Unpack[_Update],
) -> _Array: ...
@overload
def scatter_along_axis(
    x: ArrayLike,
    indices: ArrayLike,
    updates: ArrayLike,
    axis: int | None,
    *,
    out: _Out,
    **options: Unpack[_Update],
) -> _Out: ...
@overload
def gather(
    x: _Kind, indices: ArrayLike, *, out: None = None, **options: Unpack[_Gather]
) -> _Kind: ...
@overload
def gather(
    x: ArrayLike, indices: _Kind, *, out: None = None, **options: Unpack[_Gather]
) -> _Kind: ...
@overload
def gather(
    x: ArrayLike, indices: ArrayLike, *, out: None = None, **options: Unpack[_Gather]
) -> _Array: ...
@overload
def gather(x: ArrayLike, indices: ArrayLike, *, out: _Out, **options: Unpack[_Gather]) -> _Out: ...
@overload
def gather_nd(
    x: _Kind, indices: ArrayLike, *, out: None = None, **options: Unpack[_GatherNd]
) -> _Kind: ...
@overload
def gather_nd(
    x: ArrayLike, indices: _Kind, *, out: None = None, **options: Unpack[_GatherNd]
) -> _Kind: ...
@overload
def gather_nd(
    x: ArrayLike, indices: ArrayLike, *, out: None = None, **options: Unpack[_GatherNd]
) -> _Array: ...
@overload
def gather_nd(
    x: ArrayLike, indices: ArrayLike, *, out: _Out, **options: Unpack[_GatherNd]
) -> _Out: ...
@overload
def segment_reduce(
    data: _Kind,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    *,
    out: None = None,
    **options: Unpack[_SegmentReduce],
) -> _Kind: ...
@overload
def segment_reduce(
    data: ArrayLike,
    segment_ids: _Kind,
    num_segments: SupportsIndex | None = None,
    *,
    out: None = None,
    **options: Unpack[_SegmentReduce],
) -> _Kind: ...
@overload
def segment_reduce(
    data: ArrayLike,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    *,
    out: None = None,
    **options: Unpack[_SegmentReduce],
) -> _Array: ...
@overload
def segment_reduce(
    data: ArrayLike,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    *,
    out: _Out,
    **options: Unpack[_SegmentReduce],
) -> _Out: ...
@overload
def segment_softmax(
    data: _Kind,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    **options: Unpack[_Softmax],
) -> _Kind: ...
@overload
def segment_softmax(
    data: ArrayLike,
    segment_ids: _Kind,
    num_segments: SupportsIndex | None = None,
    **options: Unpack[_Softmax],
) -> _Kind: ...
@overload
def segment_softmax(
    data: ArrayLike,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    **options: Unpack[_Softmax],
) -> _Array: ...
@overload
def sparse_segment_reduce(
    data: _Kind,
    indices: ArrayLike,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    *,
    out: None = None,
    **options: Unpack[_SparseSegment],
) -> _Kind: ...
@overload
def sparse_segment_reduce(
    data: ArrayLike,
    indices: _Kind,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    *,
    out: None = None,
    **options: Unpack[_SparseSegment],
) -> _Kind: ...
@overload
def sparse_segment_reduce(
    data: ArrayLike,
    indices: ArrayLike,
    segment_ids: _Kind,
    num_segments: SupportsIndex | None = None,
    *,
    out: None = None,
    **options: Unpack[_SparseSegment],
) -> _Kind: ...
@overload
def sparse_segment_reduce(
    data: ArrayLike,
    indices: ArrayLike,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    *,
    out: None = None,
    **options: Unpack[_SparseSegment],
) -> _Array: ...
@overload
def sparse_segment_reduce(
    data: ArrayLike,
    indices: ArrayLike,
    segment_ids: ArrayLike | Segments,
    num_segments: SupportsIndex | None = None,
    *,
    out: _Out,
    **options: Unpack[_SparseSegment],
) -> _Out: ...
@overload
def sparse_reshape(
    indices: _Kind, shape: _Shape, new_shape: _Shape, **options: Unpack[_Backend]
) -> _SparseIndices[_Kind]: ...
@overload
def sparse_reshape(
    indices: ArrayLike, shape: _Shape, new_shape: _Shape, **options: Unpack[_Backend]
) -> _SparseIndices[_Array]: ...
@overload
def sparse_coalesce(
    indices: _Kind, values: ArrayLike, shape: _Shape, **options: Unpack[_Coalesce]
) -> Sparse[_Kind]: ...
@overload
def sparse_coalesce(
    indices: ArrayLike, values: _Kind, shape: _Shape, **options: Unpack[_Coalesce]
) -> Sparse[_Kind]: ...
@overload
def sparse_coalesce(
    indices: ArrayLike, values: ArrayLike, shape: _Shape, **options: Unpack[_Coalesce]
) -> Sparse[_Array]: ...
@overload
def dense_to_sparse(
    x: _Kind, default_value: object = None, **options: Unpack[_Backend]
) -> Sparse[_Kind]: ...
@overload
def dense_to_sparse(
    x: ArrayLike, default_value: object = None, **options: Unpack[_Backend]
) -> Sparse[_Array]: ...
@overload
def ragged_to_dense(
    values: _Kind,
    row_splits: ArrayLike | Sequence[ArrayLike],
    default_value: object = None,
    **options: Unpack[_ToDense],
) -> _Kind: ...
@overload
def ragged_to_dense(
    values: ArrayLike, row_splits: _Kind, default_value: object = None, **options: Unpack[_ToDense]
) -> _Kind: ...
@overload
def ragged_to_dense(
    values: ArrayLike,
    row_splits: ArrayLike | Sequence[ArrayLike],
    default_value: object = None,
    **options: Unpack[_ToDense],
) -> _Array: ...
@overload
def ragged_gather(
    values: _Kind, row_splits: ArrayLike, indices: ArrayLike, **options: Unpack[_Backend]
) -> Ragged[_Kind]: ...
@overload
def ragged_gather(
    values: ArrayLike, row_splits: _Kind, indices: ArrayLike, **options: Unpack[_Backend]
) -> Ragged[_Kind]: ...
@overload
def ragged_gather(
    values: ArrayLike, row_splits: ArrayLike, indices: _Kind, **options: Unpack[_Backend]
) -> Ragged[_Kind]: ...
@overload
def ragged_gather(
    values: ArrayLike, row_splits: ArrayLike, indices: ArrayLike, **options: Unpack[_Backend]
) -> Ragged[_Array]: ...
@overload
def ragged_range(
    starts: _Kind, limits: ArrayLike, deltas: ArrayLike = 1, **options: Unpack[_Backend]
) -> Ragged[_Kind]: ...
@overload
def ragged_range(
    starts: ArrayLike, limits: _Kind, deltas: ArrayLike = 1, **options: Unpack[_Backend]
) -> Ragged[_Kind]: ...
@overload
def ragged_range(
    starts: ArrayLike, limits: ArrayLike, deltas: ArrayLike = 1, **options: Unpack[_Backend]
) -> Ragged[_Array]: ...
@overload
def multi_hot(
    values: _Kind, row_splits: ArrayLike, depth: SupportsIndex, **options: Unpack[_MultiHot]
) -> _Kind: ...
@overload
def multi_hot(
    values: ArrayLike, row_splits: _Kind, depth: SupportsIndex, **options: Unpack[_MultiHot]
) -> _Kind: ...
@overload
def multi_hot(
    values: ArrayLike, row_splits: ArrayLike, depth: SupportsIndex, **options: Unpack[_MultiHot]
) -> _Array: ...
@overload
def bincount(
    x: _Kind, size: SupportsIndex | None = None, **options: Unpack[_Bincount]
) -> _Kind: ...
@overload
def bincount(
    x: ArrayLike, size: SupportsIndex | None = None, **options: Unpack[_Bincount]
) -> _Array: ...
@overload
def unique(x: _Kind, **options: Unpack[_Unique]) -> tuple[_Kind, ...]: ...
@overload
def unique(x: ArrayLike, **options: Unpack[_Unique]) -> tuple[_Array, ...]: ...
@overload
def lookup(values: _Kind, vocabulary: ArrayLike, **options: Unpack[_Lookup]) -> _Kind: ...
@overload
def lookup(values: ArrayLike, vocabulary: _Kind, **options: Unpack[_Lookup]) -> _Kind: ...
@overload
def lookup(values: ArrayLike, vocabulary: ArrayLike, **options: Unpack[_Lookup]) -> _Array: ...
@overload
def string_split(
    strings: _Kind, delimiters: str | bytes = " ", **options: Unpack[_Split]
) -> Sparse[_Kind]: ...
@overload
def string_split(
    strings: ArrayLike | Sequence[str | bytes | None],
    delimiters: str | bytes = " ",
    **options: Unpack[_Split],
) -> Sparse[_Array]: ...
@overload
def string_ngrams(
    tokens: _Kind, row_splits: ArrayLike, widths: ArrayLike, **options: Unpack[_Ngrams]
) -> Ragged[_Kind]: ...
@overload
def string_ngrams(
    tokens: ArrayLike, row_splits: _Kind, widths: ArrayLike, **options: Unpack[_Ngrams]
) -> Ragged[_Kind]: ...
@overload
def string_ngrams(
    tokens: ArrayLike, row_splits: ArrayLike, widths: ArrayLike, **options: Unpack[_Ngrams]
) -> Ragged[_Array]: ...
@overload
def string_to_hash_bucket(
    strings: _Kind, num_buckets: SupportsIndex, **options: Unpack[_Backend]
) -> _Kind: ...
@overload
def string_to_hash_bucket(
    strings: ArrayLike, num_buckets: SupportsIndex, **options: Unpack[_Backend]
) -> _Array: ...
