"""On a GPU, torch_scatter never waits to check an index. So here the device asserts it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch
from torch import Tensor

from .._backends.cuda.backend import module
from .._interop.torch.compiler import is_plain
from .._interop.torch.devices import is_on_device
from . import _checks


def mode_for(op: str, index: Tensor, size: int | None) -> Literal["raise", "clip"]:
    """ "clip" keeps the kernels within their arrays, whatever the assertion will find."""
    if size is None or not is_on_device(index) or size <= 0:
        return "raise"
    _checks.check_integers(op, "index", index)
    values = index.long()
    torch._assert_async(((values >= 0) & (values < size)).all(), f"{op}: an index is out of range.")
    return "clip"


@contextmanager
def asserting_totals() -> Iterator[None]:
    token = (preferred := module("assertions").preferred).set(True)
    try:
        yield
    finally:
        preferred.reset(token)


def is_eager_on_device(x: Tensor) -> bool:
    return is_plain() and is_on_device(x)


def grouped(ids: Tensor, indptr: Tensor) -> Tensor:
    """The ids of these pointers, which the backend then knows to need no sort."""
    if is_eager_on_device(ids) and indptr.shape[-1] > 1 and ids.numel():
        module("grouping").remember_ranges(ids := ids.long(), indptr)
    return ids
