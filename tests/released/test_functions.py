"""Ops can be used wherever a plain Python function can."""

import copy
import functools
import inspect
import pickle
import weakref

import jax
import numpy as np
import pytest
import torch

import strew

OPS = """
    bincount dense_to_sparse gather gather_nd lookup multi_hot one_hot ragged_gather ragged_range
    ragged_to_dense reshape scatter_along_axis scatter_nd scatter_update segment_reduce
    segment_softmax sparse_coalesce sparse_fill_empty_rows sparse_reshape sparse_segment_reduce
    sparse_to_dense string_ngrams string_split string_to_hash_bucket unique
"""
every_op = pytest.mark.parametrize("name", OPS.split())


@every_op
def test_an_op_pickles_by_its_public_name(name):
    op = getattr(strew, name)
    assert pickle.dumps(op, 0) == f"cstrew\n{name}\np0\n.".encode()
    assert pickle.loads(pickle.dumps(op)) is op


@every_op
def test_an_op_is_its_own_copy_and_can_be_weakly_referred_to(name):
    op = getattr(strew, name)
    assert copy.copy(op) is copy.deepcopy(op) is weakref.ref(op)() is op
    assert {op: name}[op] == name


@every_op
def test_an_op_describes_itself_and_so_does_a_wrapper(name):
    op = getattr(strew, name)
    wrapper = functools.wraps(op)(lambda *args, **kwargs: None)
    for function in op, wrapper:
        assert function.__name__ == function.__qualname__ == name
        assert function.__module__ == "strew"
        assert function.__doc__ == op.__doc__
        assert inspect.signature(function).parameters["backend"].default is None
    assert inspect.isroutine(op)
    others = [getattr(strew, other).__doc__ for other in OPS.split() if other != name]
    assert op.__doc__ and op.__doc__ not in others


def test_partial():
    clipped = functools.partial(strew.gather, np.array([4, 5]), mode="clip")
    for function in clipped, pickle.loads(pickle.dumps(clipped)):
        assert function(np.array([9])).tolist() == [5]
    assert next(iter(inspect.signature(clipped).parameters)) == "indices"


def test_as_a_class_attribute_an_op_binds_like_a_function():
    class Row(list):
        take = strew.gather
        unbound = staticmethod(strew.gather)

    assert Row.take is strew.gather
    assert Row([4, 5]).take([1]).tolist() == Row().unbound([4, 5], [1]).tolist() == [5]


def test_jax_compiles_an_op_itself():
    compiled = jax.jit(strew.gather, static_argnames="mode")
    assert compiled(jax.numpy.array([4, 5]), jax.numpy.array([9]), mode="clip").tolist() == [5]


# torch's compiler sets off warnings within itself, which it hides unless they are errors.
@pytest.mark.filterwarnings("ignore::DeprecationWarning:torch")
def test_torch_compiles_an_op_itself():
    compiled = torch.compile(strew.gather, fullgraph=True, backend="aot_eager")
    x = torch.tensor([4.0, 5.0], requires_grad=True)
    result = compiled(x, torch.tensor([1, 1]))
    result.sum().backward()
    assert (result.tolist(), x.grad.tolist()) == ([5, 5], [0, 2])
