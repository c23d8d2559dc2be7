"""The bodies of the softmax, logsumexp and standard deviation."""

import torch
from torch import Tensor

from .. import segment_softmax
from . import _checks
from ._by_index import REFUSALS, group, measure
from ._gradients import deviation

# torch_scatter adds this to the divisor of a variance. It makes that of a single value 0.
_DIVISOR_MARGIN = 1e-6


def softmax(
    src: Tensor, index: Tensor, dim: int, size: int | None, log: bool, eps: float
) -> Tensor:
    op = "scatter_log_softmax" if log else "scatter_softmax"
    _checks.check_floats(op, src)
    dim, size = measure(op, src, index, dim, None, size)
    try:
        groups = group(op, src.shape, index, dim, size)
        result: Tensor = segment_softmax(
            src, groups.ids, groups.number, log=log, axis=groups.axis, mode=groups.mode
        )
    except REFUSALS:
        _checks.explain_index(op, index, size)
        raise
    if not _can_show(eps, src):
        return result
    # The largest share is 1 over the sum to which `eps` is added.
    largest: Tensor = groups.reduce(result, "max").exp()
    return result - groups.spread(torch.log1p(eps * largest))


def logsumexp(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None, eps: float
) -> Tensor:
    op = "scatter_logsumexp"
    _checks.check_floats(op, src)
    dim, size = measure(op, src, index, dim, out, size)
    shows = _can_show(eps, src)
    values = src.to(torch.promote_types(src.dtype, torch.float32))
    try:
        groups = group(op, src.shape, index, dim, size)
        # Without `eps` the maximum cancels out, and so needs no gradient.
        top = groups.reduce(values if shows else values.detach(), "max").nan_to_num(0.0, 0.0, 0.0)
    except REFUSALS:
        _checks.explain_index(op, index, size)
        raise
    # A float32 total would drift in a long group.
    totals = groups.reduce((values - groups.spread(top)).exp_(), "sum", dtype="float64")
    empty = totals == 0
    result: Tensor = (totals + eps if shows else totals).masked_fill(empty, 1).log() + top
    if out is None:
        return result.to(src.dtype)
    # The gradient needs what `out` holds now.
    return out.copy_(torch.where(empty, out, torch.logaddexp(out.to(result, copy=True), result)))


def _can_show(eps: float, src: Tensor) -> bool:
    """Whether adding `eps` can change a sum of exponentials, which is at least 1."""
    return eps != 0 and not abs(eps) <= torch.finfo(src.dtype).eps / 4


def std(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, size: int | None, unbiased: bool
) -> Tensor:
    op = "scatter_std"
    if not (src.is_floating_point() or src.is_complex()):
        src = src.to(torch.get_default_dtype())
    dim, size = measure(op, src, index, dim, out, size)
    try:
        groups = group(op, src.shape, index, dim, size)
        if out is None:
            return deviation(groups, src, unbiased - _DIVISOR_MARGIN)
        variances, sizes = groups.reduce(src, "var"), groups.sizes(src)
    except REFUSALS:
        _checks.explain_index(op, index, size)
        raise
    out.add_(variances * sizes)
    wide = torch.promote_types(out.dtype, torch.float32)
    divisors = (sizes - int(unbiased)).clamp(min=1).to(wide) + _DIVISOR_MARGIN
    # As without `out`, a result of zero passes on no gradient, in place of an infinite one.
    zero = out == 0
    return (out.masked_fill(zero, 1) / divisors).sqrt().masked_fill(zero, 0).to(out.dtype)
