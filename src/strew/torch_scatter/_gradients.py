"""Quick first derivatives of products and standard deviations.

strew's own rules for these hold at any order and for any values, which takes many passes in
float64. The common case needs only a few, and every other goes to those rules.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .._interop.torch.compiler import is_plain
from .._interop.torch.devices import is_on_device
from ._segmentation import Segmentation


def product(groups: Segmentation, src: Tensor) -> Tensor:
    def derive(src: Tensor, result: Tensor, grad: Tensor) -> Tensor | None:
        # Dividing a factor out is right unless the product is zero, subnormal or not finite.
        scaled, limits = grad * result, torch.finfo(src.dtype)
        if not (result.abs().min() >= limits.tiny and scaled.abs().max() <= limits.max):
            return None
        return groups.spread(scaled).div_(src)

    # Looking at the products would make a GPU wait.
    return _reduce(groups, src, "prod", {}, None if is_on_device(src) else derive)


def deviation(groups: Segmentation, src: Tensor, ddof: float) -> Tensor:
    def derive(src: Tensor, result: Tensor, grad: Tensor) -> Tensor:
        slopes = (grad / (result * (groups.sizes(src) - ddof))).masked_fill_(result == 0, 0)
        gaps = src - groups.spread(groups.reduce(src, "mean"))
        # This takes away the rounding error of a mean that is large beside the gaps.
        gaps.sub_(groups.spread(groups.reduce(gaps, "mean")))
        return gaps.mul_(groups.spread(slopes))

    return _reduce(groups, src, "std", {"ddof": ddof}, derive)


def _reduce(
    groups: Segmentation,
    src: Tensor,
    reduce: str,
    options: dict[str, Any],
    derive: Callable[[Tensor, Tensor, Tensor], Tensor | None] | None,
) -> Tensor:
    def compute(x: Tensor) -> Tensor:
        result: Tensor = groups.reduce(x, reduce, **options)
        return result

    common = src.dtype in (torch.float32, torch.float64) and groups.mode != "drop"
    if derive and common and src.requires_grad and is_plain() and src.numel():
        result: Tensor = _apply(src, groups.ids, compute, derive)
        return result
    return compute(src)


class _Reduction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, src: Tensor, ids: Tensor, compute: Any, derive: Any) -> Any:
        result = compute(src)
        ctx.compute, ctx.derive = compute, derive
        # The copy lets the caller overwrite the result. With `ids` saved, a change to it is caught.
        ctx.save_for_backward(src, result.clone(), ids)
        return result

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        src, result, _ = ctx.saved_tensors
        again = torch.is_grad_enabled()  # The gradient is to be differentiated in turn.
        batched = torch._C._functorch.is_legacy_batchedtensor(grad)
        found = ctx.derive(src, result, grad) if is_plain() and not (again or batched) else None
        if found is None:
            with torch.enable_grad():
                own = src.view_as(src)  # So that the hooks on `src` run only once.
                (found,) = torch.autograd.grad(ctx.compute(own), own, grad, create_graph=again)
        return found, None, None, None


_apply: Any = _Reduction.apply
