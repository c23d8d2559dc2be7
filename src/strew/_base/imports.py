"""Acting on a library when the user imports it, which may be after strew has been used."""

from __future__ import annotations

import copy
import importlib.util
import sys
from collections.abc import Callable
from typing import Any

_waiting: dict[str, Callable[[], object]] = {}


class _Watcher:
    """Leaves the finding to Python's other finders, and only appends a step to the loading."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
        if (action := _waiting.pop(name, None)) is None:
            return None
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            _waiting[name] = action  # The caller may only be asking whether it is installed.
        if spec is not None and spec.loader is not None:
            load = spec.loader.exec_module
            spec.loader = copy.copy(spec.loader)  # It may serve other modules too.
            spec.loader.exec_module = lambda module: (load(module), _waiting.pop(name, action)())[0]
        return spec


def once_imported(name: str, action: Callable[[], object]) -> None:
    if name not in _waiting:
        _waiting[name] = action
        if _Watcher not in sys.meta_path:
            sys.meta_path.insert(0, _Watcher)
