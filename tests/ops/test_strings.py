import itertools
import sys
import tracemalloc

import farmhash
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import strew

from ..support import assert_same, i64, on_the_host, raises_exactly, require

pytestmark = on_the_host

STR = np.dtypes.StringDType()
OPS = {
    "string_split": lambda x: strew.string_split(x).values,
    "string_ngrams": lambda x: strew.string_ngrams(x, [0, len(x)], 1).values,
    "string_to_hash_bucket": lambda x: strew.string_to_hash_bucket(x, 2**63),
}
each_op = pytest.mark.parametrize("op", OPS)

NULLABLE = {
    "list": list,
    "tuple": tuple,
    "objects": lambda x: np.array(x, object),
    "StringDType with nulls": lambda x: np.array(x, np.dtypes.StringDType(na_object=None)),
    "pandas": pd.Series,
    "pandas objects": lambda x: pd.Series(x, dtype=object),
    "pandas string": lambda x: pd.Series(x, dtype="string"),
    "pandas category": lambda x: pd.Series(x, dtype="category"),
    "arrow": pa.array,
    "arrow sliced": lambda x: pa.array(["cut", *x], pa.large_string())[1:],
    "arrow chunks": lambda x: pa.chunked_array([x[:1], x[1:]], pa.string()),
    "arrow dictionary": lambda x: pa.array(x).dictionary_encode(),
    "arrow dictionary chunks": lambda x: pa.chunked_array([x]).dictionary_encode(),
    "polars": pl.Series,
    "polars category": lambda x: pl.Series(x, dtype=pl.Categorical),
}
FORMS = NULLABLE | {
    "StringDType": lambda x: np.array(x, STR),
    "strided": lambda x: np.array(x[::-1], object).repeat(2).astype(STR)[::-2],
}


def argument(op):
    return "tokens" if op == "string_ngrams" else "strings"


def split(*arguments, **options):
    return strew.string_split(*arguments, **options).to_ragged().to_lists()


def ngrams(rows, widths, **options):
    return strew.string_ngrams(*strew.Ragged.from_lists(rows), widths, **options).to_lists()


def test_split_gives_a_sparse_matrix_that_keeps_trailing_empty_rows(backend):
    indices, values, shape = strew.string_split(["", "a  bc", " d", ""])
    assert_same((indices, values), (i64([[1, 0], [1, 1], [2, 0]]), np.array(["a", "bc", "d"], STR)))
    assert shape == (4, 2)


def test_split_can_keep_empty_tokens_but_an_empty_string_has_none(backend):
    assert split([",a;,", "", ","], ",;", skip_empty=False) == [["", "a", "", ""], [], ["", ""]]


def test_split_never_cuts_a_character(backend):
    assert split(["né😀\n"], "") == [["n", "é", "😀", "\n"]]
    # é and è share their first byte, and é and © their last.
    assert split(["aèb©céd"], "é") == [["aèb©c", "d"]]


def test_bytes_stay_bytes_and_an_invalid_one_is_a_character(backend):
    assert split([b"\xc3\xa9\xff\xc3"], "") == [[b"\xc3\xa9", b"\xff", b"\xc3"]]
    assert split(np.array([b"a\xffb c"]), b"\xff") == [[b"a", b"b c"]]
    assert ngrams([[b"\xff", b"\0"]], 2, separator="é") == [[b"\xff\xc3\xa9\0"]]


def test_ngrams_come_in_the_order_of_the_widths(backend):
    assert ngrams([[], ["a", "b", "c"], []], [3, 1]) == [[], ["a b c", "a", "b", "c"], []]


def test_padding_is_at_most_one_short_of_the_width(backend):
    pads = {"separator": "", "left_pad": "<", "right_pad": ">"}
    assert ngrams([["a"], []], [1, 2], pad_width=10**30, **pads) == [["a", "<a", "a>"], ["<>"]]
    assert ngrams([["a"]], 3, pad_width=-1, **pads) == [["<<a", "<a>", "a>>"]]
    assert ngrams([["a"], []], 5, pad_width=1, preserve_short=True, **pads) == [["<a>"], []]


def test_buckets_are_tensorflows_and_keep_the_shape(backend):
    # What tf.fingerprint gives for "a" to "d".
    known = [12917804110809363939, 11795596070477164822, 11430444447143000872, 4470636696479570465]
    for buckets in 1, 10, 2**32 + 1, 2**63 - 1, 2**63:
        want = i64([number % buckets for number in known]).reshape(2, 2)
        assert_same(strew.string_to_hash_bucket([["a", "b"], ["c", "d"]], buckets), want)
    assert_same(strew.string_to_hash_bucket("a", 10), i64(9))
    assert_same(strew.string_to_hash_bucket(np.array([["a", "b"], ["c", "d"]]).T, 10)[1], [2, 5])


@each_op
def test_no_strings(backend, op):
    want = np.empty(0, np.int64 if op == "string_to_hash_bucket" else STR)
    for nothing in [], np.array([], "U"), pd.Series([]), pa.array([], pa.string()):
        assert_same(OPS[op](nothing), want)


@each_op
@pytest.mark.parametrize("form", FORMS)
def test_every_container_keeps_nuls_and_other_scripts(backend, op, form):
    texts = ["a\0b", "né😀", "end\0", "long" * 100]
    hashes = i64([farmhash.fingerprint64(text.encode()) % 2**63 for text in texts])
    want = hashes if op == "string_to_hash_bucket" else np.array(texts, STR)
    assert_same(OPS[op](FORMS[form](texts)), want)


@each_op
@pytest.mark.parametrize("dtype", ["<U9", ">U9", "S9"])
def test_fixed_width_strings_give_variable_width_ones(backend, op, dtype):
    texts = [b"a\0b", b"\xff"] if dtype == "S9" else ["a\0b", "é"]
    assert_same(OPS[op](np.array(texts, dtype)), OPS[op](texts))


@pytest.mark.parametrize("form", NULLABLE)
def test_a_null_has_no_tokens_and_is_an_error_elsewhere(backend, form):
    column = NULLABLE[form](["a b", None, "c"])
    assert split(column, skip_empty=False) == [["a", "b"], [], ["c"]]
    for op in "string_ngrams", "string_to_hash_bucket":
        message = f"{op}: {argument(op)}[1] is null. Fill or remove nulls first."
        with raises_exactly(ValueError, message):
            OPS[op](column)


def test_a_column_of_nulls_alone_has_no_tokens(backend):
    for column in pd.Series([np.nan] * 2), pa.nulls(2), pl.Series([None] * 2):
        assert split(column) == [[], []]


@each_op
def test_what_is_not_text_is_refused_by_position(backend, op):
    name = f"{op}: {argument(op)}"
    with raises_exactly(TypeError, f"{name}[1] is of type int, but must be a string."):
        OPS[op](["a", 1])
    with raises_exactly(TypeError, f"{name}[1] is of type bytes, but earlier entries are str."):
        OPS[op](["a", b"b"])
    with raises_exactly(TypeError, f"{name} must be strings, but the dtype is int64."):
        OPS[op](i64([1]))
    for texts in ["é", "a\ud800"], np.array(["é", "a\ud800"]):
        with raises_exactly(ValueError, rf"{name}[1] has '\ud800', which is not valid in UTF-8."):
            OPS[op](texts)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: split("a b"), ValueError, r"strings has shape \(\), but must be 1-D"),
        (lambda: split(["a"], [","]), TypeError, "delimiters must be a string"),
        (lambda: split(["a"], b"\xff"), ValueError, "delimiters has .* not valid in UTF-8"),
        (lambda: ngrams([["a"]], [1, 0]), ValueError, r"widths\[1\] is 0, but must be at least 1"),
        (lambda: ngrams([["a"]], 2**64), ValueError, r"widths\[0\] is \d+, but the limit"),
        (lambda: ngrams([["a"]], 1.0), TypeError, r"widths\[0\] must be an integer"),
        (lambda: ngrams([["a"]], 1, pad_width=-2), ValueError, "pad_width is -2"),
        (lambda: strew.string_ngrams(["a"], [0, 2], 1), ValueError, "there are 1 tokens"),
        (lambda: strew.string_to_hash_bucket(["a"], 0), ValueError, "num_buckets is 0"),
        (lambda: strew.string_to_hash_bucket(["a"], 2**64), ValueError, "but the limit is"),
    ],
)
def test_bad_options(backend, call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize(
    ("row", "widths", "options"),
    [
        (["a"], 2**60, {"pad_width": -1}),
        (["a"], 10**7, {"pad_width": -1}),
        (["a"], 10**7, {"pad_width": -1, "separator": "", "left_pad": "<"}),
        (["a"], 2**60, {"pad_width": 10**15, "preserve_short": True}),
        (["a" * 10**7], 10**7, {"pad_width": -1, "separator": ""}),
    ],
)
def test_huge_ngrams_are_refused_before_they_are_made(backend, row, widths, options):
    with pytest.raises(MemoryError, match="string_ngrams: the result needs"):
        ngrams([row], widths, **options)


def test_huge_widths_with_a_small_result_work(backend):
    assert ngrams([["a", "b"]], 2**60) == [[]]
    assert ngrams([["a", "b"]], 2**60, preserve_short=True) == [["a b"]]
    assert ngrams([["a"]], 2 * 10**15 + 1, pad_width=10**15, separator="") == [["a"]]


def test_text_too_large_to_split_is_refused(backend):
    with pytest.raises(MemoryError, match="string_split: the text needs"):
        strew.string_split(["a" * 10**8] * 10**6)


@each_op
@pytest.mark.parametrize("form", ["list", "pandas", "arrow", "polars"])
def test_memory_follows_the_text_not_the_longest_row(backend, op, form):
    column = FORMS[form](["a"] * 2000 + ["b" * 100_000])  # 800 MB at a fixed width.
    tracemalloc.start()
    try:
        OPS[op](column)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


def test_tensors_give_tensors(backend):
    tokens = strew.string_split(strew.tensor(["a b"]))
    grams = strew.string_ngrams(["a", "b"], strew.tensor([0, 2]), 2)
    ids = strew.string_to_hash_bucket(tokens.values, 10)
    for result in *tokens[:2], *grams, ids:
        assert isinstance(result, strew.Tensor)
        assert result.backend == backend
    assert (grams.to_lists(), ids.numpy().tolist()) == ([["a b"]], [9, 2])


@each_op
def test_the_host_backends_run_them_and_others_record_a_fallback(backend, op):
    with strew.profile() as profile:
        OPS[op](["a"])
    (record,) = profile.records
    assert (record.fallback is None) == (record.backend == backend)
    if op != "string_to_hash_bucket":  # On cpu, that depends on how pyfarmhash was built.
        assert (record.backend == backend) == (backend in ("cpu", "reference"))


def test_a_pyfarmhash_that_hides_its_functions_gives_the_same_buckets(monkeypatch):
    require("cpu")
    fingerprint = farmhash.fingerprint64
    monkeypatch.setattr(farmhash, "fingerprint64", lambda text: fingerprint(text))
    with strew.profile() as profile:
        assert strew.string_to_hash_bucket(["a"], 10, backend="cpu").tolist() == [9]
    assert profile.records[0].fallback == "this pyfarmhash hides its C++ functions"


def test_a_missing_pyfarmhash_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "farmhash", None)
    with pytest.raises(ImportError, match=r'pip install "strew\[text\]"'):
        strew.string_to_hash_bucket(["a"], 10)


LETTERS = "a ,]^\\-\0\né©€😀"
# Whole characters, and the pieces of cut, overlong, surrogate and out-of-range ones.
PIECES = [c.encode() for c in LETTERS] + [
    bytes([n]) for n in b"\x80\x90\xa0\xa9\xc0\xc3\xe0\xed\xf0\xf4"
]


def texts(as_bytes, most):
    pieces = st.lists(st.sampled_from(PIECES if as_bytes else LETTERS), max_size=most)
    return pieces.map((b"" if as_bytes else "").join)


def draw_array(data, items, as_bytes):
    return np.array(items, object if as_bytes or data.draw(st.booleans()) else STR)


def characters(text):
    if isinstance(text, str):
        return list(text)
    return [c.encode(errors="surrogateescape") for c in text.decode(errors="surrogateescape")]


def split_slowly(text, delimiters, skip_empty):
    if not text or not delimiters:
        return characters(text)
    tokens = [text[:0]]
    for character in characters(text):
        if character in characters(delimiters):
            tokens.append(text[:0])
        else:
            tokens[-1] += character
    return [token for token in tokens if token or not skip_empty]


@given(data=st.data(), as_bytes=st.booleans(), skip_empty=st.booleans())
def test_split_against_a_loop(backend, data, as_bytes, skip_empty):
    # Repeats carry characters across the cpu kernel's blocks of 64 bytes.
    rows = st.builds(lambda text, n: text * n, texts(as_bytes, 12), st.sampled_from([1, 13]))
    rows = data.draw(st.lists(rows, min_size=1, max_size=4))
    delimiters = data.draw(texts(as_bytes, 3))
    got = strew.string_split(draw_array(data, rows, as_bytes), delimiters, skip_empty=skip_empty)
    want = [split_slowly(row, delimiters, skip_empty) for row in rows]
    assert got.values.tolist() == list(itertools.chain(*want))
    assert got.indices.tolist() == [[r, c] for r, row in enumerate(want) for c in range(len(row))]
    assert got.shape == (len(rows), max(map(len, want)))


def ngrams_slowly(row, widths, separator, left_pad, right_pad, pad_width, preserve_short):
    grams = []
    for width in widths:
        pad = width - 1 if pad_width == -1 else min(pad_width, width - 1)
        padded = [left_pad] * pad + row + [right_pad] * pad
        grams += [separator.join(padded[n : n + width]) for n in range(len(padded) - width + 1)]
    if preserve_short and row and not grams:
        return [separator.join([left_pad] * pad_width + row + [right_pad] * pad_width)]
    return grams


@given(data=st.data(), as_bytes=st.booleans(), pad_width=st.integers(-1, 4), short=st.booleans())
def test_ngrams_against_a_loop(backend, data, as_bytes, pad_width, short):
    word = texts(as_bytes, 4)
    rows = data.draw(
        st.lists(st.lists(word, max_size=5), max_size=4).filter(lambda x: any(x) or not as_bytes)
    )
    widths = data.draw(st.lists(st.integers(1, 7), max_size=3))
    options = {name: data.draw(word) for name in ("separator", "left_pad", "right_pad")}
    options |= {"pad_width": pad_width, "preserve_short": short}
    tokens = draw_array(data, list(itertools.chain(*rows)), as_bytes)
    got = strew.string_ngrams(tokens, np.cumsum([0, *map(len, rows)]), widths, **options)
    assert got.to_lists() == [ngrams_slowly(row, widths, **options) for row in rows]


@given(data=st.data(), as_bytes=st.booleans(), buckets=st.integers(1, 2**63))
def test_buckets_against_a_loop(backend, data, as_bytes, buckets):
    items = data.draw(st.lists(texts(as_bytes, 70), max_size=4))
    want = [farmhash.fingerprint64(x if as_bytes else x.encode()) % buckets for x in items]
    assert_same(strew.string_to_hash_bucket(draw_array(data, items, as_bytes), buckets), i64(want))
