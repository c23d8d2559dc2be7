"""Programs that version 0.1.0 saved with `torch.export.save` still load and run."""

import zipfile
from pathlib import Path

import pytest

from ..support import ROOT, run_python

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


@pytest.mark.parametrize(
    ("name", "operator"), [("dense", "call"), ("sparse", "call"), ("grouped", "group")]
)
def test_a_saved_program_names_the_operator_and_no_source_file(name, operator):
    with zipfile.ZipFile(HERE / f"{name}.pt2") as archive:
        contents = b"".join(map(archive.read, archive.namelist()))
    assert f"torch.ops.strew.{operator}.default".encode() in contents
    assert b".py" not in contents
