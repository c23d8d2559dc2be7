"""`segment_reduce` of a SciPy sparse matrix, from its stored entries. Its zeros count."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base import dtypes
from .._base.casting import cast_exactly
from .._base.errors import overflow, worded_for
from .._base.shapes import normal_axis, result_bytes
from .._base.statistics import plan_statistic
from .._declare import OPS, Arguments
from .segments import Segments

_OP = "segment_reduce"


def reduce_matrix(given: Arguments) -> Any:
    op, matrix = OPS[_OP], given["data"]
    a = op.read({name: x for name, x in given.items() if name != "data"})
    name, backend = a["reduce"], given.get("backend")
    if name not in ("sum", "mean", "var", "std") or matrix.ndim != 2:
        raise TypeError(
            f'{_OP}: a SciPy sparse array must be 2-D, and can only take "sum", "mean", "var" '
            'or "std". For others, pass its .toarray().'
        )
    if refused := [n for n in ("weights", "other", "q", "out") if given.get(n) is not None]:
        raise ValueError(f"{_OP}: {refused[0]} does not go with a SciPy sparse matrix.")
    axis, ids = normal_axis(_OP, a["axis"], 2, "data"), a["segment_ids"]
    # This checks the ids, and that they fit the axis.
    places = np.empty(matrix.shape[axis], bool)
    sizes = op.function(
        places, ids, a["num_segments"], reduce="count", mode=a["mode"], backend=backend
    )
    ids = np.asarray(Segments(ids, len(sizes), mode=a["mode"])._ids)
    planned = plan_statistic(_OP, matrix.dtype, name, a["dtype"], a["default_value"])
    shape = (len(sizes), matrix.shape[1]) if axis == 0 else (matrix.shape[0], len(sizes))
    result_bytes(_OP, shape, planned.dtype)
    values, cells = _entries(
        matrix, ids, axis, shape, name in ("var", "std") or a["dtype"] is not None
    )

    def total(x: Any, **options: Any) -> Any:
        options |= {"mode": "drop", "skip_nan": a["skip_nan"], "backend": backend}
        try:
            return op.function(x, cells, shape[0] * shape[1], **options).reshape(shape)
        except OverflowError as error:
            raise overflow(_OP, shape, planned.dtype, vars(error)["position"][0]) from None

    sizes = sizes.reshape((-1, 1) if axis == 0 else (1, -1))
    if a["skip_nan"] and dtypes.can_be_missing(values.dtype):
        sizes = sizes - total(np.isnan(values))
    if name == "sum":
        table = total(values, dtype=a["dtype"])
        return table if a["default_value"] is None else np.where(sizes == 0, planned.default, table)
    with np.errstate(all="ignore"), worded_for(_OP):
        values = cast_exactly(_OP, "data", values, planned.cast)
        table = total(values, dtype=planned.compute) / sizes
        if name != "mean":
            distances = abs(
                values - table.reshape(-1)[np.maximum(cells, 0)] if table.size else values
            )
            zeros = sizes - total(values, reduce="count")
            squares = total(distances * distances) + np.where(zeros, zeros * abs(table) ** 2, 0)
            table = squares / np.maximum(sizes - a["ddof"], 0)
        table = np.sqrt(table) if name == "std" else table
    return np.where(sizes == 0, planned.default, dtypes.convert(table, planned.dtype))


def _entries(
    matrix: Any, ids: Any, axis: int, shape: tuple[int, int], distinct: bool
) -> tuple[Any, Any]:
    """The stored values, and the flat cell of each in the result, which is negative if dropped."""
    matrix = matrix if matrix.format in ("csr", "csc") else matrix.tocsr()
    if (distinct or matrix.dtype.kind == "b") and not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    size = shape[0] * shape[1]
    dtype = np.int32 if size < 2**30 else np.int64
    steps = [np.arange(length, dtype=dtype) for length in matrix.shape]
    steps[axis] = ids.astype(dtype)
    steps[0] = steps[0] * shape[1]
    steps[axis][ids < 0] = -size
    major, minor = steps if matrix.format == "csr" else steps[::-1]
    count, gather = matrix.indptr[-1], OPS["gather"].function
    cells = major.repeat(np.diff(matrix.indptr))
    is_plain = matrix.format == "csr" and axis == 0
    cells += matrix.indices[:count] if is_plain else gather(minor, matrix.indices[:count])
    return matrix.data[:count], cells
