import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import strew
from benchmarks.webgl.browser import FLAGS, SOFTWARE, find_chromium

from ...support import assert_same, f32, i32
from ..support import assert_close, assert_same_indices, normal

FOLDER = Path(__file__).parent / "tfjs"


def javascript(value):
    """Source code for an argument. A NumPy array becomes a tensor."""
    if isinstance(value, np.ndarray):
        return f"tf.tensor({json.dumps(value.tolist())}, {list(value.shape)}, '{dtype_of(value)}')"
    if isinstance(value, list):
        return f"[{', '.join(map(javascript, value))}]"
    return json.dumps(value)


def dtype_of(array):
    return "string" if array.dtype.kind == "U" else array.dtype.name


def array(dtype, shape, values):
    values = np.array(values, str).reshape(shape)
    return values if dtype == "string" else values.astype(float).astype(dtype)


def tfjs(name, *arguments, backend="cpu"):
    """Call tf.<name> in Node, and return its tensor, or a tuple of its tensors."""
    call = f"tf.{name}({', '.join(map(javascript, arguments))})"
    done = subprocess.run(
        ["node", "evaluate.js", backend, call], cwd=FOLDER, capture_output=True, encoding="utf-8"
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    results = tuple(array(**tensor) for tensor in json.loads(done.stdout))
    return results if len(results) > 1 else results[0]


def test_scatter():
    """`scatterND`, `tensorScatterUpdate`"""
    x, i, v = normal(3, 2), i32([[2], [0], [2]]), normal(2, 3).T
    assert_close(strew.scatter_nd(i, v, [3, 2]), tfjs("scatterND", i, v, [3, 2]))
    assert_same(strew.scatter_update(x, i, v), tfjs("tensorScatterUpdate", x, i, v))
    outside = i32([[0, 3]]), f32([1]), [2, 2]
    assert tfjs("scatterND", *outside).tolist() == [[0, 0], [0, 1]]
    with pytest.raises(IndexError):
        strew.scatter_nd(*outside)


@pytest.mark.parametrize("backend", ["cpu", "wasm"])
def test_sparse_to_dense(backend):
    """`sparseToDense`"""
    arguments = i32([[1, 0], [0, 1], [1, 0]]), f32([1, 2, 3]), [2, 2], 9
    want = tfjs("sparseToDense", *arguments, backend=backend)
    assert_same(strew.sparse_to_dense(*arguments), want)


def test_sparse_to_dense_sums_repeats_on_webgl():
    arguments = i32([[1], [0], [1]]), f32([1, 2, 3]), [3], 9
    call = f"tf.sparseToDense(...{javascript(list(arguments))})"
    packages = FOLDER / "node_modules/@tensorflow"
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(
            executable_path=find_chromium(), args=SOFTWARE + FLAGS
        )
        page = chromium.new_page()
        page.add_script_tag(path=packages / "tfjs-core/dist/tf-core.min.js")
        page.add_script_tag(path=packages / "tfjs-backend-webgl/dist/tf-backend-webgl.min.js")
        assert page.evaluate("tf.setBackend('webgl')")
        want = page.evaluate(f"{call}.array()")
    assert strew.sparse_to_dense(*arguments, reduce="sum").tolist() == want == [2, 4, 9]


def test_one_hot():
    """`oneHot(i, n)`"""
    i = i32([[2, -1], [0, 3]])
    assert_same(strew.one_hot(i, 3, dtype="int32", mode="drop"), tfjs("oneHot", i, 3))
    with pytest.raises(RuntimeError, match="depth must be >=2"):
        tfjs("oneHot", i, 1)
    assert strew.one_hot([0], 1).tolist() == [[1]]


def test_gather():
    """`gather`, `gatherND`"""
    x, i = normal(2, 3), i32([[1, 0], [1, 1]])
    assert_same(strew.gather(x, i), tfjs("gather", x, i))
    assert_same(strew.gather(x, i, axis=1, batch_dims=1), tfjs("gather", x, i, 1, 1))
    assert_same(strew.gather_nd(x, i), tfjs("gatherND", x, i))
    assert_same(tfjs("gatherND", x, i32([[0, 3]])), x[1, :1])
    with pytest.raises(IndexError):
        strew.gather_nd(x, [[0, 3]])


def test_unsorted_segment_sum():
    """`unsortedSegmentSum`"""
    arguments = normal(5, 2), i32([2, -1, 0, 2, 9]), 4
    got = strew.segment_reduce(*arguments, mode="drop")
    assert_close(got, tfjs("unsortedSegmentSum", *arguments))
    integers = i32([1, 2]), i32([0, 0]), 1
    assert_same(tfjs("unsortedSegmentSum", *integers), f32([3]))
    assert_same(strew.segment_reduce(*integers), np.int64([3]))
    with_nan = f32([1, np.nan]), i32([0, 1]), 2
    assert np.isnan(tfjs("unsortedSegmentSum", *with_nan)).all()
    assert strew.segment_reduce(*with_nan)[0] == 1


def test_sparse_segments():
    """`sparse.sparseSegmentSum`, `sparseSegmentMean`"""
    arguments = normal(3, 2), i32([2, 0, 2, 1]), i32([0, 0, 0, 2])
    for reduce in "sum", "mean":
        want = tfjs(f"sparse.sparseSegment{reduce.title()}", *arguments)
        assert_close(strew.sparse_segment_reduce(*arguments, reduce=reduce), want)
    integers = i32([-1, -2]), i32([0, 1]), i32([0, 0])
    assert_same(tfjs("sparse.sparseSegmentMean", *integers), i32([-1]))
    assert_same(strew.sparse_segment_reduce(*integers, reduce="mean"), [-1.5])


def test_sparse_arrays():
    """`sparse.sparseFillEmptyRows`, `sparseReshape`"""
    i, v, shape = i32([[2, 0], [0, 1], [0, 0]]), f32([1, 2, 3]), [4, 2]
    indices, values, empty, reverse = tfjs("sparse.sparseFillEmptyRows", i, v, shape, 9)
    want = indices.astype(np.int64), values, empty, reverse.astype(np.int64)
    assert_same(strew.sparse_fill_empty_rows(i, v, shape, 9), want)
    want = tfjs("sparse.sparseReshape", i, shape, [2, -1])
    for got_part, want_part in zip(strew.sparse_reshape(i, shape, [2, -1]), want, strict=True):
        assert_same_indices(got_part, want_part)


def test_ragged_gather():
    """`raggedGather([splits], values, i, 1)`"""
    splits, values, i = i32([0, 2, 2, 3]), normal(3), i32([2, 1, 0, 2])
    want_splits, want_values = tfjs("raggedGather", [splits], values, i, 1)
    got_values, got_splits = strew.ragged_gather(values, splits, i)
    assert_same(got_values, want_values)
    assert_same_indices(got_splits, want_splits)


@pytest.mark.parametrize("make", [i32, f32])
def test_ragged_range(make):
    """`raggedRange`"""
    arguments = make([0, 3, 5]), make([4, 0, 0]), make([1.5, 1, -2])
    want_splits, want_values = tfjs("raggedRange", *arguments)
    got_values, got_splits = strew.ragged_range(*arguments)
    assert_same(got_values, want_values)
    assert_same_indices(got_splits, want_splits)


def test_ragged_range_with_a_limit_that_rounds():
    arguments = f32([0]), f32([0.3]), f32([0.1])
    assert len(tfjs("raggedRange", *arguments)[1]) == 4
    assert len(strew.ragged_range(*arguments).values) == 3


@pytest.mark.parametrize("shape", [[-1, -1], [4, 1]])
def test_ragged_to_dense(shape):
    """`raggedTensorToTensor(shape, values, d, [splits], ["ROW_SPLITS"])`"""
    splits, values = i32([0, 2, 2, 3]), normal(3)
    want = tfjs("raggedTensorToTensor", shape, values, 9, [splits], ["ROW_SPLITS"])
    assert_same(strew.ragged_to_dense(values, splits, 9, shape=shape), want)


def test_bincount():
    """`bincount(x, w, n)`, `denseBincount`"""
    x, w = i32([[0, 0, 5], [1, 2, 1]]), normal(2, 3)
    assert_close(
        strew.bincount(x[0], 3, weights=w[0], mode="drop"), tfjs("bincount", x[0], w[0], 3)
    )
    assert_close(strew.bincount(x, 3, weights=w, mode="drop"), tfjs("denseBincount", x, w, 3))
    for binary in False, True:
        want = tfjs("denseBincount", x, f32([]), 3, binary)
        assert want.dtype == np.float32
        assert_same_indices(strew.bincount(x, 3, binary=binary, mode="drop"), want)


def test_string_split():
    """`string.stringSplit`"""
    s = ["a  b,é", "", ","]
    for skip in True, False:
        indices, values, shape = tfjs("string.stringSplit", s, " ,", skip)
        got = strew.string_split(s, " ,", skip_empty=skip)
        assert_same_indices(got.indices, indices)
        assert (got.values.tolist(), list(got.shape)) == (values.tolist(), shape.tolist())
    for delimiters, ours in ("", ["a", "è"]), ("é", ["aè"]):
        assert "\N{REPLACEMENT CHARACTER}" in tfjs("string.stringSplit", ["aè"], delimiters)[1]
        assert strew.string_split(["aè"], delimiters).values.tolist() == ours


def test_string_ngrams():
    """`string.stringNGrams`"""

    def both(tokens, splits, pad_width, preserve_short):
        arguments = np.array(tokens, str), i32(splits)
        pads = {"left_pad": "<", "right_pad": ">", "pad_width": pad_width}
        theirs = tfjs(
            "string.stringNGrams", *arguments, "|", [3, 2], *pads.values(), preserve_short
        )
        ours = strew.string_ngrams(
            *arguments, [3, 2], separator="|", preserve_short=preserve_short, **pads
        )
        return [part.tolist() for part in theirs], [part.tolist() for part in ours]

    for padding in (-1, False), (0, True):
        theirs, ours = both(["a", "b", "c"], [0, 2, 2, 3], *padding)
        assert ours == theirs
    theirs, ours = both([], [0, 0], -1, False)
    assert (theirs[0], ours[0]) == ([], ["<|<|>", "<|>|>", "<|>"])


def test_hash_buckets():
    """`string.stringToHashBucketFast`"""
    s = ["é" + "x" * n for n in range(100)] + [""]
    want = tfjs("string.stringToHashBucketFast", s, 1009)
    assert_same_indices(strew.string_to_hash_bucket(s, 1009), want)
