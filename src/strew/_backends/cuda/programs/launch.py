"""Declaring a program with all its variants, and launching it."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
import triton

INTERPRETED: bool = triton.knobs.runtime.interpret
# The lanes of a block, and the entries that each loads before it uses the first of them. The
# interpreter's time goes by the number of steps, so it does best with few, wide blocks.
SIZES = {"BLOCK": 1024, "AHEAD": 2} if INTERPRETED else {"BLOCK": 128, "AHEAD": 8}
# A fused multiply-add rounds once where the CPU rounds twice.
OPTIONS = {"num_warps": 4, "enable_fp_fusion": False, "enable_reflect_ftz": False}

# The types of values. In arithmetic, i16 holds the bits of a bfloat16.
FLOATS = ("fp16", "i16", "fp32", "fp64")
BITS = ("i8", "i16", "i32", "i64")
_TYPES = {torch.float16: "fp16", torch.float32: "fp32", torch.float64: "fp64"}
_TYPES |= {torch.int8: "i8", torch.int16: "i16", torch.int32: "i32", torch.int64: "i64"}

# The type that each pointer points to, or None if it is left out, and the value of each constant.
Variant = dict[str, Any]
PROGRAMS: list[Program] = []


def variants(typed: str, types: Iterable[str], **choices: Iterable[Any]) -> list[Variant]:
    """Every combination of a type for the pointers named in `typed`, and of the other choices."""
    return [
        dict.fromkeys(typed.split(), kind) | dict(zip(choices, chosen, strict=True))
        for kind, *chosen in itertools.product(types, *choices.values())
    ]


class Program:
    """A Triton kernel that is compiled once for each variant, and never for a size or an address.

    A pointer that a variant does not name points to int64.
    """

    def __init__(self, function: Callable[..., None], declared: list[Variant]) -> None:
        self.name, self.variants = function.__name__, declared
        parameters = inspect.signature(function).parameters
        self.annotations = {name: p.annotation for name, p in parameters.items()}
        varying = [name for name, kind in self.annotations.items() if kind != "tl.constexpr"]
        self.jit = triton.jit(
            function, do_not_specialize=varying, do_not_specialize_on_alignment=varying
        )
        PROGRAMS.append(self)

    def sizes(self) -> dict[str, int]:
        return {name: size for name, size in SIZES.items() if name in self.annotations}

    def __call__(self, *, lanes: int, **arguments: Any) -> None:
        """Run `lanes` threads on the current device and stream."""
        if not lanes:
            return
        launch = self.jit[(triton.cdiv(lanes, SIZES["BLOCK"]),)]
        if not INTERPRETED:
            launch(lanes=lanes, **arguments, **self.sizes(), **OPTIONS)
            return
        self.check(arguments)
        with np.errstate(all="ignore"):
            launch(lanes=lanes, **arguments, **self.sizes())

    def check(self, arguments: dict[str, Any]) -> None:
        """Raise unless this is a declared variant, since only those are compiled by the tests."""
        tensors = {name: x for name, x in arguments.items() if isinstance(x, torch.Tensor)}
        found = arguments | {name: _TYPES[x.dtype] for name, x in tensors.items()}
        usual = dict.fromkeys(tensors, "i64")
        if not any((usual | variant).items() <= found.items() for variant in self.variants):
            raise AssertionError(f"{self.name} has no variant for {found}.")
        if not all(x.is_contiguous() for x in tensors.values()):
            raise AssertionError(f"{self.name} was given a tensor that is not contiguous.")


def program(declared: list[Variant]) -> Callable[[Callable[..., None]], Program]:
    return lambda function: Program(function, declared)
