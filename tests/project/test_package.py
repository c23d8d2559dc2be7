from __future__ import annotations

import ast
import os
import subprocess
import sys
from typing import Any

import pytest

import strew
from strew import _api
from strew._arguments.roles import Indices, OptionalSize, OptionalValues
from strew._declare import OPS, composite
from tools import write_stub

from ..support import run_command, run_python

TYPED_PROGRAM = """
from typing import Any, assert_type
import numpy as np, strew
from numpy.typing import NDArray
from strew import Ragged, Sparse, Tensor

# These have the members by which the stub knows each framework's types.
class Array:
    def __array__(self) -> NDArray[Any]: return np.ones(1)
class Torch(Array):
    def requires_grad_(self) -> None: ...
class Jax(Array):
    at = sharding = 0
class Dask(Array):
    chunks = ()
    def __dask_graph__(self) -> None: ...
class TorchDType:
    is_floating_point = True

t = strew.tensor([1])
assert_type(strew.scatter_nd([0], [1.0], (2,)), NDArray[Any])
assert_type(strew.scatter_nd([0], t, 2, reduce="max"), Tensor)
assert_type(strew.one_hot([0], 2, out=t), Tensor)
assert_type(strew.sparse_fill_empty_rows(t, [1], (2,), 0).values, Tensor)
assert_type(strew.bincount([0], weights=t), Tensor)
assert_type(strew.bincount([0], weights=[1.0]), NDArray[Any])
assert_type(strew.bincount([0], 2, weights=Dask()), Dask)
assert_type(strew.sparse_segment_reduce([1.0], [0], [0], weights=t), Tensor)
assert_type(strew.ragged_range([0], [4], t), Ragged[Tensor])
assert_type(strew.ragged_to_dense([1], [t, t]), Tensor)
assert_type(strew.ragged_to_dense([1], [[0, 1], [0, 1]]), NDArray[Any])
assert_type(strew.segment_reduce(Jax(), strew.Segments([0]), reduce="var"), Jax)
assert_type(strew.one_hot(Torch(), 2, dtype=TorchDType()), Torch)
assert_type(strew.string_split(["a b", None]), Sparse[NDArray[Any]])
assert_type(strew.unique(t), tuple[Tensor, ...])
strew.one_hot([0], 2, mode="skip")  # type: ignore[call-overload]
strew.scatter_nd([0], [1], 2, reduce="var")  # type: ignore[call-overload]
"""


def test_import_loads_no_backend_and_no_other_library():
    code = """
        import sys, numpy
        before = set(sys.modules)
        import strew
        added = set(sys.modules) - before
        print(sorted({name.split(".")[0] for name in added} - sys.stdlib_module_names))
        print([name for name in added if name.startswith(("strew._backends.", "strew._interop."))])
    """
    assert run_python(code).splitlines() == ["['strew']", "[]"]


def test_only_the_contract_is_public():
    # Importing one of these modules makes it an attribute of the package.
    names = {name for name in dir(strew) if name[0] != "_"} - {"pyg", "torch", "torch_scatter"}
    assert sorted(names) == sorted(strew.__all__)


def test_info():
    printed = run_command("-m", "strew", "info", STREW_NUM_THREADS="3")
    for fact in "threads: 3", "reference: available", "instruction set: ", "SparseFillEmptyRows":
        assert fact in printed


def test_the_type_stub_is_current():
    assert write_stub.is_current(), "Run `make format`, which writes src/strew/__init__.pyi."


def tally(x: Indices, size: OptionalSize = None, weights: OptionalValues = None) -> Any: ...


def test_a_new_op_gets_its_overloads(monkeypatch):
    monkeypatch.setitem(OPS, "tally", None)  # So that its record is removed afterwards.
    monkeypatch.setitem(_api.NAMES, "tally", composite(tally))
    nodes = ast.parse(write_stub.source()).body
    heads = [ast.unparse(n.args) for n in nodes if getattr(n, "name", "") == "tally"]
    assert [head.partition(", **")[0] for head in heads if "weights: _Kind" in head] == [
        "x: ArrayLike, size: SupportsIndex | None, weights: _Kind",
        "x: ArrayLike, size: SupportsIndex | None=None, *, weights: _Kind",
    ]


def test_type_checkers_know_the_kind_of_a_result(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(TYPED_PROGRAM)
    flags = "--config-file=", "--warn-unused-ignores", "--follow-imports=silent"
    assert "Success" in run_command("-m", "mypy", *flags, "--cache-dir", tmp_path, program)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_the_command_ends_quietly_when_its_reader_has_gone(unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as closed:
        done = subprocess.run(
            [sys.executable, "-m", "strew", "info"],
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
            stdout=closed,
            stderr=subprocess.PIPE,
            timeout=120,
        )
    assert (done.returncode, done.stderr) == (141, b"")
