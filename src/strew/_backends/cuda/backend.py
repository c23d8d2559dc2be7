"""The backend's storage methods, and the test of whether it can run here."""

from __future__ import annotations

import ctypes
import functools
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ..._base import dtypes, forks
from ..._base.dtypes import Array, DType
from ..._base.errors import BackendError
from ..._engine.backend import Backend
from .coverage import can_move

_OLDEST_TRITON = (3, 6)


@functools.cache
def module(name: str) -> Any:
    """One of the package's modules that need torch."""
    return forks.import_module(f"{__package__}.{name}")


def _why_not(interpreted: bool) -> str | None:
    """What is missing, found without importing torch or starting the driver."""
    torch, triton = find_spec("torch"), find_spec("triton")
    if torch is None or triton is None:
        return "it needs torch and Triton, which comes with torch's CUDA builds for Linux"
    if interpreted:
        return None
    if not any(Path(torch.origin or "").parent.glob("lib/*torch_cuda.*")):
        return "this build of torch has no CUDA"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return "there is no NVIDIA driver"
    return None


def _version(package: str) -> str:
    metadata = forks.import_module("importlib.metadata")
    try:
        return str(metadata.version(package))
    except metadata.PackageNotFoundError:  # Nightly builds name their distributions otherwise.
        return str(forks.import_module(package).__version__)


class CudaBackend(Backend):
    """Its arrays are `arrays.DeviceArray`s, in torch's memory."""

    def __init__(self) -> None:
        setting = os.environ.get("TRITON_INTERPRET", "")
        self.interpreted = setting.lower() in ("1", "true", "on", "yes", "y")
        if reason := _why_not(self.interpreted):
            raise BackendError(f"{reason}.")
        version = _version("triton")
        if tuple(map(int, version.split(".")[:2])) < _OLDEST_TRITON:
            raise BackendError(
                "it needs Triton 3.6 or later, which comes with torch 2.10 or later, "
                f"but this is {version}."
            )

    def holds(self, dtype: DType) -> bool:
        return can_move(dtype) or dtypes.kind(dtype) == "complex"

    def upload(self, array: Array, packed: bool | None = None) -> Any:
        return module("arrays").upload(array)

    def download(self, data: Any) -> Array:
        array: Array = module("arrays").download(data)
        return array

    def adopt(self, x: Any) -> Any:
        """The torch adapter wraps tensors, since it alone knows where a call should run."""
        return x if type(x).__module__ == f"{__package__}.arrays" else None

    def computes_elementwise(self) -> bool:
        return True

    def to_operand(self, data: Any) -> Any:
        return data.bits.view(getattr(forks.import_module("torch"), dtypes.name(data.dtype)))

    def from_operand(self, x: Any) -> Any:
        name = str(x.dtype).removeprefix("torch.")
        return module("arrays").DeviceArray(
            x, dtypes.BFLOAT16_BITS if name == "bfloat16" else np.dtype(name)
        )

    def assign(self, target: Any, source: Any) -> None:
        target.bits.copy_(source.bits)

    def storage(self, data: Any) -> tuple[object, int]:
        storage = data.bits.untyped_storage()
        return storage, storage.nbytes()

    def memory_limit(self) -> int | None:
        cuda = forks.import_module("torch").cuda
        return None if self.interpreted else int(cuda.get_device_properties().total_memory)

    def synchronize(self) -> None:
        if not self.interpreted:
            forks.import_module("torch").cuda.synchronize()

    def describe(self) -> dict[str, str]:
        return {
            "runs on": "the CPU, in Triton's interpreter" if self.interpreted else "NVIDIA GPUs",
            "libraries": f"torch {_version('torch')}, Triton {_version('triton')}",
            "needs at run time": "a C compiler and Python's headers, for Triton",
        }
