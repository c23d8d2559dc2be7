"""The functions that pickles name. Users' files refer to these: never rename or change one.

A new format gets a new function. The arguments are plain arrays and built-in values.
"""

from ._engine.tensor import tensor_v1
from ._ops.fill_empty_rows import filled_rows_v1
from ._ops.segments import binned_v1, segments_v1, segments_v2
from ._ops.sort import top_k_v1
from ._ops.sparse import sparse_indices_v1
from ._ops.vocabulary import vocabulary_v1

__all__ = [
    "binned_v1",
    "filled_rows_v1",
    "segments_v1",
    "segments_v2",
    "sparse_indices_v1",
    "tensor_v1",
    "top_k_v1",
    "vocabulary_v1",
]
