"""What `lax`, which cannot check values, may do on the strength of their dtypes alone."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from ..._base import dtypes
from ..._base.casting import always_fits
from ..._base.dtypes import DType
from ..._base.errors import TAKES_DTYPE
from ..._base.order_plans import ScanPlan
from ..._base.plans import Plan, ScatterPlan, StatisticsPlan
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


def require_no_overflow(plan: Plan, inputs: tuple[Any, ...], is_narrow: bool) -> None:
    """Refuse an integer total unless it fits whatever the values are."""
    if plan.dtype.kind not in "iu" or not isinstance(plan, ScatterPlan | StatisticsPlan | ScanPlan):
        return
    how = plan.get("reduction") or plan.get("parts", [plan])[0]
    if how.name not in ("sum", "prod"):
        return
    values, dtype = inputs[1], at_most_32_bits(plan.dtype) if is_narrow else plan.dtype
    largest = (
        _largest(values.dtype) if is_traced(values) else abs(values.astype(float)).max(initial=0)
    )
    is_plain = not (plan.get("weights") or plan.get("heads") or plan.get("include_self"))
    most = largest * plan.indexing.group if how.name == "sum" else 1 if largest <= 1 else np.inf
    if not (is_plain and most <= np.iinfo(dtype).max):
        way = (
            f'Pass dtype="{dtype}" to let it wrap, or convert'
            if plan.op in TAKES_DTYPE
            else "Convert"
        )
        raise ValueError(
            f"{plan.op}: a {how.name} may not fit {dtype}, which a JAX trace cannot check on this "
            f"device or for export. {way} the values to floats."
        )
