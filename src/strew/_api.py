"""The public names: every declared op that is not a method, and these."""

from __future__ import annotations

from typing import Any

from ._base.errors import BackendError
from ._declare import OPS
from ._engine.kernels import kernels, register_kernel, unregister_kernel
from ._engine.memory import keep, memory, tidy, trim
from ._engine.profile import profile
from ._engine.registry import backends, register_backend, set_backend
from ._engine.scope import get_backend, use_backend
from ._engine.tensor import Tensor
from ._engine.threads import get_num_threads, set_num_threads
from ._groupby import groupby
from ._groupby.methods import GroupBy
from ._ops.by_name import run_kernel
from ._ops.containers import Ragged, Sparse
from ._ops.create import tensor
from ._ops.segments import Segments
from ._ops.vocabulary import Vocabulary
from ._shortcuts import with_shortcuts

_OTHERS: list[Any] = [
    *(BackendError, Ragged, Segments, Sparse, Tensor, tensor, keep, memory, tidy, trim, profile),
    *(GroupBy, Vocabulary, groupby),
    *(backends, get_backend, register_backend, set_backend, use_backend),
    *(kernels, register_kernel, run_kernel, unregister_kernel, get_num_threads, set_num_threads),
]
NAMES = {item.__name__: item for item in _OTHERS}
NAMES |= {name: with_shortcuts(op) for name, op in OPS.items() if op.title == name}
