"""`Segments` in a trace or on a GPU, where they are a tensor of checked ids and their number.

`torch.compile` traces this file.
"""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from ..._arguments.options import as_choice, as_size
from ..._base.indexing import MODES
from ..._base.no_value import missing_value
from ..._base.shapes import normal_axis
from ..._declare import Arguments, Op
from ..._ops.gather import check_slices, gather
from ..._ops.segment_ids import check_rows, mode_for
from ..._ops.segment_steps import check_segments, ids_of_rows, ids_with_values
from ..._ops.segments import Segments, count_of
from . import devices, on_device
from .compiler import is_compiling, is_tracing, is_transforming
from .convert import from_numpy, to_numpy
from .graph_groups import GROUPING
from .shapes import assume


def group(segments: Segments, ids: Tensor, count: Any, mode: str) -> None:
    """Initialise `segments` in a trace or on a GPU."""
    if not is_tracing():
        count = None if count is None else as_size("Segments", "num_segments", count)
        mode = as_choice("Segments", "mode", mode, MODES)
    checked, sized = check_segments(ids, count, mode)
    _fill(segments, checked, sized.shape[1], mode == "drop")


def group_rows(row_splits: Tensor) -> Segments:
    return _fill(object.__new__(Segments), ids_of_rows(row_splits), row_splits.shape[0] - 1, False)


def _fill(segments: Segments, ids: Tensor, count: Any, drops: bool) -> Segments:
    """The `Segments` may outlive the trace, so ids that have values on the host are an array."""
    if is_compiling():
        return segments._fill(ids.numpy() if ids.is_cpu else ids, count, drops)
    if not is_tracing():
        segments._fill(ids, count, drops and bool((ids < 0).any()))
        segments._ids = on_device.ids_on(ids.device, segments)
        return segments
    if type(ids) is Tensor and ids.is_cpu and not torch._is_functional_tensor(ids):
        state = torch._C._get_tracing_state()  # `jit.trace` would warn of each size that is read.
        set_state = torch._C._set_tracing_state  # type: ignore[attr-defined]
        set_state(None)
        try:
            segments._fill(to_numpy("Segments", "segment_ids", ids), int(count), drops)
        finally:
            set_state(state)
    else:
        segments._fill(ids, count, drops)
    segments._traced = ids, count
    return segments


def as_plain_ids(
    op: Op, given: Arguments, always: bool = False, device: torch.device | None = None
) -> Arguments:
    """The arguments with ids, their number and a mode in place of a `Segments`.

    A gradient rule can do without that, unless it drops entries or is given to `gather`.
    """
    # A gather may pick along any axis, so it is dealt with below.
    if op.traits.indexes_into and op.name != "gather":
        given = _as_plain_rows(op, given, always, device)
    name = "indices" if op.name == "gather" else "segment_ids"
    segments = given.get(name)
    if not isinstance(segments, Segments):
        return given
    always = always or device is not None or isinstance(segments._ids, Tensor)
    if not (always or segments._drops or name == "indices"):
        return given
    plain = dict(given)
    ids, count = _as_tensor(segments, device)
    if op.name == "gather":
        shape, axis = tuple(given["x"].shape), given.get("axis", 0)
        if is_compiling() or not torch._C._is_tracing():
            axis = normal_axis(op.title, axis, len(shape), "x")
            if not _is_assumed(count == shape[axis]):
                check_slices(op.title, shape, axis, count)
        if segments._drops and given.get("default_value") is None:
            dtype = given["x"].dtype
            if _has_nan(dtype):
                plain["default_value"] = math.nan
            else:
                ids = ids_with_values(ids, dtype)
    elif given.get("num_segments") is None:
        plain["num_segments"] = count
    else:
        plain["num_segments"] = count_of(op.title, segments, given["num_segments"])
    if op.name != "gather" and is_tracing():
        entries = given.get("indices", given.get("data", given.get("values")))
        _equate_lengths(ids, entries, given.get("axis", 0))
    mode = as_choice(op.title, "mode", given.get("mode", "raise"), MODES)
    if op.name == "sparse_segment_reduce":  # Its mode is for its indices too.
        if not segments._drops:
            return {**plain, name: ids}
        rows = torch.arange(len(given["data"]), device=ids.device)
        plain["indices"] = gather(rows, given["indices"], mode=mode, default_value=-1)
    mode = mode_for(segments, mode)
    if _is_compiled_for_device(device):
        # The ids are checked already, and the graph carries their order unless the backend has it.
        if isinstance(segments._ids, Tensor) and ids is segments._placed.get(ids.device):
            return {**plain, name: ids, "mode": mode}
        ids = ids.long()
        plain[GROUPING] = name, ids.reshape(-1).sort(stable=True)[1], count, segments._drops
    return {**plain, name: ids, "mode": mode}


def _is_compiled_for_device(device: torch.device | None) -> bool:
    is_compiled = is_compiling() and not torch.compiler.is_exporting()
    return is_compiled and (device is not None or devices.names_interpreter())


def _as_tensor(segments: Segments, device: torch.device | None) -> tuple[Tensor, Any]:
    """The ids and their number."""
    if segments._traced is not None and is_tracing():
        ids, count = segments._traced
    elif device is not None and not (is_tracing() or is_transforming()):
        ids, count = on_device.ids_on(device, segments), segments._count
    else:  # The compiler makes this an input of the graph, so one compile serves every Segments.
        ids, count = torch.as_tensor(segments._ids), segments._count
    return ids if device is None else ids.to(device), count


def _as_plain_rows(
    op: Op, given: Arguments, always: bool, device: torch.device | None
) -> Arguments:
    """The same for the arguments that pick the rows of a table."""
    tables, plain = op.traits.indexes_into, dict(given)
    grouped = [name for name in tables if isinstance(given[name], Segments)]
    drops = True in [given[name]._drops for name in grouped]
    if not (
        always
        or drops
        or device is not None
        or True in [isinstance(given[name]._ids, Tensor) for name in grouped]
    ):
        return given
    for name in grouped:
        plain[name], count = _as_tensor(given[name], device)
        if not _is_assumed(count == len(given[tables[name]])):
            check_rows(op.title, name, count, tables[name], len(given[tables[name]]))
    if not drops:
        return plain
    # The op has one mode, so the other indices have theirs applied first.
    mode = given.get("mode", "raise")
    for name in tables:
        if name not in grouped:
            rows = torch.arange(len(given[tables[name]]), device=device)
            plain[name] = gather(rows, given[name], mode=mode, default_value=-1)
    if "segment_ids" in given and not isinstance(given["segment_ids"], Segments):
        plain["segment_ids"] = Segments(given["segment_ids"], given.get("num_segments"), mode=mode)
    return plain | {"mode": "drop"}


def _is_assumed(same: Any) -> bool:
    """Whether a trace may take two sizes to be the same, though one may depend on values."""
    return (isinstance(same, torch.SymBool) or is_compiling()) and assume(same)


def _has_nan(dtype: Any) -> bool:
    if isinstance(dtype, torch.dtype):
        return dtype.is_floating_point or dtype.is_complex
    return missing_value(dtype) is not None


def _equate_lengths(ids: Tensor, entries: Any, axis: Any) -> None:
    """A trace does not know how many ids come of row splits, until it is told."""
    if ids.ndim == 1 and isinstance(entries, Tensor) and -entries.ndim <= axis < entries.ndim:
        same = ids.shape[0] == entries.shape[axis]
        if isinstance(same, torch.SymBool) or is_compiling():
            torch._check(same, lambda: "The Segments must have one id for each entry of the data.")  # type: ignore[no-untyped-call]


@torch.library.custom_op("strew::group", mutates_args=(), device_types="cpu")
def _group(ids: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """The ids, their order and the sorted ids. Only programs saved by version 0.1.0 call this."""
    checked = from_numpy(Segments(ids, count)._ids).long()
    ordered, order = checked.reshape(-1).sort(stable=True)
    return checked, order, ordered


@_group.register_fake
def _infer(ids: Tensor, count: int) -> tuple[Tensor, ...]:
    shapes = ids.shape, ids.numel(), ids.numel()
    return tuple(torch.empty(shape, dtype=torch.int64) for shape in shapes)
