"""What each `reduce` means for each dtype."""

from __future__ import annotations

from typing import Any

from .._base import dtypes
from .._base.casting import always_fits
from .._base.dtypes import DType
from .._base.errors import one_of
from .._base.plans import Reduction
from .arrays import as_dtype
from .options import cached, check_choice, scalar

REDUCTIONS = ("sum", "mean", "prod", "min", "max", "first", "last")
MOVES = ("first", "last", "raise")


@cached
def plan_reduction(
    op: str,
    argument: str,
    source: DType,
    reduce: str,
    dtype: Any,
    default: Any,
    also: tuple[str, ...] = (),
) -> Reduction:
    """Settle the dtypes and constants of a reduction. `also` names further valid reductions."""
    check_choice(op, "reduce", reduce, REDUCTIONS + also)
    source = dtypes.value_dtype(op, argument, source)
    cast = source if dtype is None else as_dtype(op, dtype)
    kinds = dtypes.kind(source), dtypes.kind(cast)
    if kinds[0] == "string":
        cast = source  # The op has cast them, to a dtype wide enough for the longest.
    _check_defined(op, argument, reduce, cast)

    result = dtypes.FLOAT64 if reduce in ("mean", "sqrtn") and kinds[1] in ("bool", "int") else cast
    fill = scalar(
        op, "default_value", 1 if default is None and reduce == "prod" else default, result
    )
    if reduce in MOVES:
        accumulator = result = fill.dtype  # Wider, for a default longer than the strings.
        start = fill
    else:
        accumulator = dtypes.FLOAT32 if dtypes.is_half(result) else result
        start = dtypes.identity(reduce, accumulator)
    checks_cast = kinds[0] != "string" and not always_fits(source, cast)
    return Reduction(reduce, source, cast, accumulator, result, start, fill, checks_cast)


def _check_defined(op: str, argument: str, reduce: str, dtype: DType) -> None:
    kind = dtypes.kind(dtype)
    if kind in ("string", "time") and reduce not in MOVES:
        allowed: tuple[str, ...] = ("first", "last")
    elif kind == "complex" and reduce in ("min", "max"):
        allowed = ("sum", "mean", "prod", "first", "last")
    else:
        return
    raise TypeError(
        f'{op}: reduce is "{reduce}", but {argument} of dtype {dtypes.name(dtype)} '
        f"can only take {one_of(allowed)}."
    )
