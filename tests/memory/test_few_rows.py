"""A call that wants a few rows of a table does not copy the rest, whatever their layout."""

import numpy as np
import pytest

import strew

from ..support import assert_same, on_the_host, raises_exactly
from .support import MEGABYTE, measured

TABLE = np.arange(120 * 130 * 140, dtype=np.float32).reshape(120, 130, 140) % 1021  # 8.7 MB.
FEW, STRAY = np.array([7, 0, 119, 7]), np.array([7, -3, 500, 0])
BY_BATCH = np.arange(240).reshape(120, 2) % 135


def unaligned(x):
    result = np.empty(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    result[...] = x
    return result


def mapped(x, folder):
    np.save(path := folder.mktemp("table") / "x.npy", x)
    return np.load(path, mmap_mode="r")


LAYOUTS = {
    "plain": lambda x, _: x,
    "Fortran": lambda x, _: np.asfortranarray(x),
    "strided": lambda x, _: np.repeat(x, 2, -1)[..., ::2],
    "reversed": lambda x, _: x[::-1].copy()[::-1],
    "swapped": lambda x, _: x.astype(x.dtype.newbyteorder()),
    "unaligned": lambda x, _: unaligned(x),
    "mapped": mapped,
    "mapped Fortran": lambda x, folder: mapped(np.asfortranarray(x), folder),
}
CALLS = [
    lambda x: strew.gather(x, FEW),
    lambda x: strew.gather(x, FEW[:0]),
    lambda x: strew.gather(x, 5, axis=1),
    lambda x: strew.gather(x, FEW.reshape(2, 2), axis=2),
    lambda x: strew.gather(x, STRAY, axis=1, mode="drop", default_value=-1),
    lambda x: strew.gather(x, STRAY, mode="wrap"),
    lambda x: strew.gather(x, BY_BATCH, axis=1, batch_dims=1, mode="drop"),
    lambda x: strew.gather(x, BY_BATCH, axis=2, batch_dims=1),
    lambda x: strew.gather(x, np.ones((120, 130), int), axis=2, batch_dims=2),
    lambda x: strew.gather(x, FEW, out=np.empty((4, 130, 140), np.float32)),
    lambda x: strew.gather_nd(x, FEW.reshape(2, 2)),
    lambda x: strew.gather_nd(x, [[1, 2, 3], [4, 500, 6]], mode="drop"),
    lambda x: strew.gather_nd(x, BY_BATCH, batch_dims=1, mode="clip"),
    lambda x: strew.sparse_segment_reduce(x, FEW, [1, 0, 1, 1], reduce="mean", weights=FEW),
    lambda x: strew.sparse_segment_reduce(x, STRAY, [0, 0, 1, 5], 2, mode="drop"),
    lambda x: strew.sparse_segment_reduce(x, FEW, strew.Segments([1, 0, 1, 0]), reduce="max"),
    lambda x: strew.ragged_gather(x, [0, 2, 117, 117, 120], [3, 2, 0]),
    lambda x: strew.ragged_to_dense(x, [0, 1, 120], shape=(2, 2, -1, -1)),
    lambda x: strew.ragged_to_dense(x, [0, 1, 120], shape=(2, 2, 100, 150)),
]


@pytest.fixture(scope="module", params=LAYOUTS)
def layout(request, tmp_path_factory):
    return lambda x: LAYOUTS[request.param](x, tmp_path_factory)


def test_a_few_rows_take_little_memory(backend, layout):
    table = layout(TABLE)
    for number, call in enumerate(CALLS):
        with strew.use_backend("reference"):
            want = call(TABLE)
        with strew.use_backend(backend, strict=backend != "webgl"):
            got, peak = measured(call, table)
        assert_same(got, want)
        assert backend == "webgl" or peak < (4 if backend == "reference" else 2.5) * MEGABYTE, (
            number
        )


@on_the_host
@pytest.mark.parametrize("dtype", ["U20", np.dtypes.StringDType(), object])
def test_a_few_rows_of_strings_take_little_memory(backend, dtype):
    table = np.char.zfill(np.arange(200_000).astype(str), 20).astype(dtype).reshape(4, 100, 500).T
    for axis in 0, 1:
        got, peak = measured(strew.gather, table, [3, 1], axis=axis)
        assert got.tolist() == np.stack([table.swapaxes(0, axis)[n] for n in (3, 1)], axis).tolist()
        assert peak < MEGABYTE
    assert strew.gather(table, [2], axis=2).tolist() == table[..., 2:3].tolist()


def test_an_empty_result_takes_no_memory(backend):
    got, peak = measured(strew.gather, np.ones((10**6, 3, 0)), [0], axis=1)
    assert got.shape == (10**6, 1, 0)
    assert peak < MEGABYTE


def test_errors_name_the_users_indices(backend):
    table, bound = np.asfortranarray(TABLE), "axis 0 of shape (120, 130, 140) has size 120."
    for op, more, advice in (
        ("gather", (), "To get default_value for such indices"),
        ("sparse_segment_reduce", ([9, 0], 1), "To skip such entries"),
    ):
        message = f'{op}: indices[1] is 120, but {bound} {advice}, pass mode="drop".'
        with raises_exactly(IndexError, message):
            getattr(strew, op)(table, [0, 120], *more)


ROWS = 1_000_000


@pytest.mark.parametrize("dtype", ["i8", "i4", "u8"])
def test_ragged_gather_builds_nothing_over_all_rows(backend, layout, dtype):
    values, splits = np.arange(2 * ROWS, dtype="f4"), layout(2 * np.arange(ROWS + 1, dtype=dtype))
    for rows in [ROWS - 1, 3], strew.tensor([ROWS - 1, 3]):
        got, peak = measured(strew.ragged_gather, values, splits, rows)
        assert got.to_lists() == [[2 * ROWS - 2, 2 * ROWS - 1], [6, 7]]
        assert peak < MEGABYTE / 2


@pytest.mark.parametrize("at", [1, 1 << 14, (1 << 14) + 1, ROWS - 1])
def test_ragged_gather_still_checks_every_split(backend, at):
    splits = np.arange(ROWS + 1, dtype="i4")
    splits[at] = -5
    fact = f"row_splits[{at}] is -5, but may not be below the {at - 1} before it."
    with raises_exactly(ValueError, f"ragged_gather: {fact}"):
        strew.ragged_gather(np.zeros(ROWS), splits, [0])
