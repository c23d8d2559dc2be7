"""The `strew` command."""

from __future__ import annotations

import argparse
import importlib.util
import os
import platform
import sys
from collections.abc import Sequence

import numpy as np

from . import __version__
from ._arguments import libraries
from ._base.errors import BackendError
from ._base.tables import format_table
from ._check import check
from ._engine import registry
from ._engine.scope import get_backend
from ._engine.threads import get_num_threads

_CLOSED_PIPE = 141  # The status that a shell gives a program which SIGPIPE has ended.


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="strew", description="Inspect this installation of strew."
    )
    parser.add_argument("--version", action="version", version=f"strew {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the backends and what each supports").set_defaults(
        run=info
    )
    commands.add_parser("check", help="test each backend against reference").set_defaults(run=check)
    try:
        status: int = parser.parse_args(arguments).run()
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough. Python would flush again at exit, and fail.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _CLOSED_PIPE
    except (BackendError, ValueError) as error:
        print(f"strew: {error}", file=sys.stderr)
        return 1
    return status


def info() -> int:
    print(f"strew {__version__}, NumPy {np.__version__}, Python {platform.python_version()}")
    print(f"threads: {get_num_threads()}")
    try:
        print(f"default backend: {get_backend()}")
    except BackendError as error:
        print(f"default backend: none. {error}")

    print("\nBackends")
    entries = registry.entries()
    for entry in entries:
        if entry.try_start():
            print(f"  {entry.name}: available")
            for fact, value in entry.method("describe")().items():
                print(f"    {fact}: {value}")
        else:
            print(f"  {entry.name}: missing, because {entry.failure}")

    if importlib.util.find_spec("jax"):
        obstacle = libraries.adapter("jax").obstacle()
        how = f"lax, because {obstacle}" if obstacle else "strew's kernels"
        print(f"\nUnder jax.jit on the CPU: {how}")

    print("\nKernels (whatever a backend does not cover falls back to cpu or reference)")
    tables = [entry.table() for entry in entries]
    rows = [
        [name, *(table[name].covers if name in table else "-" for table in tables)]
        for name in sorted({name for table in tables for name in table})
    ]
    print(format_table(["kernel", *(entry.name for entry in entries)], rows))
    return 0
