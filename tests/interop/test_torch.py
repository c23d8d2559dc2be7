import re

import numpy as np
import pytest

import strew

from ..support import BFLOAT16, NUMBERS, ROOT, assert_same, raises_exactly, run_command, run_python
from .torch_cases import IDS, PAIRS, SPLITS, torch

T = torch.tensor
X = T([3.0, 0, 3, 1, 2])
CALLS = {
    "bincount": (IDS,),
    "dense_to_sparse": (X,),
    "gather": (X, IDS),
    "gather_nd": (X, IDS[:, None]),
    "lookup": (X, X),
    "multi_hot": (IDS, SPLITS, T(3)),
    "one_hot": (IDS, 3, T(5, dtype=torch.int8)),
    "ragged_gather": (X, SPLITS, IDS),
    "ragged_range": (0, IDS),
    "ragged_to_dense": (X, SPLITS, T(9)),
    "reshape": (X, T([-1, 1])),
    "scatter_along_axis": (X, IDS, 7, 0),
    "scatter_nd": (IDS, X, X.shape),
    "scatter_update": (X, IDS, X),
    "segment_reduce": (X, IDS, IDS.max() + 2),
    "segment_softmax": (X, IDS),
    "sparse_coalesce": (PAIRS, X[:4], (2, 3)),
    "sparse_fill_empty_rows": (PAIRS, X[:4], (3, 3), -1),
    "sparse_reshape": (PAIRS, (2, 3), (-1,)),
    "sparse_segment_reduce": (X, IDS, IDS),
    "sparse_to_dense": (PAIRS, X[:4], (2, 3)),
    "unique": (X,),
}


@pytest.mark.parametrize("name", CALLS)
def test_tensors_give_tensors_with_the_bits_that_arrays_give(name):
    op, args = getattr(strew, name), CALLS[name]
    got, want = op(*args), op(*(x.clone().numpy() if torch.is_tensor(x) else x for x in args))
    assert_same(got, want)
    if isinstance(want, tuple):
        assert type(got) is type(want)
        assert list(map(torch.is_tensor, got)) == [isinstance(x, np.ndarray) for x in want]
    else:
        assert torch.is_tensor(got)


@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_every_dtype(dtype):
    kind = getattr(torch, dtype.name)
    values = T([1, 0, 1]).to(kind)
    for result in (
        strew.scatter_nd([1, 1, 0], values, 3, default_value=values[0]),
        strew.scatter_nd(T([1, 1, 0]), [1, 0, 1], 3, default_value=1, dtype=kind),
    ):
        assert (result.dtype, result.tolist()) == (kind, [1, 1, 1])
    assert strew.one_hot([0], 2, dtype=kind).dtype == dtype


def test_bfloat16_and_float8_need_no_ml_dtypes():
    code = """
        import sys
        sys.modules["ml_dtypes"] = None
        import torch, strew
        x = torch.tensor([256, 1, 1], dtype=torch.bfloat16, requires_grad=True)
        total = strew.segment_reduce(x, [0, 0, 0], 2, default_value=x[1])
        total.sum().backward()
        hot = strew.one_hot(torch.tensor(1), 2, dtype=torch.bfloat16)
        print(total.dtype, total.tolist(), x.grad.tolist(), hot.dtype, hot.tolist())
        tiny = strew.gather(x.detach().to(torch.float8_e5m2), [0, 3], mode="drop", default_value=3)
        print(tiny.dtype, tiny.tolist())
        print("torch._dynamo" in sys.modules)
    """
    assert run_python(code).splitlines() == [
        "torch.bfloat16 [258.0, 1.0] [1.0, 2.0, 1.0] torch.bfloat16 [0.0, 1.0]",
        "torch.float8_e5m2 [256.0, 3.0]",
        "False",
    ]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("requires_grad", [False, True])
def test_nothing_is_copied_on_the_way_in_or_out(dtype, requires_grad):
    seen = []

    def kernel(inputs, backend, plan):
        seen.extend([*inputs, np.zeros(plan.shape, plan.dtype)])
        return seen[-1]

    strew.register_kernel("Gather", "cpu")(kernel)
    try:
        x = torch.ones(3, 4, dtype=dtype, requires_grad=requires_grad).T[1:]
        result = strew.gather(x, IDS, backend="cpu")
    finally:
        strew.unregister_kernel("Gather", "cpu")
    assert [array.ctypes.data for array in seen] == [t.data_ptr() for t in (IDS, x, result)]


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz])
def test_float8_rows_are_gathered_and_written(dtype):
    table = X.to(dtype)
    assert strew.scatter_update(table, IDS[:2], T([0.5, 8]).to(dtype), out=table) is table
    rows = strew.gather(table.requires_grad_(), IDS)
    assert (rows.dtype, rows.tolist()) == (dtype, [0.5, 8, 0.5, 0.5, 8])
    assert torch.autograd.grad(rows.float().sum(), table)[0].tolist() == [2, 0, 3, 0, 0]
    with pytest.raises(TypeError, match="which strew can only move"):
        strew.segment_reduce(table, IDS)


def test_autocast_changes_no_dtype():
    with torch.autocast("cpu", torch.bfloat16):
        narrow = X[:, None] @ T([[1.0]])
        assert strew.segment_reduce(X, IDS).dtype == torch.float32
        assert strew.sparse_segment_reduce(narrow, IDS, IDS, weights=X).dtype == torch.bfloat16


def test_lazy_conjugates_and_signs_are_resolved():
    z = T([1 + 2j]).conj()
    assert strew.gather(z, [0]).tolist() == [1 - 2j]
    assert strew.gather(z.imag, [0]).tolist() == [-2]
    assert strew.gather(T([4j]), [0], out=z).tolist() == [4j]


def test_reshape_is_a_view_that_autograd_knows_of():
    x = torch.zeros(6)
    strew.reshape(x, (2, -1))[1, 0] = 5
    assert (x[3], x._version) == (5, 1)
    with pytest.raises(ValueError, match=r"reshape: shape \(4,\) cannot hold the 6 elements"):
        strew.reshape(x, 4)


def test_out_is_written_in_place_and_autograd_is_told():
    out = torch.ones(4, 2, dtype=torch.bfloat16)[:, 0]
    loss = (torch.ones(4, requires_grad=True) * out).sum()
    assert strew.scatter_nd(IDS.numpy(), 1, 4, dtype=torch.bfloat16, out=out) is out
    assert out.tolist() == [2, 0, 3, 0]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


@pytest.mark.parametrize("requires_grad", [False, True])
def test_out_must_fit_and_survives_an_error(requires_grad):
    x, out = X.clone().requires_grad_(requires_grad), torch.ones(2)
    with raises_exactly(ValueError, "gather: out has shape (2,), but the result has (1,)."):
        strew.gather(x, [0], out=out)
    with raises_exactly(ValueError, "gather: out has dtype float32, but the result has float64."):
        strew.gather(x.double(), [0, 1], out=out)
    with pytest.raises(IndexError, match=r"gather: indices\[1\] is 5"):
        strew.gather(x, [0, 5], out=out)
    assert out.tolist() == [1, 1]


def test_a_parameter_is_updated_in_place_only_without_grad():
    table = torch.nn.Parameter(torch.zeros(2))
    with pytest.raises(RuntimeError, match="leaf Variable"):
        strew.scatter_update(table, [1], 3, out=table)
    with torch.no_grad():
        assert strew.scatter_update(table, [1], 3, out=table) is table
    assert table.tolist() == [0, 3]


@pytest.mark.parametrize(
    ("op", "name", "call"),
    [
        ("gather", "x", lambda t: strew.gather(t, IDS)),
        ("gather", "out", lambda t: strew.gather([1], [0], out=t)),
        ("reshape", "x", lambda t: strew.reshape(t, -1)),
        ("ragged_to_dense", "row_splits[1]", lambda t: strew.ragged_to_dense(X, [SPLITS, t])),
        ("tensor", "x", strew.tensor),
        ("Segments", "segment_ids", strew.Segments),
        ("Ragged.to_sparse", "values", lambda t: strew.Ragged(t, SPLITS).to_sparse()),
        ("Ragged.from_lists", "rows[0]", lambda t: strew.Ragged.from_lists([t])),
        ("Sparse.to_torch", "values", lambda t: strew.Sparse(IDS, t, (3,)).to_torch()),
    ],
)
def test_another_device_is_an_error(op, name, call):
    message = (
        "is on device meta, but strew takes only CPU and CUDA tensors. To copy it, call .cpu()."
    )
    with raises_exactly(ValueError, f"{op}: {name} {message}"):
        call(torch.zeros(5, dtype=torch.int64, device="meta"))


def test_tensors_that_are_not_plain_arrays_are_refused():
    with pytest.raises(TypeError, match=r"gather: x has layout torch\.sparse_coo.*from_torch"):
        strew.gather(X.to_sparse(), [0])
    with pytest.raises(TypeError, match=r"gather: x has dtype torch\.bits8, which strew"):
        strew.gather(X.view(torch.bits8), [0])


def test_a_call_that_does_not_fit_the_signature():
    with pytest.raises(TypeError, match="takes 2 positional arguments but 3 were given"):
        strew.gather(X, IDS, 0)
    with pytest.raises(TypeError, match="multiple values for argument 'x'"):
        strew.gather(X, IDS, x=X)


def test_a_strew_tensor_decides_the_kind_but_never_drops_a_gradient():
    held = strew.tensor(X.bfloat16())
    assert held.dtype == BFLOAT16
    assert isinstance(strew.gather(held, IDS), strew.Tensor)
    for options in {"indices": strew.tensor([0])}, {"indices": [0], "out": np.zeros(1, "f4")}:
        with pytest.raises(ValueError, match="gather: an argument requires grad, but the result"):
            strew.gather(X.clone().requires_grad_(), **options)


def test_two_frameworks_in_one_call():
    other = type(
        "Array", (), {"__module__": "jax", "dtype": np.dtype(int), "__index__": lambda _: 4}
    )
    array, size = other(), other()
    array.shape, size.shape = (5,), ()
    message = "gather: the arguments mix arrays of jax and torch. Convert them to one kind first."
    with raises_exactly(TypeError, message):
        strew.gather(X, array)
    assert strew.segment_reduce(X, IDS, size).tolist() == [2, 0, 7, 0]


def test_strings_stay_in_numpy():
    words = strew.ragged_gather(["a", "b"], T([0, 1, 2]), T([1]))
    assert (words.values.tolist(), type(words.row_splits)) == (["b"], torch.Tensor)


def test_segments_keep_their_own_ids():
    ids = IDS.clone()
    segments = strew.Segments(ids, T(3))
    ids.zero_()
    assert strew.segment_reduce(X, segments).tolist() == [2, 0, 7]
    assert strew.segment_reduce(X, strew.Segments.from_row_splits(SPLITS)).tolist() == [3, 0, 6]


def test_ragged_methods():
    ragged = strew.Ragged.from_lists([X[:2].bfloat16(), T([]), X[2:].bfloat16()])
    back = ragged.to_sparse().to_ragged()
    torch.testing.assert_close(back, strew.Ragged(X.bfloat16(), SPLITS))
    assert back.to_lists() == [[3, 0], [], [3, 1, 2]]
    with pytest.raises(ValueError, match="rows must hold values of one dtype and shape"):
        strew.Ragged.from_lists([X, IDS])


def test_the_graph_attention_example_learns_as_plain_torch_does():
    example = ROOT / "examples/graph_attention.py"
    printed = run_command(example, "--epochs", 25, timeout=600, OMP_NUM_THREADS="1")
    ours, theirs = map(float, re.findall(r"([\d.]+)%", printed))
    assert ours > 60  # Chance is 14.
    assert abs(ours - theirs) < 1


@pytest.mark.parametrize("name", CALLS)
def test_inputs_stay_resizable(name):
    args = [x.clone() if torch.is_tensor(x) else x for x in CALLS[name]]
    result = getattr(strew, name)(*args)
    storages = [x.untyped_storage() for x in args if torch.is_tensor(x)]
    assert all(storage.resizable() for storage in storages)
    # Only a view of torch's own would survive the resizing of an input.
    for part in result if isinstance(result, tuple) else [result]:
        if torch.is_tensor(part) and name != "reshape":
            assert part.data_ptr() not in [storage.data_ptr() for storage in storages]


@pytest.mark.parametrize("dtype", [torch.bool, torch.bfloat16, torch.float32, torch.complex64])
@pytest.mark.parametrize("size", [0, 5])
def test_out_and_the_ids_of_segments_stay_resizable(dtype, size):
    x, ids, out = X[:size].to(dtype, copy=True), IDS[:size].clone(), torch.empty(3, dtype=dtype)
    x.requires_grad_(dtype != torch.bool)
    with torch.no_grad():
        strew.segment_reduce(x, strew.Segments(ids, 3), reduce="last", out=out, default_value=0)
    assert out.tolist() == T([2, 0, 1] if size else [0, 0, 0]).to(dtype).tolist()
    assert all(t.untyped_storage().resizable() for t in (x, ids, out))


def test_a_tensor_with_no_memory_is_never_read():
    assert strew.gather(torch._efficientzerotensor(3), [2]).tolist() == [0]
    freed = torch.ones(3)
    freed.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="gather: x has no memory behind it"):
        strew.gather(freed, [0])
    fake = torch._subclasses.FakeTensorMode().from_tensor(X)
    with pytest.raises(TypeError, match="gather: x is a FakeTensor, whose values strew cannot"):
        strew.gather(fake, [0])
