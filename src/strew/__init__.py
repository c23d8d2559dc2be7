"""Fast, exact kernels that move data between sparse and dense form.

For an op, `ArrayLike` is an array or a column of any library, a list or a scalar, and `Array` is
an array of the inputs' kind: NumPy's, unless one is a `Tensor` or is of torch, JAX or Dask.

>>> strew.scatter_nd([2, 0, 2], [1.0, 5.0, 3.0], (4,))
array([5., 0., 4., 0.])
"""

from . import _backends  # noqa: F401  (registers the built-in backends)
from ._base.forks import postponing as _postponing

__version__ = "0.2.0"


def _load() -> None:
    """Add the public names to this module. That waits until one is used, to keep `import` quick."""
    from . import _api

    globals().update(_api.NAMES, __all__=sorted(_api.NAMES))
    globals().pop("__getattr__", None)  # Python finds names faster in a module that has none.


def __getattr__(name: str) -> object:
    if name == "__all__" or not name.startswith("_"):
        _postponing(_load)
    if name not in globals():
        raise AttributeError(f"module 'strew' has no attribute {name!r}")
    return globals()[name]


def __dir__() -> list[str]:
    _postponing(_load)
    return sorted(globals())
