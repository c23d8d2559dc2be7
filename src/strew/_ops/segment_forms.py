"""The calls of `segment_reduce` that are made of simpler ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import libraries
from .._arguments.arrays import host
from .._arguments.options import as_int, as_reals
from .._base.reductions import REDUCERS, Reducer
from .._declare import OPS, Arguments
from . import coded_columns
from .definitions import arithmetic_for
from .segments import Segments
from .sparse_matrices import reduce_matrix

_OP, _ARRAYS = "segment_reduce", ("data", "segment_ids", "weights")


def as_simpler_calls(given: Arguments, adapter: Any) -> Any:
    """The result, or None for a call that the op takes as it is."""
    data, names, q = given["data"], given.get("reduce"), given.get("q", 0)
    is_plain = type(data) is np.ndarray or libraries.framework_of(data)
    is_matrix = not is_plain and type(data).__module__.startswith("scipy.sparse")
    # Only the kernels find several quantiles at once.
    splits_q = adapter is not None and (isinstance(q, (list, tuple)) or getattr(q, "ndim", 0) == 1)
    if isinstance(names, (list, tuple)) and names:
        if given.get("out") is not None:
            raise ValueError(f"{_OP}: out cannot take several reductions. Use the result.")
        is_special = is_matrix or splits_q or (not is_plain and coded_columns.is_coded(data))
        if is_special or not (adapter is None or adapter.shares_passes(given)):
            return _one_call_each(given, names)
    elif is_matrix:
        return reduce_matrix(given)
    elif splits_q and len(q):
        if given.get("out") is not None:
            raise ValueError(f"{_OP}: out can take several quantiles only among NumPy arrays.")
        tables = [
            OPS[_OP].function(**given | {"q": x}) for x in np.array(as_reals(_OP, "q", q)).tolist()
        ]
        return arithmetic_for(tables[0]).xp.stack(tables)
    elif not is_plain and (result := coded_columns.reduce_codes(_OP, given, adapter)) is not None:
        return result
    return None if given.get("weights") is None else _with_broadcast_weights(given)


def _with_broadcast_weights(given: Arguments) -> Any:
    """Weights that vary only along the ids get their shape, and any others that of the data."""
    ids, weights = given["segment_ids"], given["weights"]
    if True in [hasattr(given[name], "divisions") for name in _ARRAYS]:
        return None  # A Dask frame does not know its length.
    shapes = [
        getattr(x._ids if isinstance(x, Segments) else x, "shape", None)
        for x in (given["data"], ids, weights)
    ]
    if shapes[2] is not None and shapes[2] in shapes[:2]:
        return None
    if True in [shape is None for shape in shapes]:
        read = OPS[_OP].read(
            {name: x for name, x in given.items() if not libraries.framework_of(x)}
        )
        arrays = [given[name] if read.get(name) is None else read[name] for name in _ARRAYS]
        plain: list[Any] = [x[0] if isinstance(x, tuple) else x for x in arrays]
        shapes = [getattr(x, "_ids", x).shape for x in plain]
    data, covered, own = (tuple(shape or ()) for shape in shapes)
    if own in (data, covered) or len(own) > len(data) or True in [size != size for size in data]:
        return None
    own = (*[1] * (len(data) - len(own)), *own)
    if True in [a not in (1, b) for a, b in zip(own, data, strict=True)]:
        return None
    if not libraries.framework_of(weights):
        weights = host(
            OPS[_OP].read({"weights": weights, "skip_nan": given.get("skip_nan", False)})["weights"]
        )
    axis = as_int(_OP, "axis", given.get("axis", 0)) % len(data)
    along = own[axis : axis + len(covered)]
    is_along = own == (*[1] * axis, *along, *[1] * (len(data) - axis - len(along)))
    is_along = is_along and covered == data[axis : axis + len(covered)]
    weights = arithmetic_for(weights).xp.broadcast_to(
        weights.reshape(along if is_along else own), covered if is_along else data
    )
    return OPS[_OP].function(**given | {"weights": weights})


def _one_call_each(given: Arguments, names: Any) -> tuple[Any, ...]:
    # A list within the list is no name, and must be refused as one.
    names = [name if isinstance(name, str) else repr(name) for name in names]
    reducers = [REDUCERS.get(name, REDUCERS["sum"]) for name in names]
    results = []
    for name, reducer in zip(names, reducers, strict=True):
        own = {**given, "reduce": name}
        # An option goes to those that take it. If none does, they are left to refuse it.
        for option, unset in ("q", None), ("other", None), ("ddof", 0):
            if not _takes(reducer, option) and True in [_takes(r, option) for r in reducers]:
                own[option] = unset
        if reducer.empty is not None:
            own["default_value"] = None
        results.append(OPS[_OP].function(**own))
    return tuple(results)


def _takes(reducer: Reducer, option: str) -> bool:
    if option == "q":
        return reducer.name == "quantile"
    return reducer.paired if option == "other" else reducer.takes_ddof
