"""The calls of the differential suite, at sizes that the interpreter can run, against cpu."""

import os
import random

import numpy as np
import pytest

import strew

from ...differential import calls
from ...differential import draw as drawing
from ...differential.test_backends_agree import attempt, compare
from ...support import BFLOAT16, FLOATS, INTEGERS, assert_same

torch = pytest.importorskip("torch")

EXAMPLES = int(os.environ.get("STREW_TEST_EXAMPLES", 40))
REAL = [np.dtype(bool), *INTEGERS, *FLOATS]
ON_THE_HOST = ("unique_strings", "lookup_strings", "lookup_in_vocabulary")
CALLS = [make for make in calls.CALLS if make.__name__ not in ON_THE_HOST]


class RealDraw(drawing.Draw):
    def dtype(self, choices=REAL):
        return self.pick(*[dtype for dtype in choices if dtype in REAL], np.dtype("f4"))


@pytest.fixture
def narrowed(monkeypatch):
    from strew._backends.cuda.programs.launch import INTERPRETED

    monkeypatch.setattr(calls, "NUMBERS", REAL)
    if INTERPRETED:
        for module in drawing, calls:
            monkeypatch.setattr(module, "COUNTS", (0, 1, 2, 3, 7, 8, 9, 21))
        monkeypatch.setattr(drawing, "PIECES", ((), (), (1,), (2,), (3,), (2, 2), (7,), (0,)))


@pytest.mark.parametrize("make", CALLS, ids=lambda make: make.__name__)
def test_real_dtypes_run_on_the_device_and_give_the_bits_of_cpu(make, narrowed):
    for seed in range(EXAMPLES):
        draw = RealDraw(random.Random(seed))
        call = make(draw)
        print(seed, call)
        expected = attempt(call, "cpu")
        # A tensor that is made with no device lands on this one, and then goes with no other.
        with torch.device("meta"):
            compare(draw, call, "cuda", expected)


@pytest.mark.parametrize("source", REAL, ids=str)
def test_casts_round_and_refuse_as_on_cpu(source):
    numbers = [0, 1, -1, 127, 255, 2049, 65519, 65520, 2**31, 2**53 + 2**45 + 1, 2**63, 2**64 - 1]
    numbers += [0.5, 1 + 2**-8 + 2**-40, 1 + 2**-11 + 2**-40, 2**-25 + 2**-60, 1e-42, 3.4e38, 1e300]
    with np.errstate(all="ignore"):
        values = [np.array([x]).astype(source) for x in [*numbers, np.inf, np.nan]]
    for target in REAL:
        for x in values:
            options = {"dtype": target, "reduce": "last"}
            call = drawing.Call(
                "segment_reduce", {"data": x, "segment_ids": np.array([0])}, options
            )
            got, expected = attempt(call, "cuda"), attempt(call, "cpu")
            assert_same(got, expected, any_nan=True)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_exp_and_log_agree_down_to_subnormal_results(dtype):
    floor = {"f4": -110, "f8": -750}[dtype]
    data = np.stack([np.zeros(2000), np.linspace(floor, 0, 2000), np.linspace(-9, 0, 2000)])
    data, ids = data.astype(dtype), [0, 0, 0]
    for log in False, True:
        expected = strew.segment_softmax(data, ids, log=log, backend="cpu")
        assert_same(strew.segment_softmax(data, ids, log=log), expected)


@pytest.mark.parametrize("dtype", [np.dtype("f4"), np.dtype("f2"), BFLOAT16], ids=str)
def test_long_segments_go_in_runs(dtype):
    rng = np.random.default_rng(0)
    ids = rng.permutation(np.repeat([0, 1, 3, 4], [127, 128, 129, 300]))
    data, weights = rng.normal(size=(len(ids), 3)).astype(dtype), rng.random(len(ids), "f4")
    holes = np.where(rng.random(data.shape) < 0.1, np.nan, data).astype(dtype)
    rows = np.arange(len(ids))
    for function in (
        lambda **on: strew.segment_reduce(data, ids, reduce=("mean", "logsumexp"), **on),
        lambda **on: strew.segment_reduce(
            holes, ids, reduce=("mean", "logsumexp"), skip_nan=True, **on
        ),
        lambda **on: strew.scatter_update(data[:5], ids, data, reduce="mean", **on),
        lambda **on: strew.segment_softmax(data, ids, **on),
        lambda **on: strew.segment_reduce(data, ids * 999, reduce=("sum", "argmax", "var"), **on),
        lambda **on: strew.segment_scan(
            holes, ids, skip_nan=True, exclusive=True, reverse=True, **on
        ),
        lambda **on: strew.sparse_segment_reduce(data, rows, ids, reduce="sqrtn", **on),
        lambda **on: strew.sparse_segment_reduce(
            data, rows, ids, reduce="mean", weights=weights, **on
        ),
    ):
        assert_same(function(), function(backend="reference"))


def test_the_block_sizes_of_a_gpu_give_the_same_bits(monkeypatch):
    from strew._backends.cuda.programs import launch

    monkeypatch.setattr(launch, "SIZES", {"BLOCK": 128, "AHEAD": 8})
    rng = np.random.default_rng(0)
    ids = rng.permutation(np.repeat(np.arange(7), [7, 8, 9, 0, 16, 17, 1]))
    data = rng.normal(size=(len(ids), 37)).astype("f4")
    for reduce in "sum", "mean", "min", "argmax", "var", "logsumexp":
        expected = strew.segment_reduce(data, ids, reduce=reduce, backend="cpu")
        assert_same(strew.segment_reduce(data, ids, reduce=reduce), expected)


def test_the_rest_is_a_recorded_fallback():
    data = np.array([1j, 2, 3])
    with pytest.raises(strew.BackendError, match="cuda does not compute with complex128"):
        strew.segment_reduce(data, [0, 0, 1])
    with strew.use_backend("cuda", strict=False), strew.profile() as ran:
        assert strew.segment_reduce(data, [0, 0, 1]).tolist() == [2 + 1j, 3]
        assert strew.gather(np.array(["a", "b"]), [1]).tolist() == ["b"]
    assert all(record.fallback for record in ran.records)
