import numpy as np
import pytest
import tensorflow as tf

import strew

from ...support import assert_same, f32, i32
from ..support import assert_close, assert_same_indices, normal

Refused = tf.errors.InvalidArgumentError
REDUCTIONS = ["sum", "prod", "mean", "min", "max"]
LARGEST = np.finfo(np.float32).max


def lists(ragged):
    return [[token.decode() for token in row] for row in ragged.to_list()]


def test_scatter():
    """`scatter_nd`, `tensor_scatter_nd_add`"""
    x, i, v = normal(3, 2), [[2], [0], [2]], normal(2, 3).T
    assert_close(strew.scatter_nd(i, v, (3, 2)), tf.scatter_nd(i, v, (3, 2)))
    assert_close(strew.scatter_update(x, i, v, reduce="sum"), tf.tensor_scatter_nd_add(x, i, v))
    i, v = np.zeros((4096, 1), int), np.ones(4096, np.float16)
    assert tf.scatter_nd(i, v, [1]).numpy()[0] == 2048
    assert strew.scatter_nd(i, v, [1])[0] == 4096


def test_gather():
    """`gather`, `gather_nd`"""
    x, i = normal(2, 3, 4), [[1, 0], [1, 1]]
    assert_same(strew.gather(x, i), tf.gather(x, i))
    assert_same(strew.gather(x, i, axis=1, batch_dims=1), tf.gather(x, i, batch_dims=1))
    with pytest.raises(ValueError, match="batch_dims"):
        strew.gather(x, i, batch_dims=1)
    assert_same(strew.gather_nd(x, [1, 2]), tf.gather_nd(x, [1, 2]))
    for n in 0, 1:
        assert_same(strew.gather_nd(x, i, batch_dims=n), tf.gather_nd(x, i, batch_dims=n))


def test_one_hot():
    """`one_hot(i, n, on, off)`"""
    i = [[2, -1], [0, 3]]
    for values in (), (2.5, 0.5), (True, False), (np.int8(5), np.int8(1)):
        assert_same(strew.one_hot(i, 3, *values, mode="drop"), tf.one_hot(i, 3, *values))
    assert_same(strew.one_hot(i, 3, 5, 1, dtype="int32", mode="drop"), tf.one_hot(i, 3, 5, 1))
    assert strew.one_hot(i, 3, 5, 1, mode="drop").dtype == np.float32


def test_to_dense():
    """`sparse.to_dense`"""
    sparse = [[0, 1], [1, 0]], f32([1, 2]), (2, 2)
    assert_same(strew.sparse_to_dense(*sparse, 9), tf.sparse.to_dense(tf.SparseTensor(*sparse), 9))
    for indices, want in ([[1], [0]], [2, 1]), ([[0], [0]], [2, 0]):
        with pytest.raises(Refused):
            tf.sparse.to_dense(tf.SparseTensor(indices, [1, 2], [2]))
        assert strew.sparse_to_dense(indices, [1, 2], [2]).tolist() == want
    with pytest.raises(ValueError):
        strew.sparse_to_dense([[0], [0]], [1, 2], [2], reduce="raise")


def test_reorder():
    """`sparse.reorder`"""
    sparse = [[1, 0], [0, 1], [0, 0]], f32([1, 0, 3]), (2, 2)
    want = tf.sparse.reorder(tf.SparseTensor(*sparse))
    assert_same(strew.sparse_coalesce(*sparse)[:2], (want.indices, want.values))
    repeats = [[0], [0]], [1, 2], [1]
    assert len(tf.sparse.reorder(tf.SparseTensor(*repeats)).values) == 2
    assert strew.sparse_coalesce(*repeats).values.tolist() == [3]


def test_fill_empty_rows():
    """`sparse.fill_empty_rows`"""
    sparse = [[2, 0], [0, 1], [0, 0]], f32([1, 2, 3]), (4, 2)
    want, empty = tf.sparse.fill_empty_rows(tf.SparseTensor(*sparse), 9)
    got = strew.sparse_fill_empty_rows(*sparse, 9)
    assert_same(got, (want.indices, want.values, empty, [3, 0, 1]))


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_unsorted_segments(reduce):
    """`math.unsorted_segment_sum`, `_prod`, `_mean`, `_min`, `_max`"""
    theirs = getattr(tf.math, f"unsorted_segment_{reduce}")
    a, ids = normal(5, 2), [2, -1, 0, 2, 2]
    a[3, 1] = np.nan
    empty = {"max": -LARGEST, "min": LARGEST, "mean": 0}.get(reduce)
    got = strew.segment_reduce(a, ids, 4, reduce=reduce, mode="drop", default_value=empty)
    assert_close(got, theirs(a, ids, 4))
    with pytest.raises(Refused):
        theirs(a, ids, 2)
    assert_close(strew.segment_reduce(a, ids, 1, reduce=reduce, mode="drop"), got[:1])


@pytest.mark.parametrize(("reduce", "sign"), [("max", -1), ("min", 1)])
def test_an_infinite_extreme(reduce, sign):
    a = f32([sign * np.inf])
    assert_same(getattr(tf.math, f"unsorted_segment_{reduce}")(a, [0], 1), f32([sign * LARGEST]))
    assert_same(strew.segment_reduce(a, [0], reduce=reduce), a)


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_sorted_segments(reduce):
    """`math.segment_sum`, `_prod`, `_mean`, `_min`, `_max`"""
    theirs = getattr(tf.math, f"segment_{reduce}")
    a, ids = normal(5, 2), [0, 0, 2, 2, 2]
    a[3, 1] = np.nan
    options = {"reduce": reduce, "default_value": None if reduce in ("sum", "prod") else 0}
    assert_close(strew.segment_reduce(a, ids, **options), theirs(a, ids))
    assert_close(strew.segment_reduce(a[::-1], ids[::-1], **options), theirs(a, ids))
    with pytest.raises(Refused):
        theirs(a, ids[::-1])


def test_segment_mean_truncates_integers():
    assert_same(tf.math.segment_mean(i32([-1, -2]), [0, 0]), i32([-1]))
    assert_same(strew.segment_reduce(i32([-1, -2]), [0, 0], reduce="mean"), [-1.5])


@pytest.mark.parametrize("name", ["sum", "mean", "sqrt_n"])
def test_sparse_segments(name):
    """`sparse.segment_sum`, `_mean`, `_sqrt_n`"""
    arguments = normal(3, 2), [2, 0, 2, 1], [0, 0, 0, 2]
    got = strew.sparse_segment_reduce(*arguments, reduce=name.replace("_", ""))
    assert_close(got, getattr(tf.sparse, f"segment_{name}")(*arguments))


@pytest.mark.parametrize("n", [2, 9])
def test_bincount(n):
    """`math.bincount(x, maxlength=n)`"""
    x = i32([[0, 3], [3, 1]])
    got = strew.bincount(x.ravel(), min(n, x.max() + 1), mode="drop")
    assert_same_indices(got, tf.math.bincount(x, maxlength=n))
    assert_same_indices(strew.bincount(x), tf.math.bincount(x, axis=-1))
    assert strew.bincount(x.ravel(), n, mode="drop").shape == (n,)


def test_unique():
    """`unique`"""
    x = f32([3, 0, 3, -0.0, 1])
    (values, inverse), want = strew.unique(x), tf.unique(x)
    assert_same(values, want.y)
    assert_same_indices(inverse, want.idx)
    nans = f32([np.nan, np.nan])
    assert (len(tf.unique(nans).y), len(strew.unique(nans)[0])) == (2, 1)


def test_split_at_white_space():
    """`strings.split(s)`"""
    s = [" a  b\tc\r\n", "", "a\vb\fc\xa0d\x1ce", " "]
    got = strew.string_split(s, " \t\n\r\v\f").to_ragged().to_lists()
    assert got == lists(tf.strings.split(s)) == lists(tf.strings.split(s, ""))
    assert strew.string_split(["a\tb c"]).values.tolist() == ["a\tb", "c"]
    assert strew.string_split(["ab"], "").values.tolist() == ["a", "b"]


def test_split_at_a_separator():
    """`strings.split(s, sep)`"""

    def ours(s, sep):
        return strew.string_split(s, sep, skip_empty=False).to_ragged().to_lists()

    s = ["a,,b", ",", " aéb  è,"]
    for sep in ", é":
        assert ours(s, sep) == lists(tf.strings.split(s, sep))
    assert lists(tf.strings.split(["a, b,c", ""], ", ")) == [["a", "b,c"], [""]]
    assert ours(["a, b,c", ""], ", ") == [["a", "", "b", "c"], []]


def test_ngrams():
    """`strings.ngrams(t, widths, pad_values=(a, b))`"""

    def ours(tokens, splits, widths):
        pads = {"left_pad": "<", "right_pad": ">", "pad_width": -1}
        return strew.string_ngrams(np.array(tokens, str), splits, widths, **pads).to_lists()

    def theirs(tokens, splits, widths):
        t = tf.RaggedTensor.from_row_splits(tf.constant(tokens, tf.string), splits)
        return lists(tf.strings.ngrams(t, widths, pad_values=("<", ">")))

    arguments = ["a", "b", "c"], [0, 2, 2, 3], [3, 1, 2]
    assert ours(*arguments) == theirs(*arguments)
    assert (theirs([], [0, 0], [2]), ours([], [0, 0], [2])) == ([[]], [["< >"]])


def test_hash_buckets():
    """`strings.to_hash_bucket_fast`"""
    s = ["é" + "x" * n for n in range(100)] + [""]
    assert_same(strew.string_to_hash_bucket(s, 1009), tf.strings.to_hash_bucket_fast(s, 1009))
