"""Every op and reduction either gives the eager result on Dask arrays, or is refused by name."""

from __future__ import annotations

import importlib
from typing import Any, Literal, get_args

import numpy as np
import pytest

import strew
from strew._arguments.roles import Indices, Size, Values
from strew._base.reductions import REDUCERS, names
from strew._declare import OPS, composite

from ..ops.test_misuse import CALLS, needed
from ..support import unavailable

try:
    import dask.array as da
except ImportError:
    da = None

PUBLIC = [name for name in strew.__all__ if name in OPS]
METHODS = {
    "sparse_to_ragged": lambda x: strew.Sparse(x[:, None].repeat(2, 1), x, (2, 2)).to_ragged(),
    "ragged_to_sparse": lambda x: strew.Ragged(x, [0, 2]).to_sparse(),
    "ragged_from_segment_ids": lambda x: strew.Ragged.from_segment_ids(x, x),
    "top_positions": lambda x: strew.segment_top_k(x, x, k=1),
}


@pytest.fixture
def adapter():
    if da is None:
        unavailable("dask is not installed")
    return importlib.import_module("strew._interop.dask")


@pytest.fixture
def declare(adapter):
    before = set(OPS)
    yield composite
    for name in set(OPS) - before:
        del OPS[name]


def choices(op):
    if "reduce" not in op.roles:
        return [{}]
    offered = get_args(eval(op.roles["reduce"].hint, {"Literal": Literal}))
    return [{"reduce": name} for name in offered]


@pytest.mark.parametrize("name", PUBLIC)
def test_an_op_agrees_or_is_refused(name, adapter):
    op, function = OPS[name], getattr(strew, name)
    given = op.bind(CALLS[name], needed(name))
    lazy = given | {n: da.from_array(np.array(given[n]), 1) for n in op.arrays if n in given}
    for options in choices(op):
        if options.get("reduce") in names("order"):
            with pytest.raises(TypeError, match=f"^{name}: reduce=.* needs each segment whole"):
                function(**lazy, **options)
        elif name in adapter.SUPPORTED:
            got = function(**lazy, **options).compute(scheduler="sync")
            np.testing.assert_array_equal(got, function(**given, **options), strict=True)
        else:
            with pytest.raises(TypeError, match=f"^{name}: Dask arrays work only in"):
                function(**lazy, **options)


def test_the_methods_are_refused(adapter):
    assert set(OPS) == {*PUBLIC, *METHODS}
    for name, call in METHODS.items():
        with pytest.raises(TypeError, match=f"^{OPS[name].title}: Dask arrays work only in"):
            call(da.arange(2))


def test_every_reduction_has_a_rule_or_belongs_to_refused_ops(adapter):
    offered = {o.get("reduce") for name in adapter.SUPPORTED for o in choices(OPS[name])}
    assert set(adapter.states._RULES) == offered - {None, *names("order")}
    assert set(REDUCERS) - offered == {"sqrtn", "long sum"}


def test_a_forgotten_reduction_or_kernel_raises(adapter, monkeypatch):
    ids = da.arange(2)
    monkeypatch.delitem(adapter.states._RULES, "prod")
    with pytest.raises(NotImplementedError, match='does not implement reduce="prod"'):
        strew.segment_reduce(ids, ids, reduce="prod")
    monkeypatch.setattr(adapter, "SUPPORTED", ("gather",))
    with pytest.raises(NotImplementedError, match="gather: the kernel Gather has no form"):
        strew.gather(ids, ids)


def spread(data: Values, ids: Indices, count: Size, *, backend=None) -> Any:
    high = strew.segment_reduce(data, ids, count, reduce="max", backend=backend)
    return high - strew.segment_reduce(data, ids, count, reduce="min", backend=backend)


def centred(data: Values, ids: Indices, count: Size, *, backend=None) -> Any:
    means = strew.segment_reduce(data, ids, count, reduce="mean", backend=backend)
    return data - strew.gather(means, ids, backend=backend)


def test_a_composite_is_lazy_if_its_ops_are(declare):
    data, ids = da.from_array(np.array([1.0, 2.0, 6.0, 4.0]), 2), [1, 0, 1, 0]
    assert declare(spread)(data, ids, 2).compute(scheduler="sync").tolist() == [2, 5]
    with pytest.raises(TypeError, match=r"^centred: Dask arrays work only in .* apply gather"):
        declare(centred)(data, ids, 2)


def test_boxed_numbers_beside_lazy_ids_are_cast_as_in_the_eager_op(adapter):
    lazy = strew.segment_reduce(np.array([1, 2], object), da.arange(2), 2, dtype="int8")
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), np.int8([1, 2]), strict=True)


def test_an_error_has_the_fields_of_the_whole_array(adapter):
    with pytest.raises(IndexError) as caught:
        strew.bincount(da.arange(9, chunks=2) * 2, 9).compute(scheduler="sync")
    assert (caught.value.argument, caught.value.position, caught.value.value) == ("x", (5,), 10)
