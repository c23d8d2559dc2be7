"""Short cuts: small calls on NumPy arrays or torch tensors that run no Python.

Planning costs more than a small kernel. So when calls keep coming with the same dtypes,
ranks and options, `derive` runs the op's own code on symbols in place of sizes. What it does with
them becomes a program, which csrc/native/shortcuts.cpp runs for any sizes that pass the same tests.
Any other call, and every error, goes to the op.
"""

from __future__ import annotations

import functools
from typing import Any

from .._base import forks
from .._declare import Arguments, Function, Op
from .._ops.segments import Segments


@functools.cache
def with_shortcuts(op: Op) -> Function:
    """The op's public function, behind its short cuts if the cpu backend has been built."""
    try:
        from .._backends.cpu import _native
    except ImportError:
        return op.function
    kinds = {name: "array" if role.is_array else role.kind for name, role in op.roles.items()}
    parameters = [(name, kinds.get(name, name)) for name in op.signature.parameters]
    derive = functools.partial(forks.postponing, _derive, op)
    fast = _native.with_shortcuts(
        op, op.function, derive, parameters, len(op.positional), Segments, _call
    )
    return op.function if op.is_composite else functools.update_wrapper(fast, op.function)


def try_shortcut(op: Op, arguments: Arguments) -> Any:
    """The op's result, with no gradient, or None if the call has no short cut."""
    attempt = getattr(with_shortcuts(op), "_attempt", None)
    return attempt and attempt(**arguments)


def _derive(op: Op, args: list[Any], kwargs: dict[str, Any]) -> Any:
    from .tracing import derive

    return derive(op, op.bind(tuple(args), kwargs))


def _call(self: Any, *args: Any, **kwargs: Any) -> Any:
    """The `__call__` of those callables. Python bypasses it, but `torch.compile` traces it."""
    return self.__wrapped__(*args, **kwargs)
