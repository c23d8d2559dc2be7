"""A rolling reduction from scans. csrc/kernels/windows.cpp gives the same bits sooner.

Each segment is cut into blocks, such that a window is the end of one block and the start of the
next. Scans give both, so nothing is ever taken out of a total.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import dtypes
from .._base.dtypes import FLOAT64, INT64
from .._base.errors import overflow
from .._base.order_plans import RollingPlan
from .._base.reductions import identity
from .definitions import arithmetic_for, require_values
from .lineup import Lineup, three_axes

DISORDER = "is missing, or is below the one before it in its segment. Sort the entries first."


def roll(
    plan: RollingPlan, backend: str | None, *, ids: Any, data: Any, by: Any, mask: Any, default: Any
) -> Any:
    arithmetic, rule = arithmetic_for(data, ids, by, default), plan.indexing
    line, xp = Lineup(arithmetic, ids, rule.dims[0], rule.mode, backend), arithmetic.xp
    shape = three_axes(rule, plan.width)
    x, is_sound = line.take(data.reshape(shape), line.order, axis=1), None
    if dtypes.kind(plan.dtype) == "float":
        x = arithmetic.astype(x, FLOAT64)
    kept = xp.broadcast_to((line.ids >= 0)[:, None], shape)
    if plan.skip_nan:
        kept = kept & ~(dtypes.missing(x) if dtypes.is_string(plan.source) else x != x)
    if mask is not None:
        kept = kept & ~line.take(mask.reshape(shape), line.order, axis=1)
    if by is None:
        size = min(plan.window, max(line.size, 1))
        starts = xp.maximum(line.places - size + 1, line.firsts)
        blocks = line.places - (line.places - line.firsts) % size
    else:
        starts, is_sound = _starts_of_spans(plan, line, line.take(by.reshape(-1), line.order))
        blocks = _blocks(line, starts)
    windows = _Windows(line, starts, blocks, kept)
    counts = windows.counts[0] + windows.counts[1]
    is_blank = counts < max(plan.min_count, plan.name not in ("sum", "count"))
    is_blank = line.restore(is_blank | (line.ids < 0)[:, None], 1)
    if plan.needs_values:
        can_be_blank = (
            plan.min_count > 1 or plan.skip_nan or mask is not None or rule.mode == "drop"
        )
        if can_be_blank:
            require_values(plan, arithmetic, is_blank)
    try:
        result = counts if plan.name == "count" else windows.reduce(plan, x, counts)
    except OverflowError:  # That of a part, which the whole window may yet undo.
        result = _exact_sums(plan, windows, x, is_blank)
    if is_sound is not None:
        result = xp.where(is_sound, result, np.nan)
    result = arithmetic.astype(line.restore(result, 1), plan.dtype)
    return xp.where(is_blank, default, result).reshape(plan.shape)


def _exact_sums(plan: RollingPlan, windows: _Windows, x: Any, is_blank: Any) -> Any:
    """Sums of 64-bit integers, from those of their halves."""
    high, low = (windows.reduce(plan, half, windows.counts[1]) for half in (x >> 32, x & 2**32 - 1))
    high, least = high + (low >> 32), -(2**31) * (plan.dtype.kind == "i")
    is_lost = windows.line.restore((high < least) | (high >= least + 2**32), 1) & ~is_blank
    if is_lost.any():
        raise overflow(plan.op, plan.shape, plan.dtype, int((is_lost.reshape(-1) * 1).argmax()))
    return high << 32 | low & 2**32 - 1


def _starts_of_spans(plan: RollingPlan, line: Lineup, by: Any) -> tuple[Any, Any]:
    """Where each window starts, by bisection. In a trace, also whether `by` is in order."""
    xp, is_sound = line.xp, None
    is_bad = ((by != by) | (~line.is_first & (by < line.take(by, line.places - 1)))) & (
        line.ids >= 0
    )
    if not line.arithmetic.refuse_any(
        line.restore(is_bad), plan.op, "by", plan.indexing.shape, DISORDER
    ):
        if dtypes.kind(plan.dtype) != "float":
            raise ValueError(
                f"{plan.op}: a JAX trace cannot check the order of by, nor show a fault in "
                f"{plan.dtype}. Convert data to floats."
            )
        is_sound = ~is_bad.any()
    by = by if isinstance(plan.window, float) else line.arithmetic.astype(by, INT64)
    low, high = line.firsts, line.places
    for _ in range(int(line.size).bit_length()):
        middle = low + (high - low) // 2
        earlier = line.take(by, middle)
        if isinstance(plan.window, float):
            is_inside = earlier > by - plan.window
        else:  # A difference that wraps is too large.
            is_inside = (by - earlier >= 0) & (
                by - earlier <= min(plan.window - 1, xp.iinfo(by.dtype).max)
            )
        is_inside = is_inside | (middle == line.places)
        low, high = xp.where(is_inside, low, middle + 1), xp.where(is_inside, middle, high)
    return high, is_sound


def _blocks(line: Lineup, starts: Any) -> Any:
    """Each entry's block. The next begins with the first window that lacks this one's first."""
    xp, size = line.xp, line.size
    options = {"mode": "drop", "default_value": size}
    following = line.op("scatter_nd", starts - 1, line.places, (size,), reduce="min", **options)
    following = line.scan(following, xp.zeros_like(starts), "min", reverse=True)
    begins = line.is_first
    for _ in range(int(size).bit_length()):  # Each round doubles the blocks that are known.
        reached = xp.where(begins, following, size)
        begins = begins | line.op("scatter_nd", reached, begins, (size,), reduce="max", mode="drop")
        following = line.take(following, following, size)
    return line.latest(begins)


class _Windows:
    """Each result comes in two parts: the end of the block before, and the start of its own."""

    def __init__(self, line: Lineup, starts: Any, blocks: Any, kept: Any) -> None:
        self.line, self.blocks, self.kept = line, blocks, kept
        self.ends = line.xp.where(starts < blocks, starts, -1)
        self.counts = [self.part(kept, "sum", 0, is_end) for is_end in (True, False)]

    def part(self, x: Any, reduce: str, start: Any, is_end: bool, **options: Any) -> Any:
        found = self.line.scan(x, self.blocks, reduce, start, axis=1, reverse=is_end, **options)
        return self.line.take(found, self.ends, start, 1) if is_end else found

    def sums(self, x: Any, is_end: bool) -> Any:
        """What is skipped is no term of a run, and a NaN that counts spoils the sum."""
        xp = self.line.xp
        spoils = self.part(self.kept & (x != x), "sum", 0, is_end) > 0
        totals = self.part(xp.where(self.kept, x, np.nan), "sum", 0, is_end, skip_nan=True)
        return xp.where(spoils, np.nan, totals)

    def reduce(self, plan: RollingPlan, x: Any, counts: Any) -> Any:
        xp, arithmetic, name = self.line.xp, self.line.arithmetic, plan.name
        sizes = arithmetic.astype(xp.where(counts == 0, 1, counts), FLOAT64)
        if name in ("var", "std"):
            return self._spread(plan, x, sizes)
        if name in ("sum", "mean") and dtypes.kind(plan.dtype) == "float":
            totals = self.sums(x, True) + self.sums(x, False)
            return totals / sizes if name == "mean" else totals
        start = _identity(name, plan, x)
        x = xp.where(self.kept, x, start)
        parts = xp.stack([self.part(x, name, start, is_end) for is_end in (True, False)])
        both = arithmetic.beside(np.zeros(2, np.int32), parts)
        return self.line.op(
            "segment_reduce", parts, both, 1, reduce=name, default_value=start, mode="clip"
        )[0]

    def _spread(self, plan: RollingPlan, x: Any, sizes: Any) -> Any:
        """Each part is measured from its own value nearest to the cut, which is in the window."""
        line, xp, parts = self.line, self.line.xp, []
        x = xp.where(self.kept, x, 0)
        for is_end in True, False:
            is_origin = self.kept & (
                line.scan(self.kept, self.blocks, "sum", axis=1, reverse=is_end) == 1
            )
            fixed = xp.where(is_origin, line.arithmetic.constant(x), 0)
            origins = line.scan(fixed, self.blocks, "sum", axis=1, reverse=is_end)
            d = x - origins
            origins = line.take(origins, self.ends, 0, 1) if is_end else origins
            parts.append((origins, self.sums(d, is_end), self.sums(d * d, is_end)))
        (origin, total, squares), later = parts
        count = line.arithmetic.astype(self.counts[0], FLOAT64)
        shift = xp.where((count > 0) & (self.counts[1] > 0), origin - later[0], 0)
        squares = (squares + shift * (2 * total + count * shift)) + later[2]
        total = (total + count * shift) + later[1]
        spread = squares - total * (total / sizes)
        # Where the divisor is 0, the result is put in afterwards, to keep it from the gradient.
        is_short = sizes <= plan.ddof
        result = xp.where(spread < 0, 0, spread) / xp.where(is_short, 1, sizes - plan.ddof)
        if plan.name == "std":
            result = xp.where(result == 0, 0, xp.sqrt(xp.where(result == 0, 1, result)))
        return xp.where(is_short, xp.where(spread > 0, np.inf, np.nan), result)


def _identity(name: str, plan: RollingPlan, x: Any) -> Any:
    if plan.dtype.kind in "mM":  # The least int64 is NaT.
        return np.array((2**63 - 1) * (1 if name == "min" else -1)).view(plan.dtype)
    dtype = (
        FLOAT64
        if dtypes.kind(plan.dtype) == "float"
        else np.dtype(str(x.dtype).removeprefix("torch."))
    )
    return identity(name, dtype).item()
