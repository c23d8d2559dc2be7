"""Strings take memory in proportion to their text, and too much text is refused beforehand."""

import collections

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import strew
from strew._base import limits

from ..support import on_the_host, run_python
from .support import MEGABYTE, measured

pytestmark = on_the_host

T = np.dtypes.StringDType
N = 3000  # Padded, the strings below take 36 MB.
LONG = "x" * N
SKEWED = ["a"] * (N - 1) + [LONG]
EACH = np.arange(N)

# Each gives the strings back, in order.
MOVES = {
    "gather": lambda x: strew.gather(x, EACH),
    "gather_nd": lambda x: strew.gather_nd(x, EACH[:, None]),
    "scatter_nd": lambda x: strew.scatter_nd(EACH, x, (N,), reduce="last"),
    "sparse_to_dense": lambda x: strew.sparse_to_dense(EACH, x, (N,)),
    "scatter_update": lambda x: strew.scatter_update(x, EACH, x),
    "scatter_along_axis": lambda x: strew.scatter_along_axis(x, EACH, x, 0),
    "segment_reduce": lambda x: strew.segment_reduce(x, EACH, reduce="first"),
    "sparse_segment_reduce": lambda x: strew.sparse_segment_reduce(x, EACH, EACH, reduce="last"),
    "ragged_gather": lambda x: strew.ragged_gather(x, [0, N], [0]).values,
    "ragged_to_dense": lambda x: strew.ragged_to_dense(x, [0, N])[0],
    "fill_empty_rows": lambda x: strew.sparse_fill_empty_rows(EACH[:, None], x, (N,), None)[1],
    "sparse_coalesce": lambda x: strew.sparse_coalesce(EACH, x, (N,), reduce="last").values,
    "dense_to_sparse": lambda x: strew.dense_to_sparse(x).values,
    "reshape": lambda x: strew.reshape(x, -1),
    "tensor": lambda x: strew.tensor(x).numpy(),
    "to_sparse": lambda x: strew.Ragged(x, [0, N]).to_sparse().values,
}


@pytest.mark.parametrize("move", MOVES)
@pytest.mark.parametrize("items", [SKEWED, [x.encode() for x in SKEWED]], ids=["str", "bytes"])
def test_one_long_string_does_not_pad_the_others(backend, move, items):
    result, peak = measured(MOVES[move], items)
    assert result.tolist() == items
    assert peak < 2 * MEGABYTE


@pytest.mark.parametrize(
    "hold",
    [
        tuple,
        collections.deque,
        lambda x: [[item] for item in x],
        lambda x: [np.array([item]) for item in x],
        lambda x: list(map(np.str_, x)),
        lambda x: [b"a", *x[1:]],
        lambda x: np.array(x, object),
        pd.Series,
        lambda x: pd.Series([np.array([item]) for item in x]),
        pd.Categorical,
        pa.array,
        pl.Series,
    ],
)
def test_nor_does_it_in_any_container(hold):
    strew.gather(hold(["a"]), [0])  # Imports what it needs.
    result, peak = measured(strew.gather, hold(SKEWED), EACH)
    assert result.ravel().tolist() == SKEWED
    assert peak < 2 * MEGABYTE


@pytest.mark.parametrize("odd", [None, "b\0", "\ud800", b"\xff"])
def test_what_only_objects_can_hold_is_kept(odd):
    for items in [odd, *SKEWED], [*SKEWED, odd]:
        result, peak = measured(strew.gather, items, np.arange(N + 1))
        assert result.tolist() == items
        assert peak < 2 * MEGABYTE


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ([1.5] * N + [LONG], r"x\[0\] is 1.5, but other entries are strings"),
        ([*SKEWED, 7], rf"x\[{N}\] is 7, but other entries are strings"),
        ([*SKEWED, ["b"]], "x is not rectangular"),
    ],
)
def test_a_bad_list_is_refused_without_being_padded(items, message):
    def attempt():
        with pytest.raises(ValueError, match=message):
            strew.gather(items, [0])

    assert measured(attempt)[1] < 2 * MEGABYTE


def test_lists_that_pad_cheaply_keep_a_fixed_width():
    assert strew.gather(["a", LONG], [0]).dtype == f"U{N}"
    assert strew.gather([b"a"] * 100_000 + [b"x" * 100], [0]).dtype == "S100"
    assert strew.gather(["x" * 500, "y" * 1000] * 2000, [0]).dtype == "U1000"
    assert strew.gather(SKEWED, [0]).dtype == T()


def test_unpadded_bytes_are_filled_with_bytes():
    items = [x.encode() for x in SKEWED]
    assert strew.gather(items, [0, -1], mode="drop").tolist() == [b"a", b""]
    assert strew.gather(items, [-1], mode="drop", default_value="é").tolist() == ["é".encode()]


def test_a_long_update_or_default_does_not_pad_a_list():
    short = ["a"] * N
    for call in (
        lambda: strew.scatter_update(short, [N - 1], [LONG]),
        lambda: strew.scatter_update(short, EACH, SKEWED),
        lambda: strew.scatter_update(short, EACH, np.array(SKEWED, object)),
        lambda: strew.gather(short[1:], EACH, mode="drop", default_value=LONG),
        lambda: strew.ragged_to_dense(short[1:], [0, N - 1], LONG, shape=(1, N))[0],
    ):
        result, peak = measured(call)
        assert result.tolist() == SKEWED
        assert peak < 2 * MEGABYTE


@pytest.mark.parametrize(("x", "updates"), [("a", SKEWED), (LONG, np.array(["a"] * N))])
def test_updates_are_not_padded_to_the_width_of_x(x, updates):
    result, peak = measured(strew.scatter_update, np.array([x, "b"]), 0 * EACH, updates)
    assert (result.tolist(), result.dtype) == ([updates[-1], "b"], f"U{N}")
    assert peak < 2 * MEGABYTE


TEXT = "é" * 20_000  # As many characters as there are copies below would fit, but not the bytes.
COPIES = 2000
ONE, ZEROS, ALL = np.array([TEXT], T()), np.zeros(COPIES, int), np.arange(COPIES)
SHORT, WIDE = np.array(["a"], T()), np.broadcast_to(ONE, COPIES)
NULLS = np.array([TEXT, None], T(na_object=None))
TOO_MUCH_TEXT = [
    ("gather", (ONE, ZEROS), {}),
    ("gather", (NULLS, ZEROS), {}),
    ("gather", (np.array([TEXT] + ["a"] * 5000, T()), ZEROS), {}),
    ("gather", (WIDE, ALL), {}),
    ("gather", (SHORT, ZEROS - 1), {"mode": "drop", "default_value": TEXT}),
    ("gather", (ONE, ZEROS), {"out": np.empty(COPIES, T())}),
    ("gather", ([TEXT] * COPIES, [0]), {}),
    ("gather", ([TEXT] * COPIES + [""] * 100_000, [0]), {}),
    ("gather_nd", (ONE, ZEROS[:, None]), {}),
    ("scatter_nd", (ALL, ONE.reshape(()), COPIES), {"reduce": "last"}),
    ("scatter_nd", (ALL, np.array([TEXT] * COPIES, object), COPIES), {"dtype": T()}),
    ("sparse_to_dense", ([0], SHORT, 2 * 10**6, TEXT), {}),
    ("scatter_update", (np.empty(COPIES, T()), ALL, TEXT), {}),
    ("scatter_update", (WIDE, [0], "a"), {}),
    ("scatter_along_axis", (np.empty(COPIES, T()), ALL, ONE, 0), {}),
    ("segment_reduce", (SHORT, [0], COPIES), {"reduce": "first", "default_value": TEXT}),
    (
        "segment_reduce",
        (NULLS, [0, 0], COPIES),
        {"reduce": "first", "default_value": TEXT, "skip_nan": True},
    ),
    ("sparse_segment_reduce", (ONE, ZEROS, ALL), {"reduce": "first"}),
    ("one_hot", ([0], COPIES, "a", TEXT), {"dtype": T()}),
    ("one_hot", (ZEROS, 1, TEXT), {"dtype": T()}),
    ("ragged_gather", (ONE, [0, 1], ZEROS), {}),
    ("ragged_gather", (WIDE, [0, COPIES], ZEROS[:1000]), {}),
    ("ragged_to_dense", (SHORT, [0, 1], TEXT), {"shape": (1, 2 * 10**6)}),
    ("ragged_to_dense", (SHORT[None], [0, 1], TEXT), {"shape": (1, 1, COPIES)}),
    ("sparse_fill_empty_rows", ([[0]], SHORT, (10**6,), TEXT), {}),
    ("sparse_coalesce", (ALL, ONE.reshape(()), (COPIES,)), {"reduce": "last"}),
    ("dense_to_sparse", (WIDE,), {}),
    ("reshape", (WIDE, -1), {}),
    ("tensor", (WIDE,), {}),
    ("string_split", (WIDE,), {}),
    ("string_ngrams", (ONE, [0, 1], [1] * COPIES), {}),
]


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(limits, "_machine_memory", lambda: 64 * MEGABYTE)


@pytest.mark.parametrize(("op", "arguments", "options"), TOO_MUCH_TEXT)
def test_too_much_text_is_refused_beforehand(backend, little_memory, op, arguments, options):
    def attempt():
        with pytest.raises(MemoryError, match=f"^{op}: .* needs .* may use 64.0 MiB"):
            getattr(strew, op)(*arguments, **options)

    assert measured(attempt)[1] < 8 * MEGABYTE


def test_text_that_fits_is_not_refused(little_memory):
    table = np.array([TEXT, "a"], T())
    assert strew.gather(table, np.ones(100_000, int)).tolist() == ["a"] * 100_000
    assert len(strew.gather(table, ZEROS[:1000])) == 1000
    # The default would be too much if any cell kept it.
    assert strew.sparse_to_dense(ALL, SHORT.reshape(()), COPIES, TEXT).tolist() == ["a"] * COPIES


def test_long_scalars_reach_every_cell_whole():
    on, off = "p" * 40, "q" * 300
    assert strew.one_hot([1, 0], 2, on, off, dtype=T()).tolist() == [[off, on], [on, off]]
    assert strew.scatter_update(np.array([off] * 2, T()), [1], on).tolist() == [off, on]


@pytest.mark.parametrize(
    "call",
    [
        "strew.string_split(words)",
        "strew.string_split(words, backend='reference')",
        "strew.string_ngrams(words, [0, len(words)], 1)",
        "strew.ragged_to_dense([], [0, 0], words[0], shape=(1, len(words)))",
    ],
)
def test_the_first_string_result_is_freed(call):
    code = f"""
        import tracemalloc, strew
        strew.get_backend()
        words = ["w" * 200] * 50_000
        tracemalloc.start()
        {call}
        print(*tracemalloc.get_traced_memory())
    """
    kept, peak = map(int, run_python(code).split())
    assert kept < 2 * MEGABYTE < 8 * MEGABYTE < peak
