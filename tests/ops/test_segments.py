"""`Segments`: its modes, its arrays, and the ops that take one."""

import pickle

import numpy as np
import pytest

import strew

from ..support import assert_same, i64

pytestmark = pytest.mark.usefixtures("backend")


@pytest.mark.parametrize(
    ("mode", "ids", "order", "counts"),
    [
        ("drop", [2, -1, 0, -1, 2], [2, 0, 4], [1, 0, 2]),
        ("wrap", [2, 2, 0, 1, 2], [2, 3, 0, 1, 4], [1, 1, 3]),
        ("clip", [2, 0, 0, 2, 2], [1, 2, 0, 3, 4], [2, 0, 3]),
    ],
)
def test_the_arrays_are_read_only_int64(mode, ids, order, counts):
    made = strew.Segments(np.int8([2, -1, 0, 4, 2]), 3, mode=mode)
    for s in made, pickle.loads(pickle.dumps(made)), strew.Segments(made):
        arrays = s.ids, s.order, s.counts, s.row_splits
        assert_same(arrays, (i64(ids), i64(order), i64(counts), np.cumsum([0, *counts])))
        assert not any(x.flags.writeable for x in arrays)
        assert (s.num_segments, s.keys) == (3, None)


def test_from_row_splits_has_the_same_arrays_as_its_ids():
    splits = np.cumsum([0, *np.random.default_rng(0).choice([0, 1, 5, 16, 17, 40], 300)])
    s = strew.Segments.from_row_splits(splits)
    plain = strew.Segments(np.repeat(np.arange(300), np.diff(splits)), 300)
    assert splits.flags.writeable
    for name in "ids", "order", "counts", "row_splits":
        assert_same(getattr(s, name), getattr(plain, name))


@pytest.mark.falls_back_on("webgl")
@pytest.mark.parametrize("mode", ["raise", "wrap", "clip"])
@pytest.mark.parametrize("width", [1, 40])
def test_every_op_skips_a_dropped_entry_whatever_its_own_mode(mode, width):
    ids, data = i64([1, -1, 0, 1]), np.arange(4.0 * width).reshape(4, width)
    whole, s, rows = (
        strew.Segments(abs(ids), 2),
        strew.Segments(ids, 2, mode="drop"),
        i64([3, 2, 1, 0]),
    )
    calls = [
        lambda i, **k: strew.segment_reduce(data, i, 2, **k),
        lambda i, **k: strew.segment_softmax(data, i, 2, **k),
        lambda i, **k: strew.sparse_segment_reduce(data, rows, i, 2, **k),
        lambda i, **k: strew.gather(data[:2], i, default_value=-1, **k),
    ]
    for call in calls:
        for _ in range(5):
            call(whole, mode=mode)
        assert_same(call(s, mode=mode), call(ids, mode="drop"))


@pytest.mark.falls_back_on("webgl")
def test_refusals():
    with pytest.raises(IndexError, match=r"Segments: segment_ids\[1\] is 3"):
        strew.Segments([0, 3], 3)
    with pytest.raises(ValueError, match="mode is 'skip'"):
        strew.Segments([0], mode="skip")
    with pytest.raises(ValueError, match="each of 2 segments"):
        strew.gather([1, 2, 3], strew.Segments([0, 1]))
    with pytest.raises(IndexError, match=r"indices\[0\] is 5"):
        strew.sparse_segment_reduce([1.0], [5], strew.Segments([-1], 1, mode="drop"))
