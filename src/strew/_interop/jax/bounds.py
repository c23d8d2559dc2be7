"""What `lax`, which cannot check values, may do on the strength of their dtypes alone."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base import dtypes
from ..._base.casting import always_fits
from ..._base.dtypes import DType
from ..._base.errors import TAKES_DTYPE
from ..._base.order_plans import ScanPlan
from ..._base.plans import GatherDotPlan, Plan, ScatterPlan, StatisticsPlan
from .arrays import at_most_32_bits, is_traced


def can_hold(target: DType, source: DType) -> bool:
    """Floats may round, but not overflow. bfloat16 has the range of float32."""
    kinds = dtypes.kind(source), dtypes.kind(target)
    if kinds[1] == "complex" or (kinds[1] == "float" and kinds[0] != "complex"):
        return _largest(source) / 1.01 <= _largest(target)
    return always_fits(source, target)


def _largest(dtype: DType) -> float:
    if dtype.kind in "biu":
        return 1 if dtype.kind == "b" else max(np.iinfo(dtype).max, -np.iinfo(dtype).min)
    return float(jnp.finfo(dtype).max)


def _largest_of(x: Any) -> float:
    return _largest(x.dtype) if is_traced(x) else float(abs(x.astype(float)).max(initial=0))


def require_no_overflow(plan: Plan, inputs: tuple[Any, ...], is_narrow: bool) -> None:
    """Refuse an integer total unless it fits whatever the values are."""
    if plan.dtype.kind not in "iu":
        return
    if isinstance(plan, GatherDotPlan):
        name, most = "sum", _largest_of(inputs[1]) * _largest_of(inputs[3]) * plan.width
    elif isinstance(plan, ScatterPlan | StatisticsPlan | ScanPlan):
        name = (plan.get("reduction") or plan.get("parts", [plan])[0]).name
        if name not in ("sum", "prod"):
            return
        largest = _largest_of(inputs[1])
        most = largest * plan.indexing.group if name == "sum" else 1 if largest <= 1 else np.inf
        if plan.get("weights") or plan.get("heads") or plan.get("include_self"):
            most = np.inf
    else:
        return
    dtype = at_most_32_bits(plan.dtype) if is_narrow else plan.dtype
    if not most <= np.iinfo(dtype).max:
        way = (
            f'Pass dtype="{dtype}" to let it wrap, or convert'
            if plan.op in TAKES_DTYPE
            else "Convert"
        )
        raise ValueError(
            f"{plan.op}: a {name} may not fit {dtype}, which a JAX trace cannot check on this "
            f"device or for export. {way} the values to floats."
        )
