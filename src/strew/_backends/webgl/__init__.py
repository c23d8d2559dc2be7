"""GLSL ES 3.00 shaders on a headless GL context. Arrays live in textures."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ..._base.errors import BackendError
from ..._engine.backend import Kernel
from . import context, coverage, gather, scatter
from .backend import WebGL
from .driver import ModernGL
from .reshape import reshape


def _kernel(
    function: Callable[..., Any], declines: Callable[[Any], str | None], covers: str
) -> Kernel:
    def run(inputs: tuple[Any, ...], backend: WebGL, plan: Any, out: Any = None) -> Any:
        return backend.run(function, plan, *inputs, *[out] * (out is not None))

    return Kernel(run, declines, covers)


_SCATTER = _kernel(scatter.scatter, coverage.scatter, coverage.REDUCTIONS)
_UPDATE = _kernel(scatter.scatter_update, coverage.scatter, coverage.REDUCTIONS)

KERNELS = {
    "Gather": _kernel(gather.gather, coverage.indexed, coverage.MOVES),
    "MultiHot": _kernel(scatter.multi_hot, coverage.indexed, coverage.MOVES),
    "OneHot": _kernel(scatter.one_hot, coverage.indexed, coverage.MOVES),
    "RaggedGather": _kernel(gather.ragged_gather, coverage.moves, coverage.MOVES),
    "RaggedToDense": _kernel(gather.ragged_to_dense, coverage.moves, coverage.MOVES),
    "Reshape": _kernel(reshape, coverage.moves, coverage.MOVES),
    "ScatterNd": _SCATTER,
    "ScatterUpdate": _UPDATE._replace(writes_out=True, in_place=2),
    "SparseSegmentReduce": _kernel(scatter.sparse_segment_reduce, coverage.listed, coverage.LISTED),
    "SparseToDense": _SCATTER,
}


def start() -> WebGL:
    """Start on the first device that opens and passes the self-test."""
    reasons: list[str] = []
    for device in context.devices():
        try:
            backend = WebGL(partial(ModernGL, device))
        except context.NoSuchDevice:
            if not reasons:
                raise
            break
        except BackendError as error:
            reasons.append(str(error))
        else:
            backend.passed_over = reasons
            return backend
    raise BackendError(" ".join(reasons))
