"""Helpers for the tests of docs/migrating.md.

A test's docstring is the first cell of the row that it checks.
"""

import numpy as np

from ..support import assert_same


def from_end(indices, size):
    """The page's `from_end`."""
    return np.where(indices < 0, indices + size, indices)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def assert_close(got, want):
    """Equal shapes and dtypes, and values that differ in their last bits at most."""
    np.testing.assert_allclose(np.asarray(got), np.asarray(want), 1e-5, 1e-6, strict=True)


def assert_same_indices(got, want):
    """The other library's indices or counts, as int64."""
    assert_same(got, np.asarray(want).astype(np.int64))


def assert_equal_values(got, want):
    """Equal shapes and values, whatever the dtypes. NaN matches NaN, and so a null."""
    got, want = np.asarray(got, np.float64), np.asarray(want).astype(np.float64)
    np.testing.assert_allclose(got, want, rtol=1e-12, strict=True)
