import numpy as np
import pytest
from scipy import ndimage, stats

import strew

from .support import assert_equal_values

X, Y, V = np.random.default_rng(0).random((3, 40))
IMAGE, LABELS = V.reshape(5, 8), (X * 4).astype(int).reshape(5, 8)


@pytest.mark.parametrize("r", ["mean", "sum", "count", "median", "std", "min", "max"])
def test_binned_statistic(r):
    """`stats.binned_statistic(x, v, r, bins)`"""
    for bins in 5, [0.1, 0.1001, 0.5, 0.9]:
        want, edges, numbers = stats.binned_statistic(X, V, r, bins)
        s = strew.Segments.from_bins(X, bins=bins)
        assert_equal_values(strew.segment_reduce(V, s, reduce=r), want)
        assert_equal_values(s.edges[0], edges)
        assert_equal_values(s.ids, np.where(numbers == len(edges), 0, numbers) - 1)
    s = strew.Segments.from_bins(X, Y, bins=(2, 3))
    want = stats.binned_statistic_2d(X, Y, V, r, (2, 3)).statistic
    assert_equal_values(strew.segment_reduce(V, s, reduce=r).reshape(s.shape), want)


@pytest.mark.parametrize(
    ("name", "r"),
    [
        ("mean", "mean"),
        ("sum_labels", "sum"),
        ("variance", "var"),
        ("median", "median"),
        ("minimum", "min"),
        ("maximum", "max"),
    ],
)
def test_measurements(name, r):
    """`ndimage.mean(image, labels, range(n))`, `sum_labels`, `variance`, `median`, `minimum`, `maximum`"""  # noqa: E501
    measure = getattr(ndimage, name)
    got = strew.segment_reduce(IMAGE, LABELS, 3, reduce=r, mode="drop")
    assert_equal_values(got, measure(IMAGE, LABELS, range(3)))
    assert_equal_values(
        strew.segment_reduce(IMAGE, LABELS.clip(0, 1), reduce=r)[1], measure(IMAGE, LABELS)
    )
    if r in ("min", "max"):
        assert measure(IMAGE, LABELS, range(5))[4] == 0
        assert np.isnan(strew.segment_reduce(IMAGE, LABELS, 5, reduce=r)[4])


def test_maximum_position():
    """`ndimage.maximum_position(image, labels, range(n))`"""
    got = np.unravel_index(strew.segment_reduce(IMAGE, LABELS, 4, reduce="argmax"), IMAGE.shape)
    assert_equal_values(np.transpose(got), ndimage.maximum_position(IMAGE, LABELS, range(4)))
