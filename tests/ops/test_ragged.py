import pickle
import random

import numpy as np
import pytest

import strew

from ..support import assert_same, f32, i32, i64

beyond_webgl = pytest.mark.falls_back_on("webgl")


@beyond_webgl
def test_trailing_empty_rows_never_vanish(backend):
    rows = [[], [1], []]
    ragged = strew.Ragged.from_lists(rows)
    assert ragged.to_lists() == pickle.loads(pickle.dumps(ragged)).to_lists() == rows
    assert ragged.to_sparse().shape == (3, 1)
    assert ragged.to_sparse().to_ragged().to_lists() == rows
    assert strew.sparse_coalesce(*ragged.to_sparse()).to_ragged().to_lists() == rows
    assert strew.ragged_to_dense(*ragged).tolist() == [[0], [1], [0]]
    assert strew.sparse_to_dense(*ragged.to_sparse()).tolist() == [[0], [1], [0]]
    assert strew.sparse_fill_empty_rows(*ragged.to_sparse(), 9).values.tolist() == [9, 1, 9]
    assert strew.ragged_gather(*ragged, [0, 1, 2]).to_lists() == rows
    assert strew.ragged_range(1, [1, 2, 1]).to_lists() == rows
    assert strew.multi_hot(*ragged, 2).tolist() == [[0, 0], [0, 1], [0, 0]]
    segments = strew.Segments.from_row_splits(ragged.row_splits)
    assert strew.segment_reduce(ragged.values, segments).tolist() == [0, 1, 0]


@pytest.mark.parametrize(
    ("splits", "message"),
    [
        ([], "must be 1-D and not empty"),
        ([1, 2], r"\[0\] is 1, but must be 0"),
        ([0, 2, 1, 2], r"\[2\] is 1, but may not be below the 2"),
        ([0, 1], r"\[1\] is 1, but there are 2 values"),
    ],
)
@pytest.mark.parametrize(
    "use",
    [
        strew.ragged_to_dense,
        lambda *ragged: strew.ragged_gather(*ragged, [9]),
        lambda *ragged: strew.multi_hot(*ragged, 1),
        lambda *ragged: strew.Ragged(*ragged).to_lists(),
        lambda *ragged: strew.Ragged(*ragged).to_sparse(),
    ],
)
def test_bad_row_splits(use, splits, message):
    with pytest.raises(ValueError, match=f"row_splits.*{message}"):
        use([5, 6], splits)


def padded(item, shape, default, left=()):
    """`left` has a flag for each axis that is padded and cut at its start."""
    if not shape:
        return default if item is None else item
    blanks = [None] * shape[0]
    items = (blanks + (item or []))[-shape[0] :] if any(left[:1]) else (item or []) + blanks
    return [padded(x, shape[1:], default, left[1:]) for x in items[: shape[0]]]


@pytest.mark.parametrize("seed", range(12))
def test_to_dense_pads_and_cuts_nested_rows(backend, seed):
    rng = random.Random(seed)

    def some(make):
        return [make() for _ in range(rng.randrange(4))]

    nested = [some(lambda: some(lambda: [rng.randrange(99), 1])) for _ in range(4)]
    middle = [row for block in nested for row in block]
    values = i32([value for row in middle for value in row]).reshape(-1, 2)
    splits = [np.cumsum([0, *map(len, level)]) for level in (nested, middle)]
    shape = [rng.randrange(1, 6) for _ in range(4)]
    assert strew.ragged_to_dense(values, splits, -1, shape=shape).tolist() == padded(
        nested, shape, -1
    )
    left = strew.ragged_to_dense(values, splits, -1, shape=shape, side="left")
    assert left.tolist() == padded(nested, shape, -1, left=(False, True, True))
    natural = (4, max(map(len, nested)), max(map(len, middle), default=0), 2)
    assert strew.ragged_to_dense(values, splits).shape == natural


def test_left_padding(backend):
    values, splits = i32([1, 2, 3, 4]), [0, 3, 4]
    assert_same(
        strew.ragged_to_dense(values, splits, shape=(-1, 2), side="left"), i32([[2, 3], [0, 4]])
    )
    assert strew.ragged_to_dense(values, splits, 9, side="left").tolist() == [[1, 2, 3], [9, 9, 4]]
    assert strew.ragged_to_dense(values[:0], [0, 0], 9, shape=(1, 1), side="left").tolist() == [[9]]
    with pytest.raises(ValueError, match=r'side is .pre., but must be "right" or "left"'):
        strew.ragged_to_dense(values, splits, side="pre")


def test_left_padding_of_strings_widens_them():
    dense = strew.ragged_to_dense(np.array(["a", "b", "c"]), [0, 2, 3], "<pad>", side="left")
    assert dense.tolist() == [["a", "b"], ["<pad>", "c"]]


def test_a_registered_kernel_that_pads_on_the_right_is_not_given_the_left():
    strew.register_kernel("RaggedToDense", "reference")(lambda *_: np.full((2, 2), 7))
    try:
        with strew.use_backend("reference"):
            assert strew.ragged_to_dense([1, 2, 3], [0, 2, 3]).tolist() == [[7, 7], [7, 7]]
            left = strew.ragged_to_dense([1, 2, 3], [0, 2, 3], side="left")
    finally:
        strew.unregister_kernel("RaggedToDense", "reference")
    assert left.tolist() == [[1, 2], [0, 3]]


@beyond_webgl
def test_gather_names_a_bad_row(backend):
    with pytest.raises(IndexError, match=r"indices\[1\] is 2, but the number of rows is 2"):
        strew.ragged_gather([1], [0, 1, 1], [0, 2])


@beyond_webgl
def test_ranges_at_the_ends_of_their_dtypes(backend):
    assert strew.ragged_range(-(2**63), 2**63 - 1, 2**63 - 1).to_lists() == [
        [-(2**63), -1, 2**63 - 2]
    ]
    down = strew.ragged_range(np.uint64(2**64 - 1), np.uint64(2**64 - 3), -1)
    assert_same(down.values, np.array([2**64 - 1, 2**64 - 2], np.uint64))
    assert_same(strew.ragged_range(np.int8([-128]), 127, 200).values, np.int8([-128, 72]))


@beyond_webgl
def test_float_ranges_stop_short_of_the_limit(backend):
    assert_same(strew.ragged_range(f32([0]), 0.3, 0.1).values, f32([0, 0.1, 0.2]))
    assert_same(strew.ragged_range(f32(1e8), f32(1e8 + 8), 1).values, f32([1e8] * 5))
    assert_same(strew.ragged_range([0], [1], 0.5).values, np.array([0, 0.5]))


@pytest.mark.parametrize("arguments", [(0, 1, [1, 0]), (0, np.inf), (np.nan, 1)])
def test_ranges_that_never_end(arguments):
    with pytest.raises(ValueError, match=r"ragged_range: .* must be finite"):
        strew.ragged_range(*arguments)


def test_from_lists():
    assert strew.Ragged.from_lists([["a"], ["bb", "c"]]).values.dtype.kind == "T"
    assert_same(
        strew.Ragged.from_lists([f32([1]), [], f32([2, 3])]), (f32([1, 2, 3]), i64([0, 1, 1, 3]))
    )
    assert strew.Ragged.from_lists([strew.tensor([1, 2]), []]).to_lists() == [[1, 2], []]
    with pytest.raises(TypeError, match=r"rows\[0\] is 'ab'"):
        strew.Ragged.from_lists(["ab"])
    with pytest.raises(ValueError, match=r"rows\[1\]\[0\] is null"):
        strew.Ragged.from_lists([[1], [None]])


def test_to_sparse_spells_out_inner_axes():
    ragged = strew.Ragged(np.array([[1, 2], [3, 4]]), [0, 0, 2])
    assert_same(strew.sparse_to_dense(*ragged.to_sparse()), strew.ragged_to_dense(*ragged))


@beyond_webgl
def test_tensors_stay_tensors(backend):
    ragged = strew.ragged_gather(strew.tensor(i32([1, 2])), [0, 2], [0, 0])
    for part in *ragged, *ragged.to_sparse()[:2], *ragged.to_sparse().to_ragged():
        assert part.backend == backend
