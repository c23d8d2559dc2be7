"""Entries in the order of their segments, for the ops that look at an entry's neighbours.

The steps are strew's own ops and elementwise arithmetic, with shapes that do not depend on values.
So they run on any backend, and torch and JAX can differentiate and trace them.
"""

from __future__ import annotations

from math import prod
from typing import Any

from .._base.arithmetic import Arithmetic
from .._base.dtypes import INT64, Shape
from .._base.indexing import Indexing
from .._declare import OPS


class Lineup:
    """The entries one segment after another. Those that are dropped make a segment too."""

    def __init__(
        self,
        arithmetic: Arithmetic,
        ids: Any,
        segments: Any,
        mode: str,
        backend: str | None,
        keys: Any = None,
        descending: bool = False,
    ) -> None:
        """Within a segment they are in input order, or else in that of their `keys`."""
        self.arithmetic, self.xp, self.backend = arithmetic, arithmetic.xp, backend
        xp, flat = self.xp, ids.reshape(-1)
        self.size = flat.shape[0]
        self.places = arithmetic.arange(self.size, flat)
        # This also checks the ids.
        counts = self.op(
            "segment_scan", ids, ids, segments, reduce="count", mode=mode, default_value=0
        )
        kept = counts.reshape(-1) > 0
        flat = _resolved(arithmetic, flat, segments, mode)
        flat, one = xp.where(kept, flat, -1), xp.zeros_like(self.places)
        self.order = self.places
        if keys is not None:
            self.order = self.op(
                "segment_argsort", keys, one, 1, descending=descending, mode="clip"
            ).values
        by_id = self.op("segment_argsort", self.take(flat, self.order), one, 1, mode="clip").values
        self.order = self.take(self.order, by_id)
        self.ids = self.take(flat, self.order)
        self.is_first = self.changes(self.ids)
        self.firsts = self.latest(self.is_first)  # Where each entry's segment starts.

    def op(self, name: str, *arguments: Any, **options: Any) -> Any:
        result = OPS[name].function(*arguments, **options, backend=self.backend)
        return result if hasattr(result, "_fields") else self.arithmetic.beside(result, self.places)

    def take(self, x: Any, places: Any, default: Any = None, axis: int = 0) -> Any:
        return self.op("gather", x, places, axis=axis, mode="drop", default_value=default)

    def changes(self, x: Any) -> Any:
        """Whether each value differs from the one before it."""
        return (x != self.take(x, self.places - 1)) | (self.places == 0)

    def scan(self, x: Any, blocks: Any, reduce: str, default: Any = 0, **options: Any) -> Any:
        """`blocks` are places."""
        given = {"reduce": reduce, "mode": "clip", "default_value": default}
        return self.op("segment_scan", x, blocks, self.size, **given, **options)

    def latest(self, marked: Any) -> Any:
        """The last marked place so far."""
        return self.scan(
            self.xp.where(marked, self.places, 0), self.xp.zeros_like(self.places), "max"
        )

    def restore(self, x: Any, axis: int = 0) -> Any:
        """From this order back to that of the input."""
        back = self.op(
            "scatter_nd", self.order, self.places, (self.size,), reduce="last", mode="drop"
        )
        return self.take(x, back, axis=axis)


def _resolved(arithmetic: Arithmetic, ids: Any, segments: Any, mode: str) -> Any:
    """Signed ids, wrapped or clipped. torch has no arithmetic on wide unsigned integers."""
    xp, signed = arithmetic.xp, arithmetic.astype(ids, INT64)
    if mode not in ("wrap", "clip"):
        return signed
    size = max(segments, 1)
    found = signed % size if mode == "wrap" else xp.clip(signed, 0, size - 1)
    if "uint" not in str(ids.dtype) and getattr(ids.dtype, "kind", "") != "u":
        return found
    # The largest ids have lost a power of two, and so look negative.
    lost = 256**signed.dtype.itemsize
    large = (found - -lost % size) % size if mode == "wrap" else size - 1
    return xp.where(signed < 0, large, found)


def three_axes(rule: Indexing, width: int) -> Shape:
    """The data's shape as [outer, entries, width]."""
    return rule.repeat, prod(rule.shape), width
