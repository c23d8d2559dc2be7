"""Where the result is as small as the data, memory does not follow the size of an id."""

import numpy as np
import pytest

import strew

from ..support import assert_same, raises_exactly, run_python
from .support import MEGABYTE, measured

pytestmark = pytest.mark.falls_back_on("webgl")

DATA = np.random.default_rng(0).normal(size=(2, 5, 3)).astype(np.float32)


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize(
    ("ids", "count", "mode", "small"),
    [
        ([4 * 10**8, 2, 4 * 10**8, 2, 9], None, "raise", [2, 0, 2, 0, 1]),
        ([10**6, 0, 0, 0, 10**6], None, "raise", [1, 0, 0, 0, 1]),
        (np.uint64([2**64 - 1, 0, 2**63, 0, 2**63]), None, "raise", [2, 0, 1, 0, 1]),
        ([-1, 5, 10**9, 5, 0], 10**9, "drop", [-1, 1, -1, 1, 0]),
        ([-1] * 5, 10**9, "drop", [-1] * 5),
        ([-1, 10**9 - 1, 10**9, 0, 4], 10**9, "wrap", [2, 2, 0, 0, 1]),
        ([-1, 10**9 - 1, 10**9, 0, 4], 10**9, "clip", [0, 2, 2, 0, 1]),
        (strew.Segments([3, 10**9, 3, 1, 1]), None, "raise", [1, 2, 1, 0, 0]),
    ],
)
def test_softmax(backend, ids, count, mode, small, log):
    want = strew.segment_softmax(DATA, small, 3, log=log, axis=1, mode="drop")
    got, peak = measured(strew.segment_softmax, DATA, ids, count, log=log, axis=1, mode=mode)
    assert_same(got, want)
    assert peak < MEGABYTE


def test_a_short_cut_does_not_take_a_large_id(backend):
    data = np.ones(3, np.float32)
    for _ in range(50):
        strew.segment_softmax(data, np.array([0, 0, 1]))
    got, peak = measured(strew.segment_softmax, data, np.array([0, 0, 10**6]))
    assert got.tolist() == [0.5, 0.5, 1]
    assert peak < MEGABYTE


def test_a_bad_id_is_named_as_given(backend):
    fact = "segment_ids[1, 0] is 1000000000, but num_segments is 1000000000."
    advice = 'To skip such entries, pass mode="drop".'
    with raises_exactly(IndexError, f"segment_softmax: {fact} {advice}"):
        strew.segment_softmax([[1.0], [2.0]], [[0], [10**9]], 10**9)


def test_the_gradient_of_a_softmax():
    """No machine has the memory for a table of this many segments."""
    pytest.importorskip("torch")
    code = """
        import strew, torch
        def gradient(ids, *count, **options):
            x = torch.tensor([1.0, 2.0, 4.0, 3.0], requires_grad=True)
            y = strew.segment_softmax(x, torch.tensor(ids), *count, **options)
            return torch.autograd.grad(y, x, torch.tensor([1.0, 5.0, 2.0, 7.0]))[0].tolist()
        assert gradient([2**50, 3, 2**50, 3]) == gradient([1, 0, 1, 0])
        for mode in "drop", "wrap", "clip":
            want = gradient([-1, 8, 0, 9], 9, mode=mode)
            assert gradient([-1, 2**50 - 1, 0, 2**50], 2**50, mode=mode) == want
    """
    run_python(code)
