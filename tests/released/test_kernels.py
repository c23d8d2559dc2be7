"""Kernels that were written for version 0.1.0 keep working.

kernels.json is a record of that version, so it never changes. For each call it lists the kernels
that ran, with their inputs, their plans and what they returned. A plan may gain fields.
"""

import itertools
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pytest

import strew

from ..support import assert_same
from .notation import evaluate, read, show

RECORD = json.loads(Path(__file__).with_name("kernels.json").read_text("utf-8"))
KERNELS = RECORD["backends"]["reference"].split()

# For each kernel: its op, and the inputs and attributes of a call.
BY_NAME = {
    "DenseToSparse": ("dense_to_sparse", {"x": [1, 2]}, {"default_value": 1}),
    "Gather": ("gather", {"x": [[1, 2]], "indices": [1]}, {"axis": 1}),
    "Lookup": ("lookup", {"values": [5, 6], "vocabulary": [6]}, {"default_value": 9}),
    "MultiHot": ("multi_hot", {"values": [1], "row_splits": [0, 1]}, {"depth": 2}),
    "OneHot": ("one_hot", {"indices": [1]}, {"depth": 2, "on_value": 3}),
    "RaggedGather": (
        "ragged_gather",
        {"values": [4, 5, 6], "row_splits": [0, 1, 3], "indices": [1]},
        {},
    ),
    "RaggedRange": ("ragged_range", {"starts": [0], "limits": [5], "deltas": [2]}, {}),
    "RaggedToDense": ("ragged_to_dense", {"values": [4], "row_splits": [0, 1]}, {"shape": (1, 2)}),
    "Reshape": ("reshape", {"x": [1, 2]}, {"shape": (2, 1)}),
    "ScatterNd": ("scatter_nd", {"indices": [1, 1], "updates": [2, 3]}, {"shape": (2,)}),
    "ScatterUpdate": (
        "scatter_update",
        {"x": [1, 2], "indices": [1], "updates": [5]},
        {"reduce": "sum"},
    ),
    "SegmentSoftmax": ("segment_softmax", {"data": [1, 2], "segment_ids": [0, 0]}, {"log": True}),
    "SegmentStatistic": (
        "segment_reduce",
        {"data": [1, 2], "segment_ids": [0, 0]},
        {"reduce": "var"},
    ),
    "SparseFillEmptyRows": (
        "sparse_fill_empty_rows",
        {"indices": [[1, 0]], "values": [4]},
        {"shape": (2, 1), "default_value": 7},
    ),
    "SparseReshape": ("sparse_reshape", {"indices": [[3]]}, {"shape": (4,), "new_shape": (2, 2)}),
    "SparseSegmentReduce": (
        "sparse_segment_reduce",
        {"data": [4, 5], "indices": [1, 1], "segment_ids": [0, 0]},
        {"num_segments": 2},
    ),
    "SparseToDense": ("sparse_to_dense", {"indices": [[1]], "values": [4]}, {"shape": (2,)}),
    "StringNgrams": (
        "string_ngrams",
        {"tokens": ["a", "b"], "row_splits": [0, 2]},
        {"widths": [2]},
    ),
    "StringSplit": ("string_split", {"strings": ["a,b"]}, {"delimiters": ","}),
    "StringToHashBucket": ("string_to_hash_bucket", {"strings": ["a"]}, {"num_buckets": 10}),
    "Unique": ("unique", {"x": [4, 2, 4]}, {"return_counts": True}),
}


@pytest.mark.parametrize("name", RECORD["backends"])
def test_a_built_in_backend_keeps_its_kernels(name):
    assert set(RECORD["backends"][name].split()) <= set(strew.kernels(name))


@pytest.mark.parametrize("kernel", [name for name in KERNELS if name != "SortIndices"])
def test_a_kernel_runs_by_name(kernel):
    op, inputs, attrs = BY_NAME[kernel]
    want = getattr(strew, op)(**inputs, **attrs)
    for given in inputs, list(inputs.values()):
        with strew.profile() as profile:
            assert_same(strew.run_kernel(kernel, given, attrs, backend="reference"), want)
        assert (kernel, "reference") in [(each.kernel, each.backend) for each in profile.records]


def test_sort_indices_does_not_run_by_name():
    with pytest.raises(ValueError, match="SortIndices"):
        strew.run_kernel("SortIndices", [[[0]]], {"shape": (1,)})


class OnArrays:
    """A backend that computes on NumPy arrays. Its kernels replay the steps that it is given."""

    def __init__(self):
        self.steps = []

    def unwrap(self, data):
        assert isinstance(data, np.ndarray)
        return data

    def wrap(self, array):
        return array


class Box:
    """An array that offers only what a backend's arrays must."""

    def __init__(self, array):
        self.contents, self.shape, self.dtype = array, array.shape, array.dtype


class OnBoxes(OnArrays):
    """A backend with its own storage, and only the two methods that are required for that."""

    def upload(self, array, packed=None):
        return Box(array.copy())

    def download(self, data):
        return data.contents.copy()

    def unwrap(self, data):
        return data.contents

    def wrap(self, array):
        return Box(array)


def check_fields(record, fields):
    for field in fields.split("; "):
        name, want = field.split("=", 1)
        got = show(getattr(record, name))
        # An error that gave no advice may come to give some.
        assert (name, got) == (name, want) or field == "advice=''"


def check_plan(plan, step):
    assert isinstance(plan, Mapping)
    check_fields(plan, step["plan"])
    mapping = dict(plan)
    for field in step["plan"].split("; "):
        name, want = field.split("=", 1)
        assert (name, show(plan[name]), show(mapping[name])) == (name, want, want)
    for name in "indexing", "source", "reduction":
        if name in step:
            for record in getattr(plan, name), plan[name], mapping[name]:
                check_fields(record, step[name])
    assert plan.nbytes == plan["nbytes"] == mapping["nbytes"] >= step["least nbytes"]


def replay(kernel):
    def run(inputs, backend, plan):
        arrays = [backend.unwrap(x) for x in inputs]
        if (kernel, plan.op) == ("Gather", "ragged_gather"):
            # How ragged_gather finds its rows is free to change, so this is not in the record.
            rows = arrays[1].reshape(plan.indexing.cells, plan.width)
            return backend.wrap(rows[arrays[0].ravel()].reshape(plan.shape))
        assert backend.steps, f"{kernel} did not run here in the release."
        step = backend.steps.pop(0)
        assert kernel == plan.kernel
        assert [show(x) for x in arrays] == step["inputs"]
        check_plan(plan, step)
        if isinstance(step["returns"], str):
            return backend.wrap(read(step["returns"]))
        parts = map(read, step["returns"])
        return tuple(backend.wrap(x) if isinstance(x, np.ndarray) else x for x in parts)

    return run


@pytest.fixture(scope="module", params=[OnArrays, OnBoxes])
def outside(request):
    """The name of a backend that has only the released kernels, and the backend itself."""
    name, backend = f"released{request.param.__name__}", request.param()
    strew.register_backend(name, lambda: backend, priority=-100)
    for kernel in KERNELS:
        strew.register_kernel(kernel, name)(replay(kernel))
    yield name, backend
    for kernel in KERNELS:
        strew.unregister_kernel(kernel, name)


@pytest.mark.parametrize("call", RECORD["calls"])
def test_the_released_kernels_are_enough_and_are_called_as_before(outside, call):
    name, backend = outside
    with strew.use_backend("reference"):
        want = evaluate(call)
    # Without a profile too, because dispatch may then take a shorter way.
    backend.steps = list(RECORD["calls"][call])
    with strew.use_backend(name, strict=True):
        assert_same(evaluate(call), want)
    assert backend.steps == []
    backend.steps = list(RECORD["calls"][call])
    with strew.use_backend(name, strict=True), strew.profile() as profile:
        assert_same(evaluate(call), want)
    assert backend.steps == []
    # A Segments sorts its ids on the host, whatever the current backend.
    ran = [each for each in profile.records if each.op != "Segments"]
    assert {(each.backend, each.fallback) for each in ran} <= {(name, None)}
    assert {each.kernel for each in profile.records} <= set(KERNELS)
    assert len(ran) >= len(RECORD["calls"][call])


def test_the_record_reaches_every_released_kernel():
    steps = itertools.chain(*RECORD["calls"].values())
    assert {step["plan"].split("'")[1] for step in steps} == set(KERNELS)
