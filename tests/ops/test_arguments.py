"""The rules that every op shares, shown on a few."""

import datetime
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import strew

from ..support import BFLOAT16, assert_same, f32


class OnlyDLPack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)


@pytest.mark.parametrize(
    "dress",
    [
        lambda x: np.repeat(x, 2)[::2],
        lambda x: x[::-1].copy()[::-1],
        lambda x: x.astype(x.dtype.newbyteorder()),
        unaligned,
        np.ma.array,
        OnlyDLPack,
        pd.Series,
        pa.array,
        lambda x: pa.chunked_array([x[:1], x[1:]]),
    ],
)
def test_anything_array_like_gives_a_writable_array(backend, dress):
    result = strew.scatter_nd(dress(np.array([2, 0, 2])), dress(f32([1, 5, 3])), (4,))
    assert type(result) is np.ndarray
    assert result.flags.writeable
    assert_same(result, f32([5, 0, 4, 0]))


def test_a_read_only_mapped_file(backend, tmp_path):
    np.save(tmp_path / "ids.npy", [1, 1])
    result = strew.scatter_nd(np.load(tmp_path / "ids.npy", mmap_mode="r"), f32([1, 2]), 2)
    assert type(result) is np.ndarray
    assert_same(result, f32([0, 3]))


@pytest.mark.parametrize(
    "column",
    [
        np.ma.array([1, 2], mask=[0, 1]),
        pd.array([1, None]),
        pa.array([1, None]),
        pd.Series(["a", None]),
    ],
)
def test_masked_and_null_values_are_refused(column):
    with pytest.raises(ValueError, match=r"values\[1\] is (masked|null)"):
        strew.sparse_to_dense([0, 1], column, (2,))


@pytest.mark.parametrize("indices", [[0.0], [True], ["0"], np.zeros(0)])
def test_indices_must_be_integers(indices):
    with pytest.raises(TypeError, match="one_hot: indices must be integers"):
        strew.one_hot(indices, 2)


@pytest.mark.parametrize("indices", [[2**70], [-1, 2**63]])
def test_python_integers_that_no_dtype_holds_are_not_made_floats(indices):
    with pytest.raises(IndexError, match="beyond any array's size"):
        strew.one_hot(indices, 2, mode="raise")
    assert not strew.one_hot(indices, 2, mode="drop").any()


def test_masks_and_nulls_inside_lists_are_refused():
    row = np.ma.array([1.0, 2.0], mask=[0, 1])
    with pytest.raises(ValueError, match=r"data\[0, 1\] is masked"):
        strew.segment_reduce([row, row], [0, 0])
    with pytest.raises(ValueError, match=r"x\[1\] is masked"):
        strew.gather([1.0, np.ma.masked], [0])
    with pytest.raises(ValueError, match=r"x\[1\] is null"):
        strew.dense_to_sparse([0, None, 3])


@pytest.mark.parametrize(
    ("dtype", "default"),
    [
        ("i4", 1.5),
        ("i4", np.nan),
        ("u1", 300),
        ("u8", -1),
        ("i8", 2.0**63),
        ("i8", 2**70),
        ("?", 2),
        ("f4", 1e300),
        ("f4", 1j),
        ("f4", "1"),
        ("U1", 0),
        ("U1", "a\0"),
        ("M8[D]", np.datetime64("2020-01-01T12")),
    ],
)
def test_a_default_that_would_change_is_refused(dtype, default):
    with pytest.raises(ValueError, match=r"default_value is .*, which .* cannot hold"):
        strew.sparse_to_dense([0], np.zeros(1, dtype), (2,), default)


@pytest.mark.parametrize(
    ("dtype", "default"), [("i4", 2.0), ("f4", 0.1), ("f8", 2**70), ("?", 1), (BFLOAT16, 0.1)]
)
def test_a_default_takes_the_dtype_of_the_data(dtype, default):
    result = strew.sparse_to_dense([0], np.zeros(1, dtype), (2,), default)
    assert_same(result, np.array([0, default], dtype))


def test_dtype_refuses_updates_that_would_change(backend):
    with pytest.raises(ValueError, match=r"updates\[1\] is 1.5, which int32 cannot hold"):
        strew.scatter_nd([0, 0], [1.0, 1.5], (1,), dtype="i4")


@pytest.mark.parametrize("name", ["cpu", "reference"])
def test_dtype_makes_no_full_size_temporary(name):
    ids, updates = np.arange(4000) % 3, np.ones((4000, 1000), np.float32)
    tracemalloc.start()
    result = strew.scatter_nd(ids, updates, (3, 1000), dtype="i8", backend=name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.sum() == updates.size
    assert peak < updates.nbytes / 4


def test_lists_do_not_turn_numbers_into_strings_or_lose_nuls():
    with pytest.raises(ValueError, match=r"values\[1\] is 1, but other entries are strings"):
        strew.sparse_to_dense([0, 1], ["a", 1], (2,))
    assert strew.sparse_to_dense([0], ["a\0"], (1,)).tolist() == ["a\0"]


def test_cached_plans_do_not_confuse_equal_arguments():
    ids, updates = np.array([0]), f32([1])
    strew.scatter_nd(ids, updates, (2,))
    with pytest.raises(TypeError, match=r"shape\[0\] must be an integer"):
        strew.scatter_nd(ids, updates, (2.0,))
    assert strew.one_hot(ids, 2, 1, 0).dtype == np.float32
    assert strew.one_hot(ids, 2, True, False).dtype == bool


@pytest.mark.parametrize("shape", [(2**40,), (2**62, 2**62)])
def test_a_result_too_large_for_memory_is_refused_with_its_size(backend, shape):
    with pytest.raises(MemoryError, match=r"scatter_nd: the result needs (4.0 TiB|over 2\^126)"):
        strew.scatter_nd([[0] * len(shape)], f32([1]), shape)


def test_unsupported_dtypes_are_named():
    with pytest.raises(TypeError, match="updates has dtype"):
        strew.scatter_nd([0], np.zeros(1, "i4,i4"), (1,), reduce="last")


def test_times_keep_every_digit_or_are_refused():
    def default(dtype, value):
        return strew.sparse_to_dense([], np.zeros(0, dtype), (1,), value)[0]

    assert default("m8[ns]", pd.Timedelta(5, "ns")) == np.timedelta64(5, "ns")
    assert np.isnat(default("M8[s]", pd.NaT))
    with pytest.raises(ValueError, match="cannot hold"):
        default("m8[us]", datetime.timedelta(days=999_999_999))
    for late in "9999-01-01", "junk":
        with pytest.raises(ValueError, match=rf"updates\[1\] is '{late}'"):
            strew.scatter_update(
                np.zeros(2, "M8[ns]"), [0, 1], ["2020-01-01T00:00:00.000000001", late]
            )


@pytest.mark.falls_back_on("webgl")
@pytest.mark.parametrize(
    ("value", "rounded"),
    [(1 + 2**-8 + 2**-40, 1 + 2**-7), (1 + 2**-8, 1), (-(2**60) - 2**52 - 1, -(2**60) - 2**53)],
)
def test_a_cast_to_bfloat16_rounds_once(backend, value, rounded):
    assert_same(strew.scatter_nd([0], [value], 1, dtype=BFLOAT16), np.array([rounded], BFLOAT16))


def test_a_batch_with_no_values_takes_a_string_default():
    assert strew.ragged_to_dense(*strew.Ragged.from_lists([[]]), "", shape=(1, 1)).tolist() == [
        [""]
    ]
    assert strew.sparse_fill_empty_rows([], [], (1, 2), "x").values.tolist() == ["x"]
