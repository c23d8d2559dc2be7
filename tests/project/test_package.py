import strew

from ..support import run_command, run_python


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
    assert sorted(name for name in dir(strew) if name[0] != "_") == sorted(strew.__all__)


def test_info():
    printed = run_command("-m", "strew", "info", STREW_NUM_THREADS="3")
    for fact in "threads: 3", "reference: available", "instruction set: ", "SparseFillEmptyRows":
        assert fact in printed


def test_type_checkers_know_the_kind_of_a_result(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(
        "from typing import Any, assert_type\n"
        "import numpy as np, strew\n"
        "from numpy.typing import NDArray\n"
        "t = strew.tensor([1])\n"
        "assert_type(strew.scatter_nd([0], [1.0], (2,)), NDArray[Any])\n"
        "assert_type(strew.scatter_nd([0], t, 2, reduce='max'), strew.Tensor)\n"
        "assert_type(strew.one_hot([0], 2, out=t), strew.Tensor)\n"
        "assert_type(strew.sparse_fill_empty_rows(t, [1], (2,), 0).values, strew.Tensor)\n"
        "strew.one_hot([0], 2, mode='skip')  # type: ignore[call-overload]\n"
    )
    flags = "--config-file=", "--warn-unused-ignores", "--follow-imports=silent"
    assert "Success" in run_command("-m", "mypy", *flags, "--cache-dir", tmp_path, program)
