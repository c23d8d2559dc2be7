"""torch tensors on the backend: values, gradients, work in place, and `Segments`."""

import pickle

import numpy as np
import pytest

import strew

from ...interop import torch_cases
from ...interop.torch_cases import CASES, IDS, WILD, draw, torch
from ...support import raises_exactly

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:torch", "ignore:The .grad attribute of a Tensor"
)


def with_gradients(function, inputs):
    result = function(*inputs)
    grad = torch.linspace(1, 2, result.numel(), dtype=result.dtype).reshape(result.shape)
    return result, *torch.autograd.grad(result, inputs, grad.to(result.device))


def assert_equal(got, want):
    torch.testing.assert_close(got, want, rtol=0, atol=0, equal_nan=True, check_device=False)


@pytest.mark.parametrize("name", [name for name in CASES if "ragged_range" not in name])
def test_values_and_gradients_are_those_of_cpu(name, device, no_downloads, monkeypatch):
    function, shapes = CASES[name]
    with strew.use_backend("cpu"):
        want = with_gradients(function, draw(shapes, torch.float32))
    inputs = [x.detach().to(device).requires_grad_() for x in draw(shapes, torch.float32)]
    with torch_cases.constants_on(device, monkeypatch), strew.profile() as ran:
        got = with_gradients(function, inputs)
    assert {x.device for x in got} == {device}
    assert {record.backend for record in ran.records} <= {"cuda"}
    assert_equal(got[0], want[0])
    # Gradients also use torch's own sums and logarithms, which differ from device to device.
    (assert_equal if device.type == "cpu" else assert_close)(got[1:], want[1:])


def assert_close(got, want):
    torch.testing.assert_close(got, want, equal_nan=True, check_device=False)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("width", [1, 3, 8, 21])
def test_the_backward_kernels_give_the_bits_of_cpu(dtype, width, device, no_downloads):
    torch.manual_seed(0)
    table, weights = torch.randn(6, 2, width, dtype=dtype), torch.randn(20, 2, dtype=dtype)
    tied = table.round().masked_fill(table > 2, torch.nan)
    rows, ids = torch.randint(-1, 6, (20,)), torch.randint(-1, 5, (20,))

    def run(on):
        def bag(x, w=None, reduce="sum"):
            options = {"weights": w, "reduce": reduce, "mode": "drop"}
            return strew.sparse_segment_reduce(x, rows.to(on), ids.to(on), 6, **options)

        x, w, t = (y.to(on).requires_grad_() for y in (table, weights, tied))
        return [
            with_gradients(bag, [x, w]),
            with_gradients(lambda y: bag(y, reduce="max"), [t]),
            with_gradients(
                lambda y: strew.segment_reduce(y, ids[:6].to(on), 5, reduce="min", mode="drop"), [t]
            ),
        ]

    with strew.use_backend("cpu"):
        want = run("cpu")
    assert_equal(run(device), want)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.bool, torch.uint32, torch.float8_e5m2])
def test_each_dtype_comes_back_as_itself(dtype, device, no_downloads):
    x = torch.tensor([[1, 0], [0, 1], [1, 1]]).to(dtype).to(device)
    result = strew.gather(x.T, [2, 7], axis=1, mode="drop", default_value=1)
    assert (result.dtype, result.device) == (dtype, device)
    assert result.float().tolist() == [[1, 1], [1, 1]]
    assert strew.segment_reduce(x, [0, 0, 1], reduce="last").float().tolist() == [[0, 1], [1, 1]]


def test_work_in_place_and_out(device):
    whole, ids = torch.zeros(4, 4, device=device), IDS.to(device)
    for x in whole[:, 0], whole[3]:
        before = x._version
        assert strew.scatter_update(x, ids, 1.0, reduce="sum", out=x) is x
        assert x._version > before
    assert whole.tolist() == [[2, 0, 0, 0], [0, 0, 0, 0], [3, 0, 0, 0], [2, 0, 3, 0]]
    with pytest.raises(IndexError):
        strew.scatter_update(whole[3], WILD.to(device), 1.0, out=whole[3])
    assert whole[3].tolist() == [2, 0, 3, 0]
    strew.gather(whole, [3, 2, 1, 0], out=whole)
    assert whole[:, 0].tolist() == [2, 3, 0, 2]


def test_a_result_can_be_changed_in_place_under_autograd(device):
    x = torch.ones(5, device=device, requires_grad=True)
    strew.segment_reduce(x, IDS.to(device), 4).mul_(3).sum().backward()
    assert x.grad.tolist() == [3] * 5


@pytest.mark.parametrize("make", [lambda ids: ids, strew.Segments], ids=["ids", "Segments"])
def test_a_bad_index_raises_the_error_of_cpu_and_harms_nothing(make, device):
    with pytest.raises(IndexError) as expected, strew.use_backend("cpu"):
        strew.segment_reduce(torch.ones(5), make(WILD))
    with raises_exactly(IndexError, str(expected.value)):
        strew.segment_reduce(torch.ones(5, device=device), make(WILD.to(device)))
    assert strew.segment_reduce(torch.ones(5, device=device), IDS.to(device)).tolist() == [2, 0, 3]


@pytest.mark.parametrize("source", ["host", "device", "dropping", "splits"])
def test_a_segments_is_checked_and_sorted_once(source, device, no_downloads, monkeypatch):
    from strew._backends.cuda import grouping

    def make(on):
        if source == "splits":
            return strew.Segments.from_row_splits(torch.tensor([0, 2, 2, 5, 5], device=on))
        if source == "dropping":
            return strew.Segments(WILD.to(on), 4, mode="drop")
        return strew.Segments(IDS.numpy() if source == "host" else IDS.to(on), 4)

    def step(x, segments):
        top = strew.segment_reduce(x, segments, reduce="max")
        return strew.gather(top + strew.segment_reduce(x, segments), segments)

    (x,) = draw([(5, 2)])
    with strew.use_backend("cpu"):
        want = with_gradients(lambda y: step(y, make("cpu")), [x])
    segments, x = make(device), x.detach().to(device).requires_grad_()
    step(x, segments)
    if source != "dropping":  # Its gradients make ids of their own.
        for name in "group", "flat_ids":
            monkeypatch.setattr(grouping, name, lambda *_: pytest.fail("The ids were read anew."))
    assert_equal(with_gradients(lambda y: step(y, segments), [x]), want)


def test_a_segments_on_the_device_is_a_copy_and_shows_numpy_arrays(device):
    ids = WILD.to(device, copy=True)
    segments = strew.Segments(ids, 3, mode="drop")
    ids.zero_()
    for s in segments, pickle.loads(pickle.dumps(segments)), strew.Segments(segments):
        assert s.ids.tolist() == [2, -1, 2, -1, 0]
        assert (s.counts.tolist(), s.order.tolist()) == ([1, 0, 2], [4, 0, 2])
        assert repr(s) == "Segments(<5 ids>, num_segments=3)"
        assert strew.segment_reduce(np.arange(5), s).tolist() == [4, 0, 2]


def test_a_bag_keeps_its_mode_beside_a_segments(device):
    table, segments = torch.tensor([1.0, 2.0], device=device), strew.Segments([0, 0, 1])
    assert strew.sparse_segment_reduce(table, [0, 5, 1], segments, mode="drop").tolist() == [1, 2]


def test_rows_are_read_from_past_2_to_the_31(device):
    table = torch.empty(2**26 + 2, 32, dtype=torch.float16, device=device)  # Mostly untouched.
    table[-2:] = torch.tensor([[1], [2]])
    rows = torch.tensor([2**26, 2**26 + 1], dtype=torch.int32, device=device)
    assert strew.gather(table, rows).tolist() == [[1] * 32, [2] * 32]
    assert strew.sparse_segment_reduce(table, rows, [0, 0]).tolist() == [[3] * 32]
    strew.scatter_update(table, rows, 4, reduce="sum", out=table)
    assert table[-2:].tolist() == [[5] * 32, [6] * 32]


def test_a_compiled_step(device):
    segments = strew.Segments(IDS.to(device), 4)

    def step(x):
        weights = strew.segment_softmax(x, segments)
        return strew.gather(strew.segment_reduce(x * weights, segments), [2, 0])

    (x,) = (y.detach().to(device).requires_grad_() for y in draw([(5, 2)]))
    fast = torch.compile(step, backend="aot_eager", fullgraph=True)
    with strew.profile() as ran:
        got = with_gradients(fast, [x])
    assert {record.backend for record in ran.records} == {"cuda"}
    assert_close(got, with_gradients(step, [x]))
