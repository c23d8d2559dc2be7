"""The shader programs, and their text. A variant depends on layouts, never on a shape."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterator
from importlib import resources
from typing import NamedTuple

_WHOLE = ("cover",)
_ROWS = ("points", "spans")

# Each fragment shader, with the vertex shaders that it runs behind.
PROGRAMS = {
    "add_floats": _WHOLE + _ROWS,
    "add_limbs": _ROWS,
    "append_digit": _WHOLE + _ROWS,
    "block_sums": _WHOLE,
    "carry": _WHOLE + _ROWS,
    "cells_of_runs": _WHOLE,
    "clear": _WHOLE + _ROWS,
    "convert": _WHOLE + _ROWS,
    "copy": _WHOLE + _ROWS,
    "count_runs": _WHOLE,
    "divide": _WHOLE + _ROWS,
    "fill": _WHOLE + _ROWS,
    "first_groups": _WHOLE,
    "float_bits": _WHOLE + _ROWS,
    "in_long_cell": _WHOLE,
    "joined_runs": _WHOLE,
    "max_digit": _WHOLE + _ROWS,
    "overflowed": _WHOLE + _ROWS,
    "pack": _WHOLE,
    "padded_runs": _WHOLE,
    "position": ("points", "find"),
    "prefix_sums": _WHOLE,
    "ragged_cells": _WHOLE,
    "ravel": _WHOLE,
    "repeats": _WHOLE,
    "resize": _WHOLE + _ROWS,
    "root": _WHOLE,
    "rounded": _WHOLE,
    "split_groups": _WHOLE,
    "spread": _WHOLE,
    "take": _WHOLE + _ROWS,
}


class Variant(NamedTuple):
    vertex: str
    fragment: str
    enabled: tuple[str, ...]  # Those of the fragment shader's switches that are on.


@functools.cache
def switches(fragment: str) -> tuple[str, ...]:
    """A shader's compile-time choices: X_PACKED if `x` is packed, and HAS_X if it is given."""
    found = re.findall(r"\b(?:[A-Z]+_PACKED|HAS_[A-Z]+)\b", _text(f"{fragment}.frag.glsl"))
    return tuple(sorted(set(found)))


def variants() -> Iterator[Variant]:
    """Every program that the backend may compile."""
    for fragment, vertices in PROGRAMS.items():
        names = switches(fragment)
        for vertex, count in itertools.product(vertices, range(len(names) + 1)):
            for enabled in itertools.combinations(names, count):
                yield Variant(vertex, fragment, enabled)


def sources(variant: Variant, dialect: str = "300 es") -> tuple[str, str]:
    """The text of the vertex shader and of the fragment shader."""
    assert variant.vertex in PROGRAMS[variant.fragment], variant
    version, common = f"#version {dialect}\n", _text("arrays.glsl")
    defines = "#define FRAGMENT\n" + "".join(
        f"#define {name} {str(name in variant.enabled).lower()}\n"
        for name in switches(variant.fragment)
        if name in variant.enabled or name.endswith("_PACKED")
    )
    return (
        version + common + _text(f"{variant.vertex}.vert.glsl"),
        version + defines + common + _text(f"{variant.fragment}.frag.glsl"),
    )


@functools.cache
def _text(name: str) -> str:
    """A file, with each file that it includes written out once."""
    folder, seen = resources.files(__package__) / "shaders", set()

    def expand(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = (folder / name).read_text("utf-8")
        return re.sub(r'^#include "(.+)"$', lambda line: expand(line[1]), text, flags=re.MULTILINE)

    return expand(name)
