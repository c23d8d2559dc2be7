"""The gradients of the ops that follow an order within segments."""

from __future__ import annotations

from functools import partial
from math import prod
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ...._base.dtypes import FLOAT64, INT64
from ...._base.reductions import REDUCERS
from ...._declare import adds
from ...._ops.rolling import segment_rolling, window_in_units
from ...._ops.rolling_steps import roll
from ...._ops.scan import segment_scan
from ...._ops.shift import segment_shift
from ...._ops.sort import ragged_from_segment_ids, segment_argsort
from .common import Gradients, Saved, divide, gather, numbered, segment_reduce, widen
from .defined import vjp

_OR_ZERO = {"mode": "drop", "default_value": 0}


@adds("gradient", ragged_from_segment_ids)
def _ragged_from_segment_ids(a: Saved, grad: Tensor) -> Gradients:
    rows, count = a.values.shape[0], a.outputs[1].shape[0] - 1
    order = ragged_from_segment_ids(
        numbered((rows,), grad), a.segment_ids, count, mode=a.mode
    ).values
    return {"values": segment_reduce(grad, order, rows)}


@adds("gradient", segment_scan)
def _segment_scan(a: Saved, grad: Tensor) -> Gradients:
    found = _of_scanned(a, grad) if "data" in a.wanted else {}
    if "default_value" in a.wanted:
        options = {"reduce": "count", "axis": a.axis, "mode": a.mode, "default_value": 0}
        values = torch.zeros_like(grad)
        if REDUCERS[a.reduce].empty is None:
            options |= {"exclusive": a.exclusive, "reverse": a.reverse, "skip_nan": a.skip_nan}
            values = a.data if a.skip_nan else values
        counts = segment_scan(values, a.segment_ids, a.num_segments, **options)
        found["default_value"] = torch.where(counts == 0, grad, 0)
    return found


def _of_scanned(a: Saved, grad: Tensor) -> Gradients:
    def scan(x: Tensor, reduce: str, backwards: bool = False, exclusive: bool = False) -> Tensor:
        options = {"exclusive": exclusive, "reverse": a.reverse != backwards, "mode": a.mode}
        result: Tensor = segment_scan(
            x, a.segment_ids, a.num_segments, reduce=reduce, axis=a.axis, default_value=0, **options
        )
        return result

    skipped = (
        a.data.isnan() if a.skip_nan else torch.zeros((), dtype=torch.bool, device=grad.device)
    )
    if a.reduce == "mean" or a.decay is not None:
        return {
            "data": torch.where(skipped, 0, _of_average(a, widen(grad, torch.float64), skipped))
        }
    if a.reduce == "sum":
        return {"data": torch.where(skipped, 0, scan(grad, "sum", True, a.exclusive))}
    # An exclusive result is the inclusive one of the entry before.
    places, grad = numbered(grad.shape, grad) + 1, widen(grad)
    if a.exclusive:
        grad = gather(grad.reshape(-1), scan(places, "last", True, True) - 1, mode="drop")
    if a.reduce == "last":
        sources = _latest(scan, a, places, ~skipped)
        return {"data": _sum_by(sources, grad).reshape(grad.shape)}
    counts = (scan(places, "count") > 0) & ~skipped
    if a.reduce == "prod":
        return {"data": torch.where(counts, _of_product(scan, a.data, counts, grad), 0)}

    # The values that tie for a minimum or a maximum share its gradient. Any NaN ties.
    values = torch.where(
        counts, a.data.detach().to(a.result.dtype), torch.inf if a.reduce == "min" else -torch.inf
    )
    best, before = scan(values, a.reduce), scan(values, a.reduce, exclusive=True)
    tied = counts & ((values == best) | values.isnan())
    is_first = scan(counts, "sum", exclusive=True) == 0
    is_record = tied & (is_first | ((best != before) & ~before.isnan()))
    records, size = _latest(scan, a, places, is_record), places.numel()
    ties = segment_scan(tied, records, size, reverse=a.reverse, **_OR_ZERO)
    shares = segment_scan(grad / ties.clamp(1), records, size, reverse=not a.reverse, **_OR_ZERO)
    return {"data": torch.where(tied, shares, 0)}


def _of_average(a: Saved, grad: Tensor, skipped: Tensor) -> Tensor:
    """For a running mean, or a sum that decays."""
    options = {"axis": a.axis, "mode": a.mode, "exclusive": a.exclusive, "decay": a.decay}
    scan = partial(
        segment_scan,
        segment_ids=a.segment_ids,
        num_segments=a.num_segments,
        default_value=0,
        **options,
    )
    if a.reduce == "mean":
        grad = divide(grad, scan((~skipped).double().expand(grad.shape), reverse=a.reverse))
    found: Tensor = scan(grad, reverse=not a.reverse)
    return found


@adds("gradient", segment_shift)
def _segment_shift(a: Saved, grad: Tensor) -> Gradients:
    options = {"axis": a.axis, "mode": a.mode, "default_value": 0}
    shift = partial(
        segment_shift, segment_ids=a.segment_ids, num_segments=a.num_segments, **options
    )
    found = {"data": shift(grad, periods=-a.periods)}
    if "default_value" in a.wanted:
        found["default_value"] = torch.where(
            shift(torch.ones_like(grad), periods=a.periods) == 0, grad, 0
        )
    return found


@adds("gradient", segment_rolling)
def _segment_rolling(a: Saved, grad: Tensor) -> Gradients:
    """torch finds it from the scans that the op is made of."""
    ids, shape, axis = a.segment_ids, a.data.shape, a.axis % a.data.ndim
    count = a.num_segments
    if not isinstance(count, (int, torch.SymInt)):
        count = segment_reduce(ids, ids, count, reduce="count", mode=a.mode).shape[0]
    by = (
        None
        if a.by is None
        else a.by.detach().to(torch.float64 if a.by.is_floating_point() else torch.int64)
    )
    by_dtype = None if by is None else FLOAT64 if by.is_floating_point() else INT64
    layout = SimpleNamespace(
        dims=(count,), mode=a.mode, repeat=prod(shape[:axis]), shape=tuple(ids.shape)
    )
    plan: Any = SimpleNamespace(
        **{name: getattr(a, name) for name in ("min_count", "skip_nan", "ddof")},
        op="segment_rolling",
        name=a.reduce,
        shape=shape,
        dtype=FLOAT64,
        source=FLOAT64,
        indexing=layout,
        width=prod(shape[axis + ids.ndim :]),
        window=window_in_units("segment_rolling", a.window, by_dtype),
        needs_values=False,
    )

    def rolled(data: Tensor, default: Tensor) -> Any:
        return roll(plan, None, ids=ids, data=data, by=by, mask=None, default=default)

    pull_back = vjp(rolled, a.data.double(), grad.new_zeros((), dtype=torch.float64))[1]
    return dict(zip(("data", "default_value"), pull_back(grad.double()), strict=True))


def _latest(scan: Any, a: Saved, places: Tensor, marked: Tensor) -> Tensor:
    """The flat position of the last marked entry so far, or -1. `places` count from 1."""
    size = places.numel()
    steps = size + 1 - places if a.reverse else places
    latest = scan(torch.where(marked, steps, 0), "max")
    return torch.where(latest == 0, -1, size - latest if a.reverse else latest - 1)


def _sum_by(positions: Tensor, grad: Tensor) -> Tensor:
    total: Tensor = segment_reduce(grad, positions, prod(grad.shape), mode="drop")
    return total


def _of_product(scan: Any, data: Tensor, counts: Tensor, grad: Tensor) -> Tensor:
    """A factor's gradient is that of the products that hold it, divided by it.

    A zero cannot divide, so it is replaced by a one. That is done for a segment's first zero, and
    for its second, on which the second derivative depends.
    """
    factors = torch.where(counts, widen(data, torch.float64), 1).conj()
    is_zero = factors == 0
    zeros = torch.where(is_zero, scan(is_zero, "sum"), 0)

    def pulled_back(x: Tensor) -> Any:
        return scan(grad * scan(x, "prod"), "sum", backwards=True)

    found: Tensor = torch.where(is_zero, 0, pulled_back(factors) / torch.where(is_zero, 1, factors))
    for chosen in zeros == 1, zeros == 2:
        found = torch.where(chosen, pulled_back(torch.where(chosen, 1, factors)), found)
    return found


def of_order_statistic(a: Saved, grad: Tensor) -> Gradients:
    """For `segment_reduce`. The gradient goes to the entries that the result was read from."""
    shape, total = a.data.shape, grad.numel()
    axis, values = a.axis % max(len(shape), 1), a.data.detach().to(grad.dtype).reshape(-1)
    # Each element has a cell of its own. Those that do not count go to one more.
    cells = gather(
        numbered(grad.shape, grad), a.segment_ids, axis=axis, mode=a.mode, default_value=-1
    )
    cells = cells.reshape(-1)
    cells = torch.where((cells < 0) | (values.isnan() & bool(a.skip_nan)), total, cells)
    grad = widen(grad).reshape(-1)
    if a.reduce == "most_frequent":
        best = gather(
            segment_reduce(values, cells, total + 1, reduce="most_frequent", mode="drop"),
            cells,
            mode="drop",
        )
        cells = torch.where((values == best) | (values.isnan() & best.isnan()), cells, total)
        places, options = numbered(values.shape, grad), {"reduce": "first", "default_value": -1}
        sources = segment_reduce(places, cells, total, **options, mode="drop")
        shares, is_empty = grad, sources < 0
    else:
        sources, weights = _neighbours(values, cells, total, 0.5 if a.q is None else a.q)
        shares, is_empty = grad * weights.to(grad.dtype), sources[0] < 0
    found = segment_reduce(shares, sources, values.shape[0], mode="drop")
    return {"data": found.reshape(shape), "default_value": torch.where(is_empty, grad, 0)}


def _neighbours(values: Tensor, cells: Tensor, total: Any, q: float) -> tuple[Tensor, Tensor]:
    """The positions of the two values around each cell's quantile, or -1, and their weights."""
    order, splits = segment_argsort(values, cells, total + 1, mode="clip")
    starts, lasts = splits[:-2], splits[1:-1] - 1

    def entry(places: Tensor, wanted: Tensor) -> Any:
        return gather(order, torch.where(wanted, places, -1), mode="drop", default_value=-1)

    is_filled = lasts >= starts
    has_nan = gather(values, entry(lasts, is_filled), mode="drop").isnan()
    places = (lasts - starts).double()
    places = torch.where(has_nan, places, places * q)
    low, t = starts + places.long(), places - places.floor()
    sources = entry(low, is_filled), entry(low + 1, is_filled & (t > 0))
    return torch.stack(sources), torch.stack([1 - t, t])
