"""What each op means, one family a file. Importing this package declares them all."""

from . import (  # noqa: F401
    containers,
    counts,
    factorize,
    fill_empty_rows,
    gather,
    one_hot,
    ragged,
    ragged_range,
    reshape,
    scatter,
    segment_reduce,
    softmax,
    sparse,
    sparse_segment,
    strings,
    update,
)
