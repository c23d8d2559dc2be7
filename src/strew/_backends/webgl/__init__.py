"""GLSL ES 3.00 shaders on a headless GL context. Arrays live in textures."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._engine.backend import Kernel
from . import coverage, scatter
from .backend import WebGL
from .driver import ModernGL
from .reshape import reshape


def _kernel(
    function: Callable[..., Any], declines: Callable[[Any], str | None], covers: str
) -> Kernel:
    def run(inputs: tuple[Any, ...], backend: WebGL, plan: Any) -> Any:
        return backend.run(function, plan, *inputs)

    return Kernel(run, declines, covers)


_SCATTER = _kernel(scatter.scatter, coverage.scatter, coverage.REDUCTIONS)

KERNELS = {
    "OneHot": _kernel(scatter.one_hot, coverage.indexed, coverage.MOVES),
    "Reshape": _kernel(reshape, coverage.moves, coverage.MOVES),
    "ScatterNd": _SCATTER,
    "SparseToDense": _SCATTER,
}


def start() -> WebGL:
    return WebGL(ModernGL)
