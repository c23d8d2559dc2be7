"""What the programs compile to. None of this needs a GPU."""

from concurrent.futures import ThreadPoolExecutor

from ...support import run_command


def test_every_variant_compiles_once_to_exact_arithmetic_with_no_atomics():
    def compile_for(architecture):
        module = "tests.backends.cuda.compiling"
        return run_command("-m", module, architecture, timeout=900, TRITON_INTERPRET="0")

    with ThreadPoolExecutor() as pool:
        older, newer = pool.map(compile_for, (80, 90))
    assert older == newer
    assert int(newer.split()[0]) > 70
