"""Arithmetic on shapes, with the errors that the ops share."""

from __future__ import annotations

import sys
from math import prod

import numpy as np

from .dtypes import MAX_RANK, Array, DType, Shape


def count_elements(op: str, shape: Shape) -> int:
    """The number of elements in a shape, which may have no negative size."""
    count = 1
    for size in shape:
        if size < 0:
            raise ValueError(f"{op}: shape is {shape}, but sizes may not be negative.")
        count *= size
    return count


def result_bytes(op: str, shape: Shape, dtype: DType) -> int:
    """The size of a result. The engine refuses one that is too large for memory."""
    count = count_elements(op, shape)
    if len(shape) > MAX_RANK:
        raise ValueError(f"{op}: the result has {len(shape)} axes, but the limit is {MAX_RANK}.")
    if count == 0 and prod(filter(None, shape)) * max(dtype.itemsize, 8) > sys.maxsize:
        raise ValueError(f"{op}: shape {shape} is too large for an array, even an empty one.")
    return count * dtype.itemsize


def normal_axis(op: str, axis: int, rank: int, of: str) -> int:
    """The axis as counted from the first."""
    if not -rank <= axis < rank:
        raise ValueError(f"{op}: axis is {axis}, but {of} has {rank} axes.")
    return axis % rank


def check_flat(op: str, name: str, shape: Shape) -> None:
    if len(shape) != 1:
        raise ValueError(f"{op}: {name} has shape {shape}, but must be 1-D.")


def count_rows(op: str, name: str, shape: Shape) -> int:
    if not shape:
        raise ValueError(f"{op}: {name} must have at least one axis, but is a scalar.")
    return shape[0]


def count_entries(op: str, indices: Shape, shape: Shape, values: Shape | None = None) -> int:
    """The entries of a sparse array, whose indices are a scalar, [N] or [N, rank]."""
    depth = indices[1] if len(indices) == 2 else 1
    if len(indices) > 2 or (depth != len(shape) and indices != (0,)):
        raise ValueError(
            f"{op}: indices has shape {indices}, but shape {shape} needs [N, {len(shape)}]."
        )
    count = indices[0] if indices else 1
    if values is not None and values != (count,):
        raise ValueError(
            f"{op}: values has shape {values}, but indices of shape {indices} need {(count,)}."
        )
    return count


def infer_shape(op: str, name: str, old: Shape, new: Shape) -> Shape:
    """`new` with its -1 worked out, checked to have as many elements as `old`."""
    if any(size < -1 for size in new) or new.count(-1) > 1:
        raise ValueError(f"{op}: {name} is {new}, but its only negative size may be one -1.")
    count, known = prod(old), abs(prod(new))
    if -1 in new and known == 0:
        raise ValueError(f"{op}: {name} is {new}, but -1 beside a 0 could be any size.")
    inferred = tuple(count // known if size == -1 else size for size in new)
    if prod(inferred) != count:
        raise ValueError(f"{op}: {name} {new} cannot hold the {count} elements of shape {old}.")
    return inferred


def splits_from_lengths(op: str, lengths: Array) -> Array:
    if (total := lengths.sum(dtype=np.float64)) >= 2.0**62:
        raise MemoryError(f"{op}: the result would have {total:.3g} elements.")
    splits = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=splits[1:])
    return splits
