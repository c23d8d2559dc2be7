"""What each op means, one family a file. Importing this package declares them all."""

from . import (  # noqa: F401
    containers,
    counts,
    factorize,
    fill_empty_rows,
    gather,
    gather_dot,
    one_hot,
    ragged,
    ragged_range,
    reshape,
    scan,
    scatter,
    segment_reduce,
    softmax,
    sort,
    sparse,
    sparse_segment,
    strings,
    update,
)
