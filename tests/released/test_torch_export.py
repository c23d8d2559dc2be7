"""Programs that version 0.1.0 saved with `torch.export.save` still load and run."""

import zipfile
from pathlib import Path

import pytest
import torch

import strew

from ..support import ROOT, run_python
from . import programs

HERE = Path(__file__).parent


def test_saved_programs_give_the_values_and_gradients_of_eager_calls():
    code = """
        import sys
        import torch
        import strew

        # The first op on a torch tensor registers the operators that a saved program names.
        strew.gather(torch.zeros(1), [0])
        loaded = {
            name: torch.export.load(f"{sys.argv[1]}/tests/released/{name}.pt2").module()
            for name in ("dense", "sparse", "grouped")
        }

        sys.path.insert(0, sys.argv[1])
        from tests.released import programs

        def gradient(output, x):
            weights = torch.arange(1, output.numel() + 1).reshape(output.shape)
            return torch.autograd.grad((output * weights).sum(), x, retain_graph=True)[0]

        for name, inputs in [
            ("dense", programs.rows(4)),
            ("dense", programs.rows(6)),
            ("sparse", programs.entries()),
            ("grouped", programs.rows(4)),
        ]:
            results, wanted = loaded[name](*inputs), getattr(programs, name)(*inputs)
            torch.testing.assert_close(results, wanted, rtol=0, atol=0)
            for got, want in zip(results, wanted):
                if want.requires_grad:
                    torch.testing.assert_close(gradient(got, inputs[0]), gradient(want, inputs[0]))

        x, ids = programs.rows(4)
        sums = loaded["grouped"](x, ids)[0]
        print(sums.tolist(), gradient(sums, x).tolist())
    """
    assert run_python(code, ROOT, timeout=300) == (
        "[[0.75, 1.0], [1.75, 2.0], [1.5, 2.0]] [[5.0, 6.0], [1.0, 2.0], [5.0, 6.0], [3.0, 4.0]]"
    )


def run_saved(name, *inputs):
    strew.gather(torch.zeros(1), [0])
    results = torch.export.load(HERE / f"{name}.pt2").module()(*inputs or programs.small())
    return [(str(x.dtype).removeprefix("torch."), x.nan_to_num(-9).tolist()) for x in results]


@pytest.mark.parametrize("commit", ["14f89cf", "d985eaf"])
def test_a_saved_program_keeps_the_defaults_that_it_was_made_with(commit):
    assert run_saved(f"defaults-{commit}") == [
        ("float32", [1.5, 0, 4]),
        ("int32", [11, 0, 7]),
        ("bool", [True, False, True]),
        ("int32", [11, 0, 7]),
        ("float32", [[1, 0], [1, 0], [0, 0]]),
    ]


def test_so_does_one_with_scans_dropped_entries_and_torch_scatter():
    assert run_saved("later-d985eaf") == [
        ("int32", [6, 0, 7]),
        ("int32", [5, 30, 1]),
        ("float32", [1, 1, 0]),
        ("float32", [[2], [0], [4]]),
        ("int32", [11, 0, 7]),
        ("float32", [2, 0, 4]),
    ]


def test_a_program_of_the_second_format_has_todays_defaults():
    x, counts, ids = programs.small()
    got = run_saved("defaults-format-2", x, counts, ids // 2)
    assert got[:3] == [("float32", [1.5, 4, -9]), ("int64", [11, 7, 0]), ("int64", [2, 1, 0])]


@pytest.mark.parametrize(
    ("name", "operator"), [("dense", "call"), ("sparse", "call"), ("grouped", "group")]
)
def test_a_saved_program_names_the_operator_and_no_source_file(name, operator):
    with zipfile.ZipFile(HERE / f"{name}.pt2") as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert f"torch.ops.strew.{operator}.default".encode() in contents
    assert b".py" not in contents
