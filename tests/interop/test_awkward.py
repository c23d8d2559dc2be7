"""An Awkward array is read as the Arrow column with the same items is."""

import numpy as np
import pytest

import strew

from ..support import assert_same, unavailable

try:
    import awkward as ak
    import pyarrow as pa
except ImportError:
    ak = None

ROWS = [
    [[2**60 + 1, 2], None, [], [3]],
    [[1.5, None], [None], None, [2.0]],
    [[True], [None, False]],
    [["é", None, ""], [], ["a\0"]],
    [[b"a", None], [b"\xff"]],
    [[[1], None, [2, None, 3]], None, [[]]],
    [[{"x": 1, "y": 2}, None], [{"x": 3, "y": 4}]],
    [[], []],
    [[None], None],
]


@pytest.fixture(autouse=True)
def installed():
    if ak is None:
        unavailable("awkward or pyarrow is not installed")


@pytest.mark.parametrize("nulls", ["drop", "mask"])
@pytest.mark.parametrize("rows", ROWS, ids=repr)
def test_lists_are_read_as_arrows_are(rows, nulls):
    order = np.arange(len(rows))[::-1]
    for view, items in (ak.Array(rows), rows), (ak.Array(rows)[order], rows[::-1]):
        got, want = (strew.Ragged.from_arrow(a, nulls=nulls) for a in (view, pa.array(items)))
        assert got.to_lists() == want.to_lists()
        assert got.values.dtype == want.values.dtype


def test_a_null_value_is_named():
    with pytest.raises(ValueError, match=r"a\[1\]\[1\] is null"):
        strew.Ragged.from_arrow(ak.Array([[0], [1], [2, None]])[1:])


@pytest.mark.parametrize("dtype", ["u1", "f4", "c8", "M8[s]", "m8[ns]"])
def test_values_keep_their_dtype_and_their_regular_axes(dtype):
    values = np.arange(6).astype(dtype).reshape(3, 2)
    ragged = strew.Ragged.from_arrow(ak.unflatten(values, [2, 0, 1]))
    assert_same(ragged, strew.Ragged(values, np.array([0, 2, 2, 3])))
    assert_same(strew.gather(ak.from_numpy(values), [2]), values[2:])


def test_arguments_with_options():
    data, ids = ak.Array([[1, 2], [3, None], None, [5, 6]]), ak.Array([0, 0, 1, None])
    sums = strew.segment_reduce(data, ids, skip_nan=True, mode="drop", default_value=-1)
    assert_same(sums, np.array([[4, 2], [-1, -1]]))
    with pytest.raises(ValueError, match=r"data\[1, 1\] is null"):
        strew.segment_reduce(data, [0, 0, 0, 0])
    with pytest.raises(ValueError, match=r"not rectangular: row 1 .*Ragged\.from_arrow"):
        strew.gather(ak.Array([[1], [2, 3]]), [0])
    with pytest.raises(TypeError, match="must all be of one type"):
        strew.gather(ak.Array([1, "a"]), [0])


def test_strings_as_keys():
    words = ak.Array(["x", "to", "bé", None, "to"])[1:]
    for column in words, ak.str.to_categorical(words):
        assert strew.unique(column[[0, 1, 3]])[0].tolist() == ["to", "bé"]
        groups = strew.Segments.from_keys(column)
        assert (groups.ids.tolist(), groups.keys[0].tolist()) == ([1, 0, -1, 1], ["bé", "to"])
    assert strew.string_split(words, "o").values.tolist() == ["t", "bé", "t"]
