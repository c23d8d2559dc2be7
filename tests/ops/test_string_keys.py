"""`unique` and `lookup` of strings and categoricals, however they are held."""

import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import strew

from ..support import assert_same, cpu_setup, i64, raises_exactly, run_python

pytestmark = pytest.mark.falls_back_on("webgl")
TEXT = np.dtypes.StringDType()


def draw_words(count, distinct, seed=0):
    """Of every size at which the kernels change course, and alike but for one character."""
    rng, pool = np.random.default_rng(seed), []
    for size in rng.choice([*range(36), 47, 48, 49, 64, 65, 300, 2100], distinct):
        word = ["a"] * size
        if size:
            word[rng.integers(size)] = rng.choice(list("bcdefghé€𝄞"))
        pool.append("".join(word))
    return [pool[n] for n in rng.integers(0, distinct, count)]


def chunked(column):
    cuts = [0, 0, 1, 7, len(column) // 2, len(column)]
    return pa.chunked_array([column[a:b] for a, b in pairwise(cuts)])


def encoded(words):
    return [word.encode() for word in words]


def each_chunk_encoded(words):
    return pa.chunked_array([part.dictionary_encode() for part in chunked(pa.array(words)).chunks])


# How to make each from a list, and the dtype of its distinct values. None is its own.
HOLDERS = {
    "list": (list, TEXT),
    "tuple of bytes": (lambda words: tuple(encoded(words)), object),
    "objects": (lambda words: np.array(words, object), None),
    "U": (np.array, None),
    "U, swapped": (lambda words: np.array(words, ">U2100")[::-1].copy()[::-1], "U2100"),
    "S": (lambda words: np.array(encoded(words)), None),
    "T": (lambda words: np.array(words, object).repeat(2).astype(TEXT)[::2], None),
    **{
        f"arrow {kind}": (lambda words, kind=kind: pa.array(["x", *words], kind)[1:], object)
        for kind in [pa.string(), pa.large_string(), pa.string_view(), pa.binary()]
    },
    "arrow chunks": (lambda words: chunked(pa.array(words, pa.large_binary())), object),
    "arrow chunks of views": (lambda words: chunked(pa.array(words, pa.binary_view())), object),
    "arrow dictionary": (lambda words: chunked(pa.array(words).dictionary_encode()), object),
    "arrow dictionaries": (each_chunk_encoded, object),
    "pandas objects": (lambda words: pd.Series(words, dtype=object), object),
    "pandas python": (lambda words: pd.Series(words, dtype="string[python]"), object),
    "pandas arrow": (lambda words: pd.Index(words, dtype="string[pyarrow]"), object),
    "pandas categorical": (lambda words: pd.Series(words, dtype="category"), object),
    "polars": (lambda words: pl.Series(["x", *words[:5]]).append(pl.Series(words[5:]))[1:], object),
    "polars binary": (lambda words: pl.Series(encoded(words)), object),
    "polars categorical": (lambda words: pl.Series(words, dtype=pl.Categorical), object),
    "polars enum": (lambda words: pl.Series(words, dtype=pl.Enum(sorted({"?", *words}))), object),
}
each_holder = pytest.mark.parametrize(("make", "dtype"), HOLDERS.values(), ids=HOLDERS)


def as_text(values):
    return [x.decode() if isinstance(x, bytes) else x for x in values.tolist()]


def check_unique(x, words):
    values, inverse, index, counts = strew.unique(x, return_index=True, return_counts=True)
    codes, distinct = pd.factorize(np.array(words, object))
    assert as_text(values) == distinct.tolist()
    assert_same((inverse, index, counts), (codes, *np.unique(codes, True, False, True)[1:]))
    return values


def positions(words, vocabulary, default=-1):
    first = {word: n for n, word in reversed(list(enumerate(vocabulary)))}
    return i64([first.get(word, default) for word in words])


@each_holder
def test_unique_matches_pandas(backend, make, dtype):
    x = make(words := draw_words(1500, 400))
    assert check_unique(x, words).dtype == (x.dtype if dtype is None else dtype)


@each_holder
def test_lookup_gives_first_positions(backend, make, dtype):
    words, known = draw_words(1100, 300), draw_words(600, 300, seed=1)
    expected = positions(words, known, 7)
    for values, vocabulary in (make(words), known), (words, make(known)):
        assert_same(strew.lookup(values, vocabulary, default_value=7), expected)
    assert_same(strew.lookup(make(words), strew.Vocabulary(make(known)), default_value=7), expected)


@pytest.mark.parametrize("distinct", [3, 2000, 90_000])
@pytest.mark.parametrize("order", ["random", "sorted"])
def test_tables_that_grow_and_threads_that_share_them(distinct, order):
    numbers = np.random.default_rng(0).integers(0, distinct, 120_000)
    words = [
        f"{n:0{n % 29}}" for n in (np.sort(numbers) if order == "sorted" else numbers).tolist()
    ]
    column, expected = pa.array(words), positions(words, words[::2])
    for threads, shrink in (1, 0), (3, 8):
        with cpu_setup("baseline", threads, shrink), strew.use_backend("cpu", strict=True):
            check_unique(column, words)
            assert_same(strew.lookup(column, words[::2]), expected)


@pytest.mark.parametrize("make", [list, pa.array, pl.Series, lambda x: np.array(x, object)])
def test_nuls_count(backend, make):
    words = ["\0" * n for n in range(20)] + ["a" + "\0" * n for n in range(20)]
    assert_same(strew.unique(make(words))[1], np.arange(40))


def test_slices_of_strings(backend):
    x = np.array([["a", "bc"], ["ab", "c"], ["a", "bc"]])
    assert_same(strew.unique(x, axis=0), (x[:2], i64([0, 1, 0])))
    assert_same(strew.unique(x.T, axis=1), (x.T[:, :2], i64([0, 1, 0])))
    assert_same(strew.lookup(x, ["c", "a"]), i64([[1, -1], [-1, 0], [1, -1]]))


class Caseless(str):
    def __eq__(self, other):
        return self.lower() == other.lower()

    def __hash__(self):
        return hash(self.lower())


@pytest.mark.parametrize(
    ("x", "inverse"),
    [
        (np.array(["a", None, "a", None], object), [0, 1, 0, 1]),
        (["a", "\udcff", "a"], [0, 1, 0]),
        (np.array(["a", "\udcff", "a"]), [0, 1, 0]),
        (np.array([b"\xff", "\udcff"], object), [0, 0]),
        (np.array([Caseless("a"), Caseless("A")], object), [0, 0]),
        (np.array(["a", None, ""], np.dtypes.StringDType(na_object=None)), [0, 1, 2]),
        (["a", b"a", "b"], [0, 0, 1]),
    ],
)
def test_other_objects_fall_back_on_the_record(x, inverse):
    with strew.use_backend("cpu"), strew.profile() as profile:
        assert_same(result := strew.unique(x), strew.unique(x, backend="reference"))
        assert result[1].tolist() == inverse
    assert profile.records[0].backend == "reference"
    assert "not strings" in profile.records[0].fallback
    with strew.use_backend("cpu", strict=True), pytest.raises(strew.BackendError, match="strict"):
        strew.unique(x)


def test_a_list_that_only_starts_with_a_string_is_refused(backend):
    with strew.use_backend(backend), pytest.raises(ValueError, match=r"x\[1\] is 1, but other"):
        strew.unique(["a", 1])


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view()])
def test_a_null_is_refused_by_its_row(kind):
    column = pa.chunked_array([pa.array([None, "a"], kind)[1:], pa.array(["b", None], kind)])
    with raises_exactly(ValueError, "unique: x[2] is null. Fill or remove nulls first."):
        strew.unique(column)
    assert strew.lookup(column, ["", "a"]).tolist() == [1, -1, -1]


def test_offsets_beyond_the_bytes_are_refused():
    offsets = np.array([0, 1, 2], np.int32)
    column = pa.StringArray.from_buffers(2, pa.py_buffer(offsets), pa.py_buffer(b"ab"))
    offsets[1] = 10**9
    for call in lambda: strew.unique(column, backend="cpu"), lambda: strew.lookup(column, ["a"]):
        with pytest.raises(ValueError, match="changed an input"):
            call()


@pytest.mark.parametrize("make", [pa.array, pl.Series, pd.Categorical])
def test_only_distinct_values_become_objects(make):
    column = make([f"word {n % 5}" for n in range(100_000)])
    strew.unique(column, backend="cpu")
    tracemalloc.start()
    try:
        strew.unique(column, backend="cpu")
        assert tracemalloc.get_traced_memory()[1] < 500_000
    finally:
        tracemalloc.stop()


def test_one_huge_string_in_many_rows_is_not_copied_for_each():
    values, inverse = strew.unique(["x" * 2_000_000, "y"] * 100_000, backend="cpu")
    assert (len(values), inverse[-2:].tolist()) == (2, [0, 1])


def test_polars_needs_no_pyarrow():
    code = """
        import sys; sys.modules["pyarrow"] = None
        import polars as pl, strew
        print(strew.unique(pl.Series(["a" * 20, "b", "a" * 20]))[1])
    """
    assert run_python(code) == "[0 1 0]"


def test_a_registered_kernel_gets_plain_arrays():
    seen = []

    @strew.register_kernel("Lookup", "cpu")
    def lookup(inputs, backend, plan):
        seen.extend(x.tolist() for x in inputs)
        return np.zeros(plan.shape, np.int64)

    try:
        strew.lookup(pa.array(["a"]), pl.Series(["b", "a"]), backend="cpu")
    finally:
        strew.unregister_kernel("Lookup", "cpu")
    assert seen == [["a"], ["b", "a"], [0, 1]]


@pytest.mark.parametrize("repeats", [1, 5])  # More categories than rows, then fewer.
def test_categories_that_count_as_one_value(backend, repeats):
    codes = pa.array([4, 1, 0, 2, 3] * repeats, pa.uint8())
    x = pa.DictionaryArray.from_arrays(codes, [0.0, np.nan, -np.nan, 5.0, -0.0, 8.0])
    values, inverse, counts = strew.unique(x, return_counts=True)
    assert_same(values, np.array([-0.0, np.nan, 5.0]))
    assert_same((inverse, counts), (i64([0, 1, 0, 1, 2] * repeats), i64([2, 2, 1]) * repeats))
    assert_same(strew.lookup(x, [5, 0]), i64([1, -1, 1, -1, 0] * repeats))
    assert_same(strew.lookup([5, 0, 8], x), i64([4, 0, -1]))


@pytest.mark.parametrize("values", [np.int8([7, -3, 7]), np.array([5, 1, 5], "M8[s]")], ids=str)
def test_a_categorical_keeps_the_dtype_of_its_values(backend, values):
    for x in pd.Categorical(values), pa.array(values).dictionary_encode():
        assert_same(strew.unique(x), (values[:2], i64([0, 1, 0])))


def test_a_null_in_a_dictionary_matters_only_where_it_is_used():
    x = pa.DictionaryArray.from_arrays([0, 0, 1], ["a", None])
    assert strew.unique(x[:2])[0].tolist() == ["a"]
    with pytest.raises(ValueError, match=r"x\[2\] is null"):
        strew.unique(x)
