"""`Segments` as a pytree, so that one can be an argument of a jitted or exported function.

Its leaf is its ids. Their number of segments is static, and its keys stay behind.
"""

from typing import Any

import jax
import jax.export
import numpy as np

from ..._ops.segments import Segments, unchecked
from .arrays import to_host


def _put_together(count: int, leaves: Any) -> Segments:
    # Ids that drop entries and ids that do not must make one tree, so -1 is always expected.
    segments = unchecked(ids := to_host(leaves[0]), count, True)
    if not isinstance(ids, np.ndarray):
        segments._sorted = ids  # Tracers are never grouped.
    return segments


jax.tree_util.register_pytree_node(Segments, lambda s: ((s._ids,), s._count), _put_together)
jax.export.register_pytree_node_serialization(
    Segments,
    serialized_name="strew.Segments_v1",
    serialize_auxdata=lambda count: str(count).encode(),
    deserialize_auxdata=int,
)
