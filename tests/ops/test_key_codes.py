"""One column of keys as dense codes."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from strew._engine.dispatch import Call
from strew._ops.keys import key_codes

WORDS = [None, "é", "", "b" * 20, None, "é", "Z"]
NUMBERS = [None, 5, 0, 3, None, 5, 1]
FLOATS = np.array(NUMBERS, float)
COLUMNS = {
    "list": WORDS,
    "objects": np.array(WORDS, object),
    "T": np.array(WORDS, np.dtypes.StringDType(na_object=None)),
    "arrow": pa.array(WORDS),
    "arrow views": pa.chunked_array([WORDS[:2], WORDS[2:]], pa.string_view()),
    "pandas": pd.Series(WORDS, dtype="string[python]"),
    "pandas arrow": pd.Series(WORDS, dtype="string[pyarrow]"),
    "categorical": pd.Categorical(WORDS),
    "polars": pl.Series(WORDS),
    "polars categorical": pl.Series(WORDS, dtype=pl.Categorical),
    "list of numbers": NUMBERS,
    "list of floats": FLOATS.tolist(),
    "nullable": pd.array(NUMBERS, "UInt8"),
    "arrow numbers": pa.array(NUMBERS),
    "masked": np.ma.array([1, 5, 0, 3, 9, 5, 1], mask=np.isnan(FLOATS)),
    "float16": FLOATS.astype(np.float16),
    "times": np.array(NUMBERS, "M8[s]"),
}


def codes_of(column, sort, backend="cpu"):
    with Call("op", backend) as call:
        return key_codes(call, "key", column, sort=sort)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
@pytest.mark.parametrize("sort", [False, True])
@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_it_matches_pandas(column, sort, backend):
    codes, values, missing, _ = codes_of(column, sort, backend)
    is_text = values.dtype.kind in "OT"
    want, distinct = pd.factorize(np.array(WORDS, object) if is_text else FLOATS, sort=sort)
    assert (codes.dtype.kind, codes.tolist()) == ("i", want.tolist())
    assert (values if is_text else values.astype(np.int64)).tolist() == distinct.tolist()
    assert missing.tolist() == (want < 0).tolist()


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["a", "z", "a"], ["z", "unused", "a"]),
        pd.Categorical(["a", "z", "a"], pd.Index(["z", "unused", "a"], object)),
        pl.Series(["a", "z", "a"], dtype=pl.Enum(["z", "unused", "a"])),
        pa.DictionaryArray.from_arrays([1, 2, 1], ["z", "a", "z"]),
        pa.DictionaryArray.from_arrays([1, 0, 1], ["z", "a", None]),
    ],
)
def test_a_categorical_sorts_by_its_categories(column):
    codes, values, missing, _ = codes_of(column, True)
    assert (codes.tolist(), values.tolist(), missing) == ([1, 0, 1], ["z", "a"], None)


@pytest.mark.parametrize(
    "column", [[], [None], pa.array([None], pa.string()), pl.Series([None], dtype=pl.String)]
)
def test_no_keys(column):
    codes, values, *_ = codes_of(column, True)
    assert (codes.tolist(), len(values)) == ([-1] * len(column), 0)
