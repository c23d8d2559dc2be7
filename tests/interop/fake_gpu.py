"""Tensors on a GPU that is not there. They have no values, and raise where devices are mixed."""

from contextlib import contextmanager

from .torch_cases import torch

# isort: split
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._pytree import tree_leaves, tree_map_only

GPU = torch.device("cuda", 0)


def _like(x, device):
    return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=device)


class _WithoutDriver(torch.overrides.TorchFunctionMode):
    """A few methods, such as indexing, need CUDA even for a fake tensor. They get CPU twins."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        try:
            return function(*args, **kwargs or {})
        except RuntimeError as error:
            if "not linked with support for cuda" not in str(error):
                raise
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        assert {x.device for x in tensors} == {GPU}, function
        args, kwargs = tree_map_only(torch.Tensor, lambda x: _like(x, "cpu"), (args, kwargs or {}))
        return tree_map_only(torch.Tensor, lambda x: _like(x, GPU), function(*args, **kwargs))


@contextmanager
def fake_gpu(**options):
    with FakeTensorMode(**options), _WithoutDriver():
        yield
