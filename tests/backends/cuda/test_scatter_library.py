"""`strew.torch_scatter` on the backend."""

import pytest

import strew

from .test_tensors import assert_close, assert_equal, torch

# isort: split
import strew.torch_scatter as library

INDEX = {"rows": [2, 0, 2, 2], "elements": [[2, 0, 1], [0, 0, 1], [2, 2, 1], [2, 0, 0]]}
POINTERS = {"rows": [1, 3, 3, 4], "batches": [[0, 1, 3], [1, 1, 2], [0, 3, 3], [2, 2, 2]]}


def assert_as_on_the_host(function, index, device, *arguments):
    def run(on):
        torch.manual_seed(0)
        src = torch.rand(4, 3).to(on).requires_grad_()
        result = function(src, torch.tensor(index, device=on), *arguments)
        parts = result if isinstance(result, tuple) else (result,)
        return parts, torch.autograd.grad(parts[0].square().sum(), src)

    with strew.use_backend("reference"):
        want = run("cpu")
    got = run(device)
    assert {x.device for x in got[0]} == {device}
    assert_equal(got[0][1:], want[0][1:])
    assert_close(got, want)


@pytest.mark.parametrize("layout", INDEX)
@pytest.mark.parametrize(
    "name", ["sum", "mul", "mean", "min", "max", "std", "logsumexp", "softmax", "log_softmax"]
)
def test_by_index(name, layout, device, no_downloads):
    assert_as_on_the_host(getattr(library, f"scatter_{name}"), INDEX[layout], device, 0)


@pytest.mark.parametrize("layout", POINTERS)
@pytest.mark.parametrize("name", ["sum", "mean", "min", "max"])
def test_by_pointers(name, layout, device, no_downloads):
    assert_as_on_the_host(getattr(library, f"segment_{name}_csr"), POINTERS[layout], device)


def test_gathers(device, no_downloads):
    assert_as_on_the_host(library.gather_csr, [0, 2, 2, 3, 5], device)
    assert_as_on_the_host(library.gather_coo, [0, 0, 3], device)
