import numpy as np
import pytest

import strew

from ..support import raises_exactly
from .torch_cases import PAIRS, draw, torch

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .* tensor support is in beta")

LAYOUTS = {
    "coo": {"layout": torch.sparse_coo},
    "csr": {"layout": torch.sparse_csr},
    "csc": {"layout": torch.sparse_csc},
    "bsr": {"layout": torch.sparse_bsr, "blocksize": (2, 3)},
    "bsc": {"layout": torch.sparse_bsc, "blocksize": (2, 3)},
}
MATRIX = torch.tensor([[0, 1, 0, 0, 0, 2], [3, 0, 0, 0, 0, 0], [0] * 6, [0, 0, 4, 0, 0, 0]])
DENSE = {
    "matrix": (MATRIX, 0),
    "bfloat16": (MATRIX.bfloat16(), 0),
    "zeros": (MATRIX * 0, 0),
    "batch": (torch.stack([MATRIX, -MATRIX.flip(0)]), 0),
    "hybrid": (torch.stack([MATRIX, -MATRIX], -1), 1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", DENSE)
def test_every_layout_comes_in_sorted_and_goes_back(layout, name):
    dense, dense_dim = DENSE[name]
    sparse = strew.Sparse.from_torch(dense.to_sparse(**LAYOUTS[layout], dense_dim=dense_dim))
    assert sparse.indices.dtype == torch.int64
    assert sparse.indices.tolist() == sorted(sparse.indices.tolist())
    torch.testing.assert_close(strew.sparse_to_dense(*sparse, reduce="raise"), dense)
    torch.testing.assert_close(sparse.to_torch().to_dense(), dense)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_gradients_flow_from_every_layout(layout):
    x = MATRIX.double().to_sparse(**LAYOUTS[layout]).requires_grad_()
    (grad,) = torch.autograd.grad(strew.Sparse.from_torch(x).values.square().sum(), x)
    torch.testing.assert_close(grad.to_dense(), 2 * MATRIX.double())


def test_repeats_are_summed_and_gradients_flow_both_ways():
    def there_and_back(values):
        return strew.Sparse.from_torch(strew.Sparse(PAIRS, values, (2, 3)).to_torch()).values

    assert there_and_back(np.array([1, 2, 4, 0], ">i2")).tolist() == [2, 0, 5]
    assert torch.autograd.gradcheck(there_and_back, draw([(4,)]))


def test_bad_arguments():
    message = "Sparse.to_torch: indices[0, 1] is 2, but axis 1 of shape (2, 2) has size 2."
    with raises_exactly(IndexError, message):
        strew.Sparse(PAIRS, [1, 2, 3, 4], (2, 2)).to_torch()
    with pytest.raises(TypeError, match="values has dtype <U1, which torch cannot hold"):
        strew.Sparse([[0]], ["a"], (1,)).to_torch()
    with pytest.raises(TypeError, match=r"t has layout torch\.strided, but must be a sparse"):
        strew.Sparse.from_torch(MATRIX)
