"""`sparse_coalesce` of entries that come nearly in row order, and `to_scipy` of ordered ones."""

import numpy as np
import pytest
import scipy.sparse

import strew

from ..support import assert_same, cpu_setup

pytestmark = pytest.mark.falls_back_on("webgl")


def triplets(count, rows, band, dtype=np.float64):
    rng = np.random.default_rng(0)
    near = np.arange(count)[:, None] * rows // count + rng.integers(0, [5, band], (count, 2))
    values = (rng.normal(size=count) * 10.0 ** rng.integers(0, 6, count)).astype(np.int64)
    values = values % 99 if np.dtype(dtype).kind == "u" or np.dtype(dtype).itemsize == 2 else values
    return (
        near,
        (values if np.dtype(dtype).kind in "iu" else values / 7).astype(dtype),
        (
            rows + 9,
            rows + band,
        ),
    )


def added_in_order(indices, values, shape):
    distinct, inverse = np.unique(indices, return_inverse=True, axis=0)
    np.add.at(sums := np.zeros(len(distinct), values.dtype), inverse.ravel(), values)
    return distinct, sums


def kernels_run(*arguments, **options):
    with strew.profile() as profile:
        strew.sparse_coalesce(*arguments, backend="cpu", **options)
    return [record.kernel for record in profile.records]


@pytest.mark.parametrize("dtype", ["i2", "i4", "u8", "f4", "f8", "c8", "c16"])
@pytest.mark.parametrize(("rows", "band"), [(400, 4), (1500, 30), (6, 900)])
def test_sums_have_the_bits_of_add_at(backend, dtype, rows, band):
    entries = triplets(5000, rows, band, dtype)
    assert_same(strew.sparse_coalesce(*entries)[:2], added_in_order(*entries))


@pytest.mark.parametrize(("rows", "band"), [(5000, 4), (900, 200), (3, 9000)])
def test_threads_give_the_same_bits(rows, band):
    indices, values, shape = triplets(90_000, rows, band)
    values[::50] = -0.0
    assert kernels_run(indices, values, shape) == ["SparseCoalesce"]
    expected = added_in_order(indices, values, shape)
    for threads in 1, 2, 7:
        with cpu_setup("baseline", threads, 8):
            assert_same(strew.sparse_coalesce(indices.astype("i4"), values, shape)[:2], expected)


def test_scattered_entries_are_sorted_instead():
    indices = np.random.default_rng(0).integers(0, 10**4, (200_000, 2))
    assert "SortIndices" in kernels_run(indices, np.ones(len(indices)), (10**4, 10**4))


def test_so_are_skewed_entries_though_most_lie_near_the_next():
    indices = np.random.default_rng(0).zipf(1.3, (200_000, 2)) % 10**4
    assert "SortIndices" in kernels_run(indices, np.ones(len(indices), int), (10**4, 10**4))


@pytest.mark.parametrize("axis", [0, 1])
def test_a_bad_index_is_named(backend, axis):
    indices, values, shape = triplets(5000, 400, 4)
    indices[777, axis] = -1
    with pytest.raises(IndexError, match=rf"indices\[777, {axis}\] is -1"):
        strew.sparse_coalesce(indices, values, shape)


def test_a_registered_kernel_is_not_bypassed():
    @strew.register_kernel("SortIndices", "cpu")
    def refuse(inputs, backend, plan):
        raise LookupError

    try:
        with pytest.raises(LookupError):
            strew.sparse_coalesce(*triplets(5000, 400, 4), backend="cpu")
    finally:
        strew.unregister_kernel("SortIndices", "cpu")


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_to_scipy_is_canonical_only_if_the_entries_ascend(rank):
    shape = (2000, 40, 30)[:rank]
    flat = np.sort(np.random.default_rng(0).permutation(np.prod(shape))[:1500])
    indices, values = np.stack(np.unravel_index(flat, shape), axis=1), np.arange(1500.0)
    assert strew.Sparse(indices, values, shape).to_scipy().has_canonical_format
    for place, source in (1, 0), (512, 511), (513, 3), (1499, 1498):
        changed = indices.copy()
        changed[place] = indices[source]
        matrix = strew.Sparse(changed, values, shape).to_scipy()
        assert not matrix.has_canonical_format
        expected = scipy.sparse.coo_array((values, tuple(changed.T)), shape)
        assert_same((matrix.toarray(), *matrix.coords), (expected.toarray(), *expected.coords))


def test_to_csr_matches_scipy():
    indices, values, shape = triplets(5000, 400, 4, np.int64)
    ours = strew.sparse_coalesce(indices, values, shape).to_scipy().tocsr()
    theirs = scipy.sparse.coo_array((values, tuple(indices.T)), shape).tocsr()
    for part in "data", "indices", "indptr":
        assert_same(getattr(ours, part), getattr(theirs, part))
