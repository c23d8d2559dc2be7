"""Fast, exact kernels that move data between sparse and dense form.

>>> strew.scatter_nd([2, 0, 2], [1.0, 5.0, 3.0], (4,))
array([5., 0., 4., 0.])
"""

from . import _backends  # noqa: F401  (registers the built-in backends)
from ._base.forks import import_module as _import_module

__version__ = "0.1.0"

# Each module is imported when one of its names is first used. __init__.pyi has their types.
_MODULES = {
    "_base.errors": "BackendError",
    "_engine.memory": "keep memory tidy trim",
    "_engine.profile": "profile",
    "_engine.kernels": "kernels register_kernel unregister_kernel",
    "_engine.registry": "backends register_backend set_backend",
    "_engine.scope": "get_backend use_backend",
    "_engine.tensor": "Tensor",
    "_engine.threads": "get_num_threads set_num_threads",
    "_ops.by_name": "run_kernel",
    "_ops.containers": "Ragged Sparse",
    "_ops.counts": "bincount multi_hot",
    "_ops.create": "tensor",
    "_ops.factorize": "lookup unique",
    "_ops.fill_empty_rows": "sparse_fill_empty_rows",
    "_ops.gather": "gather gather_nd",
    "_ops.one_hot": "one_hot",
    "_ops.ragged": "ragged_gather ragged_to_dense",
    "_ops.ragged_range": "ragged_range",
    "_ops.reshape": "reshape",
    "_ops.scatter": "scatter_nd sparse_to_dense",
    "_ops.segment_reduce": "segment_reduce",
    "_ops.segments": "Segments",
    "_ops.softmax": "segment_softmax",
    "_ops.sparse": "dense_to_sparse sparse_coalesce sparse_reshape",
    "_ops.sparse_segment": "sparse_segment_reduce",
    "_ops.strings": "string_ngrams string_split string_to_hash_bucket",
    "_ops.update": "scatter_along_axis scatter_update",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'strew' has no attribute {name!r}")
    value = globals()[name] = getattr(_import_module(f"strew.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
