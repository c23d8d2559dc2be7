"""What an op asks of whatever runs it: the engine, an adapter, or the maker of a short cut."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, Protocol

import numpy as np

from .._base import dtypes
from .._base.casting import always_fits
from .._base.dtypes import Array, DType
from .._base.indexing import check_integers
from .._base.no_value import advice
from .._base.plans import Plan


class Runner(Protocol):
    """Carries out one call's plans. An op reads only the shapes and dtypes of its arrays.

    Whatever else it must know of them comes from a helper kernel. Those are described in
    `_backends/reference/helpers.py`.
    """

    op: str  # The name that errors use.
    has_out: bool = False  # `finish` writes to the user's `out`.
    widest_float: DType = dtypes.FLOAT64

    def kernel(self, plan: Plan, *inputs: Any) -> Any:
        """Run a kernel, and give its array or its tuple of arrays."""
        raise NotImplementedError

    def finish(self, plan: Plan, *inputs: Any) -> Any:
        """Run the op's last kernel, into `out` if there is one."""
        return self.kernel(plan, *inputs)

    def finish_with_values(
        self,
        plan: Plan,
        inputs: tuple[Any, ...],
        placeholders: Sequence[Array | None],
        count: Callable[[], Any],
    ) -> Any:
        """`finish`, where the default of some outputs is a placeholder, which no place may keep.

        `count` gives the number of values behind each place. It runs only if an output holds its
        placeholder, which a real value may equal.
        """
        wanted = [x for x in placeholders if x is not None]
        if self.has_out or any(dtypes.is_string(x.dtype) for x in wanted):
            self.require_values(count(), 0, wanted[0].dtype)
            return self.finish(plan, *inputs)
        result = self.finish(plan, *inputs)
        for x, value in zip(
            result if type(result) is tuple else [result], placeholders, strict=True
        ):
            if value is not None and self.helper("Contains", x, value=value):
                self.require_values(count(), 0, value.dtype)
                break
        return result

    def compose(self, plan: Plan, compute: Callable[..., Any], **inputs: Any) -> Any:
        """Finish with the plan's output as other ops give it, by `compute(backend, **inputs)`.

        It gets the inputs as arrays that have operators, such as NumPy's or JAX's.
        """
        raise TypeError(f"{self.op}: this call cannot be made of other ops here.")

    def require_values(self, marks: Any, blank: int, dtype: DType, name: str = "result") -> None:
        """Raise if any of these integers is `blank`, which marks a place that has no value."""
        value = np.array(blank, marks.dtype)
        if self.helper("Contains", marks, value=value):
            fact = f"has no value, and {advice(dtype)}"
            self.helper("RefuseValue", marks, value=value, name=name, fact=fact)

    def fused(self, plan: Plan, *inputs: Any) -> Any:
        """Run an optional kernel that does the work of several, or give () if there is none."""
        return ()

    def helper(self, kernel: str, /, *inputs: Any, **attrs: Any) -> Any:
        """Run a helper kernel."""
        raise NotImplementedError

    def resident(self, x: Any) -> Any:
        """An input that several kernels will read, moved to where they run."""
        return x

    def cast(self, name: str, x: Any, dtype: DType) -> Any:
        """`x` as `dtype`. Floats may round, and any other change is an error."""
        return x if x.dtype == dtype else self.helper("Cast", x, name=name, dtype=dtype)

    def cast_unless_numbers(self, name: str, x: Any, dtype: DType | None) -> Any:
        """Kernels cast numbers block by block. Any other cast is made beforehand, here."""
        other = dtype is not None and {"string", "time"} & {
            dtypes.kind(x.dtype),
            dtypes.kind(dtype),
        }
        return self.cast(name, x, dtype) if dtype is not None and other else x

    def fit_strings(self, name: str, x: Any, dtype: DType) -> tuple[Any, DType]:
        """Strings that a kernel can cast to `dtype`, and `dtype` widened to hold the longest."""
        x = self.cast(name, x, dtype)
        return x, x.dtype

    def is_costly_to_place(self, x: Any, dtype: DType, indices: Any) -> bool:
        """Whether a kernel that takes `x` as `dtype` would copy far more than `indices` pick."""
        return False

    def check_cast(self, name: str, x: Any, dtype: DType) -> None:
        """Raise unless every number in `x` fits `dtype`."""
        if not always_fits(x.dtype, dtype):
            self.helper("CheckCast", x, name=name, dtype=dtype)

    def count_ids(self, name: str, ids: Any, instead: str) -> int:
        """The largest id plus one, or 0. `instead` is the argument that the user has left out."""
        check_integers(self.op, name, ids.dtype)
        return self.helper("CountIds", ids, name=name, instead=instead) if prod(ids.shape) else 0

    def splits(
        self,
        x: Any,
        total: int | None,
        name: str = "row_splits",
        of: str = "values",
        copy: bool = True,
    ) -> tuple[Any, int]:
        """Checked int64 row splits and their longest row. They end at `total`, unless that is None.

        Without `copy` they may be the user's own array, for a kernel that checks them again.
        """
        check_integers(self.op, name, x.dtype)
        if len(x.shape) != 1 or x.shape[0] == 0:
            raise ValueError(
                f"{self.op}: {name} has shape {x.shape}, but must be 1-D and not empty."
            )
        splits, longest = self.helper("CheckSplits", x, name=name, total=total, of=of, copy=copy)
        return splits, longest

    def levels(self, row_splits: Any, total: int, copy: bool = True) -> list[tuple[Any, int]]:
        """`splits` of one array, or of each in a list of levels. Both list the outermost first."""
        if not isinstance(row_splits, list):
            return [self.splits(row_splits, total, copy=copy)]
        levels, of = [], "values"
        for depth, level in reversed(list(enumerate(row_splits))):
            levels.append(self.splits(level, total, name := f"row_splits[{depth}]", of, copy))
            total, of = level.shape[0] - 1, f"rows in {name}"
        return levels[::-1]
