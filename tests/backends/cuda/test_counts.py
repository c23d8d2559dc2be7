"""How often calls read from the device, which makes them wait for it, and how often they sort."""

import contextlib
import traceback

import pytest

import strew

from .test_tensors import assert_close, torch

# isort: split
import strew.torch_scatter as library

READS = "tolist", "item", "__bool__", "__int__", "__float__", "__index__", "nonzero"
IDS = [2, 0, 2, 2, 0, 3]


@pytest.fixture
def counted(monkeypatch):
    """A block that gives the lists of the places that read, and of those that sort."""
    from strew._backends.cuda import arrays

    @contextlib.contextmanager
    def block():
        reads, sorts = [], []

        def watch(owner, name, places):
            original = getattr(owner, name)

            def watched(*arguments, **options):
                caller = traceback.extract_stack(limit=2)[0]
                if "strew" in caller.filename:
                    places.append(f"{caller.name}:{caller.lineno}")
                return original(*arguments, **options)

            patch.setattr(owner, name, watched)

        with monkeypatch.context() as patch:
            for name in READS:
                watch(torch.Tensor, name, reads)
            watch(arrays, "download", reads)
            watch(torch.Tensor, "sort", sorts)
            yield reads, sorts

    return block


def both_passes(function, x, *arguments):
    result = function(x, *arguments)
    result = result[0] if isinstance(result, tuple) else result
    return result, *torch.autograd.grad(result.nan_to_num().square().sum(), x)


def attend(x, groups):
    shares = strew.segment_softmax(x, groups)
    return strew.gather(strew.segment_reduce(shares * x, groups), groups)


@pytest.mark.parametrize(
    "reduce", ["sum", "mean", "prod", "max", "last", "var", "logsumexp", "median", "most_frequent"]
)
def test_neither_pass_reads_with_a_segments(reduce, device, counted):
    x = torch.rand(6, 2, device=device, requires_grad=True)
    groups = strew.Segments(torch.tensor(IDS, device=device))
    with counted() as (reads, sorts):
        both_passes(lambda x: strew.segment_reduce(x, groups, reduce=reduce), x)
    assert reads == []
    assert sorts == [] or reduce in ("prod", "median", "most_frequent")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("made_on", ["device", "host"])
def test_nor_does_the_backend_read_or_sort_when_they_are_compiled(made_on, device, counted):
    x = torch.rand(6, 2, device=device, requires_grad=True)
    torch.compiler.reset()
    compiled = torch.compile(attend, backend="aot_eager", fullgraph=True)
    for ids in IDS, IDS[::-1]:
        groups = strew.Segments(torch.tensor(ids, device=device) if made_on == "device" else ids)
        both_passes(compiled, x, groups)
        with counted() as (reads, sorts):
            got = both_passes(compiled, x, groups)
        assert (reads, sorts) == ([], [])
        assert_close(got, both_passes(attend, x, groups))


@pytest.mark.parametrize("shape", [(6,), (6, 2)])
@pytest.mark.parametrize("name", ["sum", "mul", "mean", "max", "std", "logsumexp", "softmax"])
def test_torch_scatter_reads_nothing_given_the_size(name, shape, device, counted):
    x = torch.rand(6, 2, device=device, requires_grad=True)
    index = torch.tensor(IDS, device=device).repeat(*shape[1:], 1).t().reshape(shape).contiguous()
    function = getattr(library, f"scatter_{name}")
    with counted() as (reads, _):
        both_passes(lambda x: function(x, index, 0, dim_size=5), x)
    assert reads == []


@pytest.mark.parametrize("name", ["sum", "mean", "max"])
def test_pointers_need_no_read_and_no_sort(name, device, counted):
    x = torch.rand(6, 2, device=device, requires_grad=True)
    with counted() as (reads, sorts):
        both_passes(
            getattr(library, f"segment_{name}_csr"), x, torch.tensor([1, 3, 3, 5], device=device)
        )
    assert (reads, sorts) == ([], [])


def test_nor_do_integer_totals_and_gathers_read(device, counted):
    index = torch.tensor(IDS, device=device)
    with counted() as (reads, _):
        degrees = library.scatter_sum(torch.ones_like(index), index, dim_size=4)
        spread = library.gather_coo(degrees, index)
    assert reads == []
    assert spread.tolist() == [3, 2, 3, 3, 2, 1]


@pytest.mark.skipif(torch.cuda.is_available(), reason="a failed assertion spoils a GPU's context")
def test_the_device_asserts_what_is_not_read():
    x = torch.ones(2)
    for words, call in [
        ("out of range", lambda: library.scatter_sum(x, torch.tensor([0, 2]), dim_size=2)),
        ("out of range", lambda: library.scatter_max(x, torch.tensor([-1, 0]), dim_size=2)),
        ("indptr", lambda: library.segment_sum_csr(x, torch.tensor([0, 3]))),
        ("does not fit", lambda: library.scatter_sum(x.char() * 99, x.long(), dim_size=2)),
    ]:
        with pytest.raises(RuntimeError, match=words):
            call()


def test_a_repeated_call_is_not_planned_again(device, monkeypatch):
    from strew._declare import OPS

    def step(x, ids):
        return both_passes(lambda x: strew.segment_reduce(x, ids, 4), x)

    first, second = (torch.rand(6, 2, device=device, requires_grad=True) for _ in range(2))
    ids, others = torch.tensor(IDS, device=device), torch.tensor(IDS[::-1], device=device)
    with strew.profile():  # Which makes a call take the long way.
        want = step(second, others)
    step(first, ids)
    with monkeypatch.context() as patch:
        patch.setattr(OPS["segment_reduce"], "body", None)
        torch.testing.assert_close(step(second, others), want, rtol=0, atol=0, equal_nan=True)
    with pytest.raises(IndexError, match=r"segment_ids\[5\] is 4"):
        step(first, ids + 1)


def test_the_steps_that_the_host_takes_are_recorded(device):
    x = torch.tensor([1, 3], device=device)
    with strew.profile() as profile:
        strew.ragged_range(x, x + 1)
        strew.lookup(x, x.int())
    assert [r.kernel for r in profile.records if r.fallback] == ["RangeSplits", "Comparable"]
