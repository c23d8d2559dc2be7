"""The elementwise arithmetic between the group steps of a reduction's definition."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from . import dtypes
from .dtypes import DType, Shape
from .errors import at_element


class Arithmetic:
    """NumPy's. An adapter overrides it, so that a definition runs in its framework."""

    xp: Any = np
    least_slab = 1 << 18  # Elements. A smaller temporary is not worth dividing.

    def astype(self, x: Any, dtype: DType) -> Any:
        return dtypes.convert(np.asarray(x), dtype)

    def constant(self, x: Any) -> Any:
        """`x`, with no gradient."""
        return x

    def beside(self, x: Any, like: Any) -> Any:
        """Any array as one of this framework's, on the device of `like`."""
        return x

    def arange(self, count: int, like: Any) -> Any:
        return np.arange(count)

    def slab_width(self, entries: Any, width: Any, allowed: Any) -> Any:
        """How many columns of [entries, width] to take at a time, for that many elements."""
        if not all(isinstance(size, int) for size in (entries, width, allowed)):
            return width  # A trace has made them symbols.
        return min(width, max(1, max(self.least_slab, allowed) // max(entries, 1)))

    def by_columns(self, compute: Callable[[Any], Any], width: int, step: int) -> Any:
        """The 2-D results of `compute(columns)`, side by side. `columns` indexes `step` of them."""
        starts = range(0, width or 1, step or 1)
        return self.xp.concatenate([compute(slice(n, n + step)) for n in starts], 1)

    def is_concrete(self, x: Any) -> bool:
        """Whether its values can be read now."""
        return True

    def refuse_any(self, marks: Any, op: str, name: str, shape: Shape, fact: str) -> bool:
        """Raise for the first true mark, now or when a program runs. False if it can do neither."""
        if not self.is_concrete(marks):
            return False
        if marks.any():
            raise at_element(
                ValueError, op, name, shape, int((marks.reshape(-1) * 1).argmax()), None, fact
            )
        return True
