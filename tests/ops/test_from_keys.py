"""`Segments.from_keys`, held to pandas."""

import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strew

from ..support import assert_same, i64

COLUMNS = {
    "int8": [-128, 0, 127],
    "int64": [-(2**63), 5, 2**28 - 1, 2**63 - 1],
    "uint32": [0, 7, 2**28 - 1],
    "uint64": [0, 2**64 - 1],
    "Int64": [None, -3, 2**60 + 1],
    "float32": [np.nan, -1.5, 0.0, np.inf],
    "bool": [False, True],
    "str": [None, "", "B", "a", "é", "\U0001f600"],
    "datetime64[s]": [None, "1969-01-01", "2024-02-29"],
    pd.CategoricalDtype(["z", "unused", "a"]): [None, "a", "z"],
}


@given(data=st.data(), sort=st.booleans(), rows=st.integers(0, 30))
def test_groups_and_keys_are_those_of_pandas(data, sort, rows):
    kinds = data.draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4))
    draws = [st.lists(st.sampled_from(COLUMNS[k]), min_size=rows, max_size=rows) for k in kinds]
    frame = pd.DataFrame({n: pd.Series(data.draw(draws[n]), dtype=k) for n, k in enumerate(kinds)})
    s = strew.Segments.from_keys(*(frame[n] for n in frame), sort=sort)
    kept = frame.dropna()
    distinct = kept.drop_duplicates()
    distinct = distinct.sort_values(list(frame)) if sort else distinct
    numbers = {row: n for n, row in enumerate(distinct.itertuples(index=False))}
    assert s.ids.tolist() == [numbers.get(row, -1) for row in frame.itertuples(index=False)]
    assert s.counts.sum() == len(kept)
    for n, key in enumerate(s.keys):
        assert pd.Series(key).tolist() == distinct[n].tolist()
        assert not key.flags.writeable


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("holder", [list, pa.array, pl.Series])
@pytest.mark.parametrize(
    "other",
    [["b", "a", None, "b"], [datetime.date(2020, 1, n) if n else None for n in (2, 1, 0, 2)]],
)
def test_integers_beside_strings_or_dates_in_either_order(holder, other):
    numbers, other = i64([1, 2, 1, 1]), holder(other)
    for s, sums in (
        (strew.Segments.from_keys(numbers, other), [9, 2]),
        (strew.Segments.from_keys(other, numbers), [2, 9]),
    ):
        assert strew.segment_reduce(np.int32([1, 2, 4, 8]), s).tolist() == sums
        assert_same(pickle.loads(pickle.dumps(s)).keys, s.keys)


def test_a_matrix_is_assembled_again_from_a_kept_pattern():
    s = strew.Segments.from_keys(np.int32([1, 0, 1]), np.int32([2, 5, 2]))
    assert_same(s.keys, (np.int32([0, 1]), np.int32([5, 2])))
    assert strew.segment_reduce([1.0, 2, 4], s).tolist() == [2, 5]


def test_refusals():
    with pytest.raises(TypeError, match="at least one key"):
        strew.Segments.from_keys()
    for other in [1, 2], [[1]]:
        with pytest.raises(ValueError, match=r"keys must (be of one length|have one shape)"):
            strew.Segments.from_keys([1], other)


@pytest.mark.parametrize("form", ["T", "O", "U", "bytes", "mixed", "arrow"])
def test_sorted_strings_ascend_by_code_point_however_long_their_common_start(form):
    rng = np.random.default_rng(0)
    letters = ["", "a", "b", "\0", "\x7f", "é", "\uffff", "\U0001f600"]
    letters = [letter for letter in letters if form != "U" or letter != "\0"]  # U drops a last NUL.
    ends = ["".join(letters[n] for n in row) for row in rng.integers(0, len(letters), (60, 3))]
    words = list({"a" * start + end: 0 for start in (6, 0, 7, 5, 8, 13, 14, 300) for end in ends})
    if form in ("bytes", "mixed"):
        held = [w.encode() if form == "bytes" or n % 2 else w for n, w in enumerate(words)]
        column = np.array(held, object)
    else:
        column = pa.array(words) if form == "arrow" else np.array(words, form)
    ids = strew.Segments.from_keys(column).ids
    assert [words[n] for n in np.argsort(ids)] == sorted(words)


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize("late", [7, 8, 99, -1])
def test_a_small_key_that_first_comes_late(late, sort):
    keys = np.random.default_rng(0).choice([9, 3, 7], 40_000)
    keys[-1] = late
    groups = strew.Segments.from_keys(keys, sort=sort)
    assert groups.keys[0].tolist() == (sorted if sort else list)(dict.fromkeys(keys.tolist()))
    assert (groups.keys[0][groups.ids] == keys).all()
