"""A test at start-up of what the kernels need from a driver, much of which GL does not promise.

Compiling is what takes time, so all the probes share four small programs.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._base.dtypes import FLOAT32, Array
from ..._base.errors import BackendError
from .device import UINT32, WIDEST_POINTS, Device, Rows
from .float_sums import sum_in_order
from .table import Table, Terms

# Drivers cut a long draw into pieces. At each cut, Mesa's softpipe counts `gl_VertexID` from zero
# again, so it draws the first 4,096 vertices over and over.
MANY = 10_000
WIDE = WIDEST_POINTS + 1


class Probe(NamedTuple):
    """Row i of `values`, times `weights[i]` if there are any, is blended into row `ids[i]`."""

    ability: str  # Completes "it does not ...".
    ids: Array
    values: Array
    weights: Array | None = None
    equation: str = "FUNC_ADD"


def run(gl: Device) -> None:
    """Raise at the first probe that the driver fails."""
    for probe in _probes():
        got, expected = _drawn(gl, probe), _expected(probe)
        gl.driver.check()
        wrong = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
        if wrong.any():
            raise BackendError(
                f"The GL driver ({gl.driver.facts['renderer']}) would give wrong results: it does "
                f"not {probe.ability} (a test gave {got[wrong][0]!s}, not {expected[wrong][0]!s}). "
                "Use another driver or another backend."
            )


def _drawn(gl: Device, probe: Probe) -> Array:
    rows = Rows.of(gl.upload(probe.ids.astype(UINT32)), probe.values.shape[1])
    table = Table.of(gl, int(probe.ids.max()) + 1, rows)
    weights = None if probe.weights is None else gl.upload(probe.weights)
    totals, _ = sum_in_order(table, Terms(gl.upload(probe.values), weights), probe.equation)
    return gl.download(totals)


def _expected(probe: Probe) -> Array:
    width = probe.values.shape[1]
    result = np.zeros((probe.ids.max() + 1) * width, FLOAT32)
    cells = probe.ids[:, None] * width + np.arange(width)
    with np.errstate(all="ignore"):
        terms = probe.values if probe.weights is None else probe.values * probe.weights[:, None]
        (np.maximum if probe.equation == "MAX" else np.add).at(result, cells.ravel(), terms.ravel())
    return result


def _probes() -> Iterator[Probe]:
    """Each relies only on what those before it have shown, so a failure names its own cause."""
    yield _cells("add by blending", [[1, 2], [5, -3]])
    yield _cells("keep integers exact up to 2^24", [[2**24 - 256, 255], [2**24 - 1, 1]])
    maxima = _cells("blend with MAX exactly", [[2**24 - 1, 2**24 - 2], [2**24 - 3, 2**24 - 1]])
    yield maxima._replace(equation="MAX")
    halves = [[2.0**24 + even, half] for even in (0, 2) for half in (1 - 2**-24, 1.0, 1 + 2**-23)]
    yield _cells("round sums to nearest, ties to even", halves + [[-a, -b] for a, b in halves])
    specials = [[np.nan, 1], [1, np.nan], [np.inf, -np.inf], [-np.inf, 1], [3e38, 3e38]]
    yield _cells("keep NaN and infinity in sums", specials)

    counting = np.arange(MANY)
    ones = np.ones((MANY, 1), FLOAT32)
    yield Probe("number the vertices of a long draw correctly (gl_VertexID)", counting, ones)
    # Every other row stays empty. The texture's height is not a power of two.
    long_rows = np.ones((20, 1001), FLOAT32)
    yield Probe("cover exactly the texels of a row", 2 * counting[:20], long_rows, ones[:20, 0])

    # These use every digit, so their sums depend on the order and on each rounding.
    noise = np.sin(counting).astype(FLOAT32)
    noisy_rows = noise.reshape(-1, WIDE)
    ids = counting[: len(noisy_rows)]
    # A product with 1.5 often lies halfway between two floats.
    weights = np.where(ids % 2, FLOAT32.type(1.5), noise[ids])
    yield Probe("round products to nearest, ties to even", ids, noisy_rows, weights)
    special_rows = np.tile(np.array([np.nan, np.inf, 0, 3e38], FLOAT32), (4, WIDE))
    yield Probe("keep NaN and infinity in products", ids[:4], special_rows, special_rows[0, :4])
    yield Probe("blend points in the order of their drawing", counting % 7, noise[:, None])
    yield Probe("blend triangles in the order of their drawing", ids % 7, noisy_rows, ones[ids, 0])
    yield Probe("round a product before it adds it", ids // 2, noisy_rows, weights)


def _cells(ability: str, pairs: list[list[float]]) -> Probe:
    """A probe that blends each pair of numbers into a cell of its own."""
    values = np.array(pairs, FLOAT32).reshape(-1, 1)
    return Probe(ability, np.arange(len(values)) // 2, values)
