"""The vocabulary of `lookup`: as an array, or with its table built once as a `Vocabulary`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import ArrayLike

from .._arguments.arrays import host
from .._arguments.keys import read_keys
from .._arguments.roles import Role
from .._base import dtypes
from .._base.dtypes import INT64, Array, DType
from .._base.encoded import Coded, Encoded, Kept, Prepared, plain
from .._base.pickling import holds_strings, pickled
from .._base.plans import LookupPlan
from .._base.shapes import check_flat
from .._engine import registry
from .._engine.dispatch import Call
from .._engine.runner import Runner
from .keys import decode


@holds_strings
class Vocabulary(Prepared):
    """A table built once, for a vocabulary that is used again and again.

    Pass it in place of `vocabulary` to `lookup`. The results are the same, and the time no longer
    depends on the size of the vocabulary. Another backend, or numbers of another dtype, get their
    table at their first lookup. It has a `len`, and can be pickled.

    Args:
        values: The 1-D entries. It keeps its own copy of them, repeats included.

    >>> colours = strew.Vocabulary(["red", "blue"])
    >>> strew.lookup(["blue", "teal"], colours), len(colours)
    (array([ 1, -1]), 2)
    """

    __module__ = "strew"
    __slots__ = ("_comparable", "_holds_numbers", "_values")

    def __init__(self, values: ArrayLike) -> None:
        keys = read_keys(op := "Vocabulary", "values", values)
        check_flat(op, "values", keys.shape)
        dtypes.value_dtype(op, "values", keys.dtype)
        self._values: Array = np.array(host(plain(keys)), order="C")
        self._values = self._values.astype(dtype := dtypes.native(self._values.dtype), copy=False)
        self._values.flags.writeable = False
        self._holds_numbers = dtype.kind in "biufc"  # `torch.compile` cannot look at the dtype.
        # What `comparable` gives, by the dtype of the numbers looked up. Strings are under None.
        self._comparable: dict[DType | None, tuple[Kept, Kept]] = {}
        # Looking nothing up builds the table.
        with Call(op, registry.best_on_host().name) as call:
            plan = LookupPlan(kernel="Lookup", op=op, shape=(0,), dtype=dtype, default=np.array(-1))
            call.kernel(plan, self._values[:0], *comparable(call, self, dtype))

    @property
    def values(self) -> Array:
        """The entries, as a read-only NumPy array."""
        return self._values.view()

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return vocabulary_v1, (self._values,)

    def __repr__(self) -> str:
        return f"Vocabulary(<{len(self)} values>, dtype={dtypes.name(self._values.dtype)})"


@pickled
def vocabulary_v1(values: Array) -> Vocabulary:
    return Vocabulary(values)


def _read(op: str, name: str, x: Any, arguments: Mapping[str, Any]) -> Any:
    return x if isinstance(x, Vocabulary) else read_keys(op, name, x)


VocabularyLike = Annotated[Any, Role("values", "ArrayLike | Vocabulary", _read)]


def comparable(call: Runner, vocabulary: Any, dtype: DType) -> tuple[Any, Any]:
    """The entries that a value of `dtype` could equal, and their positions, for Lookup."""
    if isinstance(vocabulary, Vocabulary):
        kept, key = vocabulary._comparable, None if dtypes.is_string(dtype) else dtype
        if key not in kept:
            with Call(call.op, registry.best_on_host().name) as on_host:
                entries, positions = map(
                    on_host.result, comparable(on_host, vocabulary._values, dtype)
                )
            kept[key] = Kept(entries), Kept(plain(positions))
        return kept[key]
    if isinstance(vocabulary, Coded):
        vocabulary = decode(call, vocabulary)
    if dtypes.is_string(dtype):
        count = vocabulary.shape[0]
        return vocabulary, Encoded((count,), INT64, lambda: np.arange(count))
    entries, positions = call.helper("Comparable", vocabulary, dtype=dtype)
    return entries, positions
