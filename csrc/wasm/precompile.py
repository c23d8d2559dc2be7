"""Compile the module for this machine at build time: precompile.py MODULE OUTPUT.

An empty output means that wasmtime is not available, and the backend compiles when it starts.
"""

import sys
from pathlib import Path

module, output = map(Path, sys.argv[1:])
try:
    import wasmtime
except (ImportError, OSError, RuntimeError):
    output.write_bytes(b"")
else:
    output.write_bytes(wasmtime.Module(wasmtime.Engine(), module.read_bytes()).serialize())
