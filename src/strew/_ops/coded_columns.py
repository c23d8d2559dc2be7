"""Segment ops on columns of strings or categories, which work on positions and codes.

Only the values that reach the result are then made into Python objects.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import columns
from .._arguments.arrays import Masked, host, refuse_hidden
from .._arguments.keys import ranks_of, read_encoded
from .._base import dtypes
from .._base.encoded import Coded, plain
from .._base.no_value import missing_value, require_values
from .._declare import OPS, Arguments
from .._engine import registry
from .._engine.dispatch import Call
from .._engine.scope import Scope, use_backend
from .keys import number_keys, take_keys

_RANKED = ("min", "max", "argmin", "argmax")
_ANY = ("first", "last", "count", "nunique", "most_frequent")


def is_coded(data: Any) -> bool:
    """Whether this is a column of strings or of ordered categories."""
    column = columns.keys("segment_reduce", "data", data)
    return column is not None and (
        columns.is_ranked(data)
        or not isinstance(column.keys, columns.Categorical)
        or columns.keys("", "", column.keys.categories) is not None
    )


def _takes(data: Any, reduce: Any) -> bool:
    """Whether this reduction of a column has another meaning, or a quicker way, on its codes."""
    return columns.is_column(data) and (
        reduce in _ANY or (reduce in _RANKED and columns.is_ranked(data))
    )


def reduce_codes(op: str, given: Arguments, adapter: Any) -> Any:
    """The result of `segment_reduce` or `segment_scan`, or None to leave the call to the op."""
    data, reduce = given["data"], given.get("reduce")
    if not _takes(data, reduce) or any(
        given.get(n) is not None for n in ("dtype", "weights", "other")
    ):
        return None
    if reduce in _ANY and (adapter is not None or given.get("out") is not None):
        return None
    keys, nulls = read_encoded(op, "data", data) or (None, None)
    if keys is None or not (reduce in _RANKED or dtypes.is_string(keys.dtype)):
        return None
    if nulls is not None and not given.get("skip_nan"):
        refuse_hidden(op, "data", data, Masked(keys, nulls))

    def run(codes: Any, **options: Any) -> Any:
        codes = codes if nulls is None else np.ma.MaskedArray(codes, nulls)
        own = {name: x for name, x in given.items() if name != "out" or not options}
        return OPS[op].function(**own | {"data": codes} | options)

    with Call(op, "cpu" if registry.best_on_host().name == "cpu" else "reference") as call:
        call.scope = Scope(None, False, ())  # This is work for the host on any backend.
        rows = None
        if reduce in _RANKED:
            assert isinstance(keys, Coded)
            codes, keys = ranks_of(keys).astype(np.int64), keys.categories
        elif reduce in ("nunique", "most_frequent"):
            codes, rows, _ = number_keys(call, keys)
        else:
            codes = np.arange(keys.shape[0])
        if reduce in ("count", "nunique", "argmin", "argmax"):
            return run(codes)
        found = np.asarray(host(run(codes, default_value=-1)))
        if (default := given.get("default_value")) is None:
            if (missing := missing_value(keys.dtype)) is None:
                require_values(op, "result", found, keys.dtype)
            default = missing and missing.array[()]
        places = found[found >= 0]
        values = take_keys(call, keys, places if rows is None else rows[places])
    sources = np.where(found >= 0, np.cumsum(found >= 0).reshape(found.shape) - 1, -1)
    with use_backend("reference"):
        return OPS["gather"].function(
            plain(values), sources, mode="drop", default_value=default, out=given.get("out")
        )
