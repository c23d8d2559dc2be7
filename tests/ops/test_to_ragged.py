"""`Sparse.to_ragged` skips its sort for entries that are in order already."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strew

from ..support import on_the_host

pytestmark = on_the_host


@given(
    entries=st.lists(st.tuples(st.integers(0, 3), st.integers(0, 2)), max_size=6),
    ordered=st.booleans(),
    dtype=st.sampled_from(["i1", "u1", ">i4", "i8", "u8"]),
)
def test_any_order_gives_rows_in_column_order(backend, entries, ordered, dtype):
    entries = sorted(entries) if ordered else entries
    values = np.array([str(n) for n in range(len(entries))], np.dtypes.StringDType())
    ragged = strew.Sparse(np.array(entries, dtype).reshape(-1, 2), values, (300, 3)).to_ragged()
    want = [[] for _ in range(300)]
    for (row, _), position in sorted(zip(entries, range(len(entries)), strict=True)):
        want[row].append(str(position))
    assert ragged.to_lists() == want
    assert not np.shares_memory(ragged.values, values)


@pytest.mark.parametrize(
    "entries", [[[-1, 0], [0, 0]], [[0, 0], [1, -1]], [[0, 0], [2, 0]], [[0, 3], [1, 0]]]
)
def test_entries_in_order_are_still_checked(backend, entries):
    with pytest.raises(IndexError, match=r"Sparse\.to_ragged: indices"):
        strew.Sparse(entries, [1, 2], (2, 3)).to_ragged()
