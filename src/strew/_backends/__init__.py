"""The built-in backends. Each is a package with `start()` and `KERNELS`, imported on first use."""

from __future__ import annotations

from typing import Any

from .._base import forks
from .._engine import registry
from .._engine.backend_entry import BackendEntry


def _add(name: str, priority: int, is_fallback: bool = False) -> None:
    def package() -> Any:
        return forks.import_module(f"{__name__}.{name}")

    registry.add(
        BackendEntry(
            name, lambda: package().start, priority, lambda: package().KERNELS, is_fallback
        )
    )


_add("cpu", 30, is_fallback=True)
_add("wasm", 20)
_add("reference", 10, is_fallback=True)
_add("cuda", -5)
_add("webgl", -10)
