"""The roles that an op's arguments can have. An op gives each its role as its annotation.

Each alias has the type that the op's body gets. Its `Role` says how to make that from what the user
passed, and is all that the adapters, the short cuts and the type stub know of the argument.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._base import dtypes, reductions
from .._base.dtypes import Shape
from .._base.fancy_indexing import pick
from .._base.indexing import MODES
from .._base.order_plans import ROLLINGS, SCANS, TIES
from . import arrays, columns, keys, options, text

# Called as read(op, name, value, arguments). Options are read first, so arrays can depend on them.
Reader: TypeAlias = Callable[[str, str, Any, Mapping[str, Any]], Any]


class Role(NamedTuple):
    # "values" and "scalar" can have gradients. A "size" or "shape" may differ from call to call
    # in a short cut, as an array's shape does. "splits" are indices that may be a list of levels.
    kind: Literal["values", "indices", "splits", "scalar", "size", "shape", "option"]
    hint: str  # The type that users see.
    read: Reader
    several: bool = False  # Given a list of values, the op returns a tuple of results.

    @property
    def is_array(self) -> bool:
        return self.kind in ("values", "indices", "splits")


def _alone(read: Callable[[str, str, Any], Any]) -> Reader:
    return lambda op, name, value, _: read(op, name, value)


def _optional(role: Role) -> Role:
    def read(op: str, name: str, value: Any, arguments: Mapping[str, Any]) -> Any:
        return None if value is None else role.read(op, name, value, arguments)

    return Role(role.kind, f"{role.hint} | None", read)


def _choice(choices: tuple[str, ...]) -> Role:
    hint = f"Literal[{', '.join(map(repr, choices))}]"
    return Role("option", hint, lambda op, name, x, _: options.as_choice(op, name, x, choices))


def _cast_values(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    """Objects may be numbers if they are to be cast to `dtype=`, or to the dtype of `x`."""
    dtype = arguments["x"].dtype if "x" in arguments else arguments["dtype"]
    casts = dtype is not None and dtype.kind != "O"
    return (arrays.as_any_array if casts else arrays.as_array)(op, name, x)


def _with_mask(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    if type(x) is np.ndarray:
        return x
    found = arrays.as_skippable(op, name, x)
    if type(found) is arrays.Masked and not arguments["skip_nan"]:
        arrays.refuse_hidden(op, name, x, found)
    return found


def _skippable(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    """With `skip_nan`, values that are partly masked or null become `Masked`."""
    dtype = arguments.get("dtype")
    if type(x := _with_mask(op, name, x, arguments)) is arrays.Masked:
        if x.array.dtype.kind == "O" or dtype is not None:  # What is hidden must not be checked.
            shown = pick(x.array, ~x.mask)
            x = x._replace(array=x.filled(shown[0] if len(shown) else dtypes.zero(shown.dtype)))
        return x._replace(array=_cast_values(op, name, x.array, {"dtype": dtype}))
    return _cast_values(op, name, x, {"dtype": dtype})


def _movable(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    """Values among which a null is moved like any other."""
    return _skippable(op, name, x, {"skip_nan": True})


def _weights(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    """With `skip_nan`, a weight that is masked or null becomes NaN, or 0 among integers."""
    if type(x := _with_mask(op, name, x, arguments)) is arrays.Masked:
        x = x.filled(np.nan if dtypes.kind(x.array.dtype) == "float" else 0)
    return arrays.as_array(op, name, x)


def _one_or_more(role: Role) -> Role:
    def read(op: str, name: str, value: Any, arguments: Mapping[str, Any]) -> Any:
        if not (isinstance(value, list | tuple) and value):
            return role.read(op, name, value, arguments)
        return tuple(role.read(op, f"{name}[{n}]", x, arguments) for n, x in enumerate(value))

    return Role(role.kind, role.hint, read, several=True)


def _entries(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    """No values give no sign of their kind, so a string default decides."""
    array, default = arrays.as_array(op, name, x), arguments["default_value"]
    if array.shape == (0,) and array.dtype.kind in "if" and default is not None:
        return np.empty(0, text.Str()) if isinstance(default.array.item(), str) else array
    return array


def _number(op: str, name: str, x: Any) -> Any:
    """A Python number or an empty list stays as it is, since it has no dtype of its own."""
    if isinstance(x, list | tuple) and not x:
        return []
    return x if type(x) in (int, float) else arrays.as_array(op, name, x)


def read_indices(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    return arrays.as_indices(op, name, x, arguments.get("mode"))


def _values(read: Reader) -> Role:
    def checked(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
        reduce = arguments.get("reduce")
        if type(x) is not np.ndarray and reduce in reductions.ORDERING and columns.is_ranked(x):
            raise TypeError(
                f'{op}: {name} is an ordered categorical, which cannot take reduce="{reduce}" '
                "here. Pass its codes."
            )
        return read(op, name, x, arguments)

    return Role("values", "ArrayLike", checked)


_VALUES = _values(_alone(arrays.as_array))
_TEXT_OR_NULLS = Role(
    "values",
    "ArrayLike | Sequence[str | bytes | None]",
    lambda op, name, x, _: text.as_text(op, name, x, True),
)
_INT = Role("option", "SupportsIndex", _alone(options.as_int))
_REAL = Role("option", "float", _alone(options.as_real))
_SIZE = Role("size", "SupportsIndex", _alone(options.as_size))
_SHAPE = Role("shape", "ShapeLike", _alone(options.as_shape))

Values = Annotated[Any, _VALUES]
OptionalValues = Annotated[Any, _optional(_VALUES)]
CastValues = Annotated[Any, _values(_cast_values)]
SkippableValues = Annotated[Any, _values(_skippable)]
OptionalSkippableValues = Annotated[Any, _optional(_values(_skippable))]
SkippableWeights = Annotated[Any, _optional(_values(_weights))]
Entries = Annotated[Any, _values(_entries)]
Keys = Annotated[Any, _values(_alone(keys.read_keys))]
LookedUp = Annotated[Any, _values(_alone(keys.read_looked_up))]
Sortable = Annotated[Any, Role("values", "ArrayLike", keys.read_sortable)]
Numbers = Annotated[Any, _values(_alone(_number))]
Strings = Annotated[text.Text, _values(_alone(text.as_text))]
StringsOrNulls = Annotated[text.Text, _TEXT_OR_NULLS]
Indices = Annotated[Any, Role("indices", "ArrayLike", read_indices)]
OptionalIndices = Annotated[Any, _optional(Role("indices", "ArrayLike", read_indices))]
RowSplits = Annotated[Any, Role("indices", "ArrayLike", _alone(arrays.as_indices))]
NestedSplits = Annotated[Any, Role("splits", "ArrayLike", _alone(arrays.as_levels))]

Scalar = Annotated[Any, _optional(Role("scalar", "Scalar", _alone(options.as_scalar)))]  # Frozen
Size = Annotated[int, _SIZE]
OptionalSize = Annotated[int | None, _optional(_SIZE)]
Dims = Annotated[Shape, _SHAPE]
OptionalDims = Annotated[Shape | None, _optional(_SHAPE)]
Int = Annotated[int, _INT]
OptionalInt = Annotated[int | None, _optional(_INT)]
Real = Annotated[float, _REAL]
OptionalReal = Annotated[float | None, _optional(_REAL)]
Fractions = Annotated[Any, _optional(Role("option", "float | ArrayLike", _alone(options.as_reals)))]
Window = Annotated[Any, Role("option", "object", _alone(options.as_window))]
Movable = Annotated[Any, _values(_movable)]
Flag = Annotated[bool, Role("option", "bool", _alone(options.as_flag))]
Phrase = Annotated[Any, Role("option", "str | bytes", lambda op, name, value, _: value)]
OptionalDType = Annotated[Any, _optional(Role("option", "DTypeLike", _alone(options.as_dtype)))]
Mode = Annotated[str, _choice(MODES)]
ScanReduce = Annotated[str, _choice(SCANS)]
RollingReduce = Annotated[str, _choice(ROLLINGS)]
Ties = Annotated[str, _choice(TIES)]
Side = Annotated[str, _choice(("right", "left"))]
Reduce = Annotated[str, _choice(reductions.names("scatter"))]
SparseReduce = Annotated[str, _choice(reductions.names("scatter", "sparse"))]
BagReduce = Annotated[
    Any, _one_or_more(_choice((*reductions.names("scatter", "bag"), "var", "std")))
]
SegmentReduce = Annotated[
    Any, _one_or_more(_choice(reductions.names("scatter", "statistic", "order", "defined")))
]
