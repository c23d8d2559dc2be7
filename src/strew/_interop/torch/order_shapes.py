"""The shape rules of the ops that follow an order within segments."""

from __future__ import annotations

from types import SimpleNamespace as Given
from typing import Any

import torch
from torch import Tensor

from .shapes import SHAPES, segment_result


def _size(size: Any) -> Any:
    """None and a tensor stand for a size that only the values can tell."""
    known = size is not None and not isinstance(size, Tensor)
    return size if known else torch.library.get_ctx().new_dynamic_size()


def _grouped(a: Given, x: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    kept = _size(None if a.mode == "drop" else x.shape[0])
    count = a.num_segments  # torch can only bind a new symbol that is a whole size.
    splits = x.new_empty(_size(None if count is None else count + 1), dtype=torch.int64)
    return x.new_empty((kept, *x.shape[1:]), dtype=dtype), splits


def _segment_scan(a: Given) -> Any:
    return segment_result(a.data.shape, a.data, a.reduce if a.decay is None else "mean", a.dtype)


def _top_positions(a: Given) -> Any:
    return a.data.new_empty((_size(a.num_segments), _size(a.k)), dtype=torch.int64)


SHAPES["ragged_from_segment_ids"] = lambda a: _grouped(a, a.values, a.values.dtype)
SHAPES["segment_argsort"] = lambda a: _grouped(a, a.data, torch.int64)
SHAPES["segment_scan"] = _segment_scan
SHAPES["top_positions"] = _top_positions
SHAPES["segment_rank"] = lambda a: a.data.new_empty(a.data.shape, dtype=torch.float64)
SHAPES["segment_rolling"] = lambda a: segment_result(a.data.shape, a.data, a.reduce, None)
SHAPES["segment_shift"] = lambda a: a.data.new_empty(a.data.shape)
