"""The C++ kernels as a sandboxed WebAssembly module, run by wasmtime."""

from __future__ import annotations

import ctypes

from ..._base.plans import Plan
from .. import compiled
from .backend import Wasm, WasmArray


def _reshape(inputs: tuple[WasmArray], backend: Wasm, plan: Plan) -> WasmArray:
    return WasmArray(inputs[0].buffer, plan.shape, plan.dtype)


KERNELS = {**compiled.KERNELS, "Reshape": compiled.kernel(_reshape)}


def start() -> Wasm:
    backend = Wasm()
    # Never finalised: wasmtime's objects fail if they go while the interpreter is shutting down.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(backend))
    return backend
