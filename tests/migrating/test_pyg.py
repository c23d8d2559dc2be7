import copy
import warnings

import pytest
import torch

with warnings.catch_warnings(action="ignore"):
    from torch_geometric import nn, utils

import strew
import strew.pyg

from .support import assert_close, normal

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
X, INDEX = torch.from_numpy(normal(6, 4)), torch.tensor([3, 0, 3, 1, 0, 3])
BATCH = torch.tensor([0, 0, 0, 1, 2, 2])


def test_a_model():
    """A model"""
    stock, edges = nn.GraphSAGE(4, 8, 2), torch.stack([INDEX, BATCH])
    with torch.no_grad():
        assert_close(strew.pyg.accelerate(copy.deepcopy(stock))(X, edges), stock(X, edges))


@pytest.mark.parametrize("r", ["sum", "mean", "min", "max", "mul"])
def test_scatter(r):
    """`utils.scatter(src, i, 0, n, r)`"""
    options = {"reduce": "prod"} if r == "mul" else {"reduce": r, "default_value": 0}
    assert_close(strew.segment_reduce(X, INDEX, 5, **options), utils.scatter(X, INDEX, 0, 5, r))


def test_softmax():
    """`utils.softmax(src, i)`"""
    assert_close(strew.segment_softmax(X, INDEX), utils.softmax(X, INDEX))


@pytest.mark.parametrize(("name", "r"), [("mean", "mean"), ("add", "sum"), ("max", "max")])
def test_pools(name, r):
    """`nn.global_mean_pool(x, batch)`, `_add_`, `_max_`"""
    want = getattr(nn, f"global_{name}_pool")(X, BATCH)
    assert_close(strew.segment_reduce(X, BATCH, reduce=r), want)


def test_to_dense_batch():
    """`utils.to_dense_batch(x, batch)`"""
    want, _mask = utils.to_dense_batch(X, BATCH)
    assert_close(strew.ragged_to_dense(*strew.Ragged.from_segment_ids(X, BATCH)), want)
