"""A reduction's definition is its meaning. Kernels must agree with it, and it with SciPy."""

import numpy as np
import pytest
import scipy.stats

import strew
from strew._base.arithmetic import Arithmetic
from strew._base.dtypes import FLOAT64
from strew._base.reductions import REDUCERS
from strew._ops.definitions import SegmentSteps

from ..support import assert_same

RNG = np.random.default_rng(0)
IDS = RNG.integers(0, 4, 700)
X, Y = RNG.gamma(2, size=(2, 700, 3)) + 1e6
beyond_webgl = pytest.mark.falls_back_on("webgl")
ORACLES = {
    "skew": lambda x, y: scipy.stats.skew(x - 1e6),
    "cov": lambda x, y: np.cov(x, y, ddof=0)[0, 1],
    "corr": lambda x, y: np.corrcoef(x, y)[0, 1],
}


@pytest.mark.parametrize(
    "name", [n for n, r in REDUCERS.items() if r.define and r.family != "defined"]
)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_kernel_agrees_with_the_definition(name, weighted):
    x, ddof = np.where(Y % 1 < 0.1, np.nan, X), REDUCERS[name].takes_ddof * 1.0
    weights = Y % 1 if weighted and REDUCERS[name].weighted else None
    want = SegmentSteps(Arithmetic(), IDS, 4, {}, ddof, weights).run(name, [x], True, FLOAT64)
    got = strew.segment_reduce(x, IDS, reduce=name, skip_nan=True, ddof=ddof, weights=weights)
    np.testing.assert_allclose(got, want, 1e-12)


@beyond_webgl
@pytest.mark.parametrize("name", ORACLES)
def test_moments_agree_with_numpy_and_scipy(backend, name):
    x, y = np.where(Y % 1 < 0.1, np.nan, X), np.ma.array(Y, mask=X % 1 < 0.1)
    other = {} if name == "skew" else {"other": y}
    got = strew.segment_reduce(x, IDS, 5, reduce=name, skip_nan=True, **other)
    for segment, column in np.ndindex(4, 3):
        kept = (segment == IDS) & ~np.isnan(x[:, column]) & ~(y.mask[:, column] & bool(other))
        want = ORACLES[name](X[kept, column], Y[kept, column])
        assert got[segment, column] == pytest.approx(want, 1e-9)
    assert np.isnan(got[4]).all()


def test_any_and_all(backend):
    x, ids = np.float32([0, np.nan, 0, -0.0, 2, 3]), [0, 0, 1, 1, 2, 2]
    got = strew.segment_reduce(x, ids, 4, reduce=("any", "all"))
    assert_same(got, (np.array([1, 0, 1, 0], bool), np.array([0, 0, 1, 1], bool)))
    assert not strew.segment_reduce(x, ids, reduce="any", skip_nan=True)[0]


@beyond_webgl
def test_out_dtype_axis_and_tensors(backend):
    want, out = strew.segment_reduce(X, IDS, reduce="skew").T, np.empty((3, 4))
    assert strew.segment_reduce(X.T, IDS, reduce="skew", axis=1, out=out) is out
    assert_same(out, want)
    got = strew.segment_reduce(strew.tensor(X.T), strew.Segments(IDS), reduce="skew", axis=-1)
    assert got.backend == backend
    assert_same(got, want)
    assert strew.segment_reduce(X, IDS, reduce="skew", dtype="f4").dtype == "f4"


def test_equal_values_have_no_skew_or_correlation():
    assert np.isnan(strew.segment_reduce([0.1] * 3, [0] * 3, reduce="skew"))
    assert np.isnan(strew.segment_reduce([0.1] * 3, [0] * 3, reduce="corr", other=[1, 2, 3]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reduce": "cov"}, "needs a second array"),
        ({"reduce": "sum", "other": [1, 2]}, "other goes only with"),
        ({"reduce": "corr", "other": [1]}, "other has shape"),
        ({"reduce": "skew", "ddof": 1}, "no correction for bias"),
        ({"reduce": "any", "weights": [1, 2]}, "weights go only with"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        strew.segment_reduce([1, 2], [0, 0], **options)


@beyond_webgl
def test_times_have_exact_averages(backend):
    times = np.datetime64("2020-01-01", "ns") + np.array(
        [1, 10**18 + 1, 10**17 + 1, "NaT"], "m8[ns]"
    )
    options = {"reduce": ("mean", "median", "quantile"), "q": 1, "skip_nan": True}
    mean, median, last = strew.segment_reduce(times, [0] * 4, 2, **options)
    assert abs(mean[0] - times[0] - np.timedelta64(11 * 10**17 // 3, "ns")) < np.timedelta64(
        99, "ns"
    )
    assert (median[0], last[0]) == (times[2], times[1])
    assert np.isnat([mean[1], strew.segment_reduce(times, [0] * 4, reduce="median")[0]]).all()
    spans = np.array([2, 4, 4, 4, 5, 5, 7, 9], "m8[s]")
    assert_same(strew.segment_reduce(spans, [0] * 8, reduce="std"), np.array([2], "m8[s]"))


def test_a_correlation_that_overflows_is_nan(backend):
    with strew.use_backend(backend), np.errstate(all="ignore"):
        found = strew.segment_reduce([1e200, 2e200, 4e200], [0] * 3, reduce="corr", other=[1, 2, 4])
    assert np.isnan(found).all()
