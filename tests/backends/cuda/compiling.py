"""Compile every variant of every program for one architecture, with no GPU, and check its PTX.

It also checks that no other size or address would compile it again.
Run as `python -m tests.backends.cuda.compiling 90`, without TRITON_INTERPRET.
"""

import importlib
import pkgutil
import re
import sys
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from strew._backends.cuda import programs
from strew._backends.cuda.programs import launch

FORBIDDEN = {
    "fused multiply-add": r"\b(fma|mad)\.[\w.]*f(16|32|64)",
    # Without a rounding mode, the assembler is free to fuse these.
    "fusable arithmetic": r"\b(add|sub|mul)\.f(32|64)",
    "flush to zero": r"\.ftz\b",
    "approximation": r"\.approx\b|\bdiv\.full\b",
    "atomic": r"\b(atom|red)\.",
}


def faults(ptx):
    code = re.sub(r"//.*|\.file.*", "", ptx.partition(".section")[0])
    return [name for name, pattern in FORBIDDEN.items() if re.search(pattern, code)]


DTYPES = {name: dtype for dtype, name in launch._TYPES.items()}


def stand_in_for_driver(architecture):
    """All that Triton asks of a GPU before it launches."""
    driver = SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", architecture, 32),
    )
    triton.runtime.driver.set_active(driver)


def compile_variant(program, variant, options=launch.OPTIONS, size=7, offset=0):
    """By the same road as a launch, with this for every size, and pointers at this offset."""
    arguments = {}
    for name, annotation in program.annotations.items():
        choice = (program.sizes() | variant).get(name, "i64")
        if annotation == "tl.constexpr" or choice is None:
            arguments[name] = choice
        elif annotation == "tl.tensor":
            arguments[name] = torch.zeros(9, dtype=DTYPES[choice])[offset:]
        else:
            arguments[name] = size
    return program.jit.warmup(grid=(1,), **arguments, **options)


def all_programs():
    for module in pkgutil.iter_modules(programs.__path__):
        importlib.import_module(f"{programs.__name__}.{module.name}")
    return launch.PROGRAMS


def main(architecture):
    stand_in_for_driver(int(architecture))
    count = 0
    for program in all_programs():
        for variant in program.variants:
            compiled = compile_variant(program, variant)
            assert compiled.asm["cubin"]
            assert not (found := faults(compiled.asm["ptx"])), (program.name, variant, found)
            for size, offset in (0, 1), (1, 3), (16, 4), (2**31, 0), (2**40, 0):
                assert compile_variant(program, variant, size=size, offset=offset) is compiled
            count += 1
    # The check must be able to fail: Triton's own defaults do fuse a weighted sum.
    bags = programs.reductions.reduce
    fused = compile_variant(bags, bags.variants[-1], {})
    assert "fused multiply-add" in faults(fused.asm["ptx"])
    print(f"{count} variants")


if __name__ == "__main__":
    main(*sys.argv[1:])
