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
from ..support import assert_same, unavailable

try:
    import dask
    import dask.array as da
except ImportError:
    da = None

PUBLIC = [name for name in strew.__all__ if name in OPS]
COMPOSITES = ["segment_top_k"]  # Those whose ops are all lazy.
METHODS = {
    "sparse_to_ragged": lambda x: strew.Sparse(x[:, None].repeat(2, 1), x, (2, 2)).to_ragged(),
    "ragged_to_sparse": lambda x: strew.Ragged(x, [0, 2]).to_sparse(),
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
    return [{"reduce": name} | needed(op.name, name) for name in offered]


@pytest.mark.parametrize("name", PUBLIC)
def test_an_op_agrees_or_is_refused(name, adapter):
    op, function = OPS[name], getattr(strew, name)
    given = op.bind(CALLS[name], needed(name))
    lazy = given | {n: da.from_array(np.array(given[n]), 1) for n in op.arrays if n in given}
    for options in choices(op):
        if not (adapter.supports(op) or name in COMPOSITES):
            with pytest.raises(TypeError, match=f"^{name}: Dask arrays work only in"):
                function(**lazy | options)
            continue
        arguments = lazy
        if not op.traits.any_chunks or options.get("reduce") in names("order"):
            with pytest.raises(ValueError, match=f"^{name}: .* needs each segment whole.*rechunk"):
                function(**lazy | options)
            arguments = lazy | {op.arrays[0]: lazy[op.arrays[0]].rechunk({0: -1})}
        (got,) = dask.compute(function(**arguments | options), scheduler="sync")
        assert_same(got, function(**given | options))


def test_the_methods_are_refused(adapter):
    assert set(OPS) == {*PUBLIC, *METHODS, "ragged_from_segment_ids", "top_positions"}
    for name, call in METHODS.items():
        with pytest.raises(TypeError, match=f"^{OPS[name].title}: Dask arrays work only in"):
            call(da.arange(2))


def test_every_reduction_has_a_rule_or_belongs_to_refused_ops(adapter):
    offered = {o.get("reduce") for op in OPS.values() if op.traits.any_chunks for o in choices(op)}
    assert set(adapter.rules.RULES) == offered - {None, *names("order", "defined")}
    assert set(REDUCERS) - offered == {"sqrtn"}


def test_a_forgotten_reduction_or_kernel_raises(adapter, monkeypatch):
    ids = da.arange(2)
    monkeypatch.delitem(adapter.rules.RULES, "max")
    with pytest.raises(NotImplementedError, match='does not implement reduce="max"'):
        strew.segment_reduce(ids, ids, reduce="max")
    monkeypatch.setattr(OPS["reshape"], "traits", OPS["reshape"].traits._replace(any_chunks=True))
    with pytest.raises(NotImplementedError, match="reshape: the kernel Reshape has no form"):
        strew.reshape(ids, 2)


def spread(data: Values, ids: Indices, count: Size, *, backend=None) -> Any:
    high = strew.segment_reduce(data, ids, count, reduce="max", backend=backend)
    return high - strew.segment_reduce(data, ids, count, reduce="min", backend=backend)


def distinct_sums(data: Values, ids: Indices, count: Size, *, backend=None) -> Any:
    return strew.unique(strew.segment_reduce(data, ids, count, backend=backend), backend=backend)


def test_a_composite_is_lazy_if_its_ops_are(declare):
    data, ids = da.from_array(np.array([1.0, 2.0, 6.0, 4.0]), 2), [1, 0, 1, 0]
    assert declare(spread)(data, ids, 2).compute(scheduler="sync").tolist() == [2, 5]
    with pytest.raises(
        TypeError, match=r"^distinct_sums: Dask arrays work only in .* apply unique"
    ):
        declare(distinct_sums)(data, ids, 2)


def test_boxed_numbers_beside_lazy_ids_are_cast_as_in_the_eager_op(adapter):
    lazy = strew.segment_reduce(np.array([1, 2], object), da.arange(2), 2, dtype="int8")
    np.testing.assert_array_equal(lazy.compute(scheduler="sync"), np.int8([1, 2]), strict=True)


def test_an_error_has_the_fields_of_the_whole_array(adapter):
    with pytest.raises(IndexError) as caught:
        strew.bincount(da.arange(9, chunks=2) * 2, 9).compute(scheduler="sync")
    assert (caught.value.argument, caught.value.position, caught.value.value) == ("x", (5,), 10)
