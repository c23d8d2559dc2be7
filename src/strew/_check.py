"""`strew check`: every backend that works here, against `reference`.

The cases aim at what a driver or a processor may get wrong: the order of sums, NaNs and signed
zeros, integers that floats cannot hold, indices past 2^32, and the words of errors.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ._api import NAMES
from ._base.dtypes import Array, Shape
from ._base.reductions import RUN_LENGTH
from ._engine import registry
from ._engine.memory import tidy
from ._engine.profile import profile
from ._engine.scope import use_backend
from ._ops.create import tensor

_ARITHMETIC = ("sum", "mean", "sqrtn", "prod")


class Case(NamedTuple):
    op: str
    arrays: tuple[Array, ...]
    options: dict[str, Any]
    packed: bool = False

    def __str__(self) -> str:
        arguments = [f"{x.dtype}{list(x.shape)}" for x in self.arrays]
        arguments += [
            f"{name}={'...' if isinstance(value, np.ndarray) else repr(value)}"
            for name, value in self.options.items()
        ]
        return f"{self.op}({', '.join(arguments)}){', packed' * self.packed}"


class Report(NamedTuple):
    passed: int
    fell_back: int  # These ran elsewhere, so they say nothing of the backend.
    failures: list[str]


def check() -> int:
    failed = False
    for entry in registry.entries():
        if entry.name == "reference":
            continue
        if not entry.try_start():
            print(f"{entry.name}: not checked, because {entry.failure}")
            continue
        started = time.perf_counter()
        report = check_backend(entry.name)
        print(
            f"{entry.name}: {'FAILED' if report.failures else 'ok'}. {report.passed} cases match "
            f"reference, {len(report.failures)} differ and {report.fell_back} fall back "
            f"({time.perf_counter() - started:.1f} s)."
        )
        for line in report.failures:
            print(f"  {line}")
        failed |= bool(report.failures)
    return int(failed)


def check_backend(name: str) -> Report:
    passed, fell_back, failures = 0, 0, []
    for case in cases():
        expected = _outcome(case, "reference")
        with profile() as ran:
            got = _outcome(case, name)
        if difference := _difference(case, got, expected):
            failures.append(f"{case}: {difference}")
        elif any(record.fallback for record in ran.records):
            fell_back += 1
        else:
            passed += 1
    return Report(passed, fell_back, failures)


def _outcome(case: Case, backend: str) -> list[Array] | str:
    """The outputs, or the error."""
    op = NAMES[case.op]
    with use_backend(backend), tidy():
        try:
            result = op(*(tensor(x, packed=case.packed) for x in case.arrays), **case.options)
            return [np.array(x) for x in (result if isinstance(result, tuple) else [result])]
        except Exception as error:
            return f"{type(error).__name__}: {error}"


def _difference(case: Case, got: list[Array] | str, expected: list[Array] | str) -> str | None:
    if isinstance(got, str) or isinstance(expected, str):
        told = [repr(x) if isinstance(x, str) else "a result" for x in (got, expected)]
        return None if told[0] == told[1] else f"gave {told[0]}, not {told[1]}"
    for a, b in zip(got, expected, strict=True):
        if (a.dtype, a.shape) != (b.dtype, b.shape):
            return f"gave {a.dtype}{list(a.shape)}, not {b.dtype}{list(b.shape)}"
        a, b = a.ravel(), b.ravel()
        differs = a.view(f"V{a.itemsize}") != b.view(f"V{a.itemsize}")
        if a.dtype.kind in "fc" and case.options.get("reduce") in _ARITHMETIC:
            differs &= ~(np.isnan(a) & np.isnan(b))  # IEEE 754 leaves open which NaN comes out.
        if differs.any():
            at = int(differs.argmax())
            return f"element {at} is {a[at]!r}, not {b[at]!r}"
    return None


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)

    def values(shape: Shape, dtype: str) -> Array:
        if dtype[0] not in "fc":
            noise = rng.integers(0, 256, (*shape, int(dtype[1:])), np.uint8)
            noise = noise.view(dtype).reshape(shape) // 64  # So that their sums fit.
            return np.asarray(noise)
        result: Array = rng.normal(size=shape) * 10.0 ** rng.integers(-3, 4, shape)
        special = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0], shape)
        result = np.where(rng.random(shape) < 0.01, special, result).astype(dtype)
        if dtype[0] == "c":
            result.imag = rng.normal(size=shape)
        return result

    ids = rng.integers(0, 290, 2000)
    for reduce in "sum", "mean", "prod", "min", "max", "first", "last":
        options: dict[str, Any] = {"reduce": reduce, "default_value": 7}
        for dtype, width in ("f4", 1), ("f4", 37), ("i4", 1), ("i8", 5), ("f2", 2), ("f8", 1):
            arrays = ids, values((len(ids), width), dtype)
            if reduce == "prod" and dtype[0] == "i":
                arrays = ids, arrays[1] % 4 - 1
            yield Case("scatter_nd", arrays, options | {"shape": (300, width)})
    for reduce in "min", "max":
        zeros = np.array([0, 0, 1, 1]), np.array([0.0, -0.0, -0.0, 0.0], "f4")
        yield Case("scatter_nd", zeros, {"shape": (2,), "reduce": reduce})
    # Enough terms in one cell to overflow a float32 sum of bytes, in a small and a large table.
    for cells in 2, 70_000:
        yield Case("scatter_nd", (np.zeros(70_000, "u1"), np.array(-1, "i4")), {"shape": (cells,)})
    # Rows so long that a rasteriser which misplaces a corner by one subpixel misses their ends.
    yield Case("scatter_nd", (np.arange(150), np.array(1, "f4")), {"shape": (150, 1001)})
    # Cells on both sides of one run, and of a run of runs.
    lengths = [RUN_LENGTH, RUN_LENGTH + 1, RUN_LENGTH**2, RUN_LENGTH**2 + 1]
    cells_of = rng.permutation(np.repeat(np.arange(4), lengths))
    for dtype in "f4", "f8":
        runs = cells_of, rng.random(len(cells_of)).astype(dtype)
        yield Case("scatter_nd", runs, {"shape": (5,)})
        yield Case("segment_scan", runs[::-1], {})
    yield Case("scatter_nd", (np.array([0, 1, 1]), np.full(3, 2**62)), {"shape": (2,)})

    points = rng.integers(0, 9, (60, 2))
    for dtype in "u1", "i2", "f4", "i8", "c16":
        yield Case("sparse_to_dense", (points, values((60,), dtype)), {"shape": (9, 11)})
    arrays = points.astype("i4"), values((60,), "f4")
    yield Case("sparse_to_dense", arrays, {"shape": (9, 11), "default_value": np.nan}, packed=True)
    yield Case("sparse_to_dense", arrays, {"shape": (9, 11), "reduce": "raise"})
    yield Case("sparse_fill_empty_rows", arrays, {"shape": (12, 9), "default_value": -1})

    far = np.array([[1, -1, 7], [2**32 + 1, -(2**63), 2**63 - 1]])
    for mode in "raise", "drop", "wrap", "clip":
        for indices in far, far.astype("u8"), far.astype("i1"):
            yield Case("one_hot", (indices,), {"depth": 7, "axis": 1, "mode": mode})

    table, bags = values((9, 6), "f4"), rng.integers(0, 12, 60)
    yield Case("gather", (table, points[:, 0] - 2), {"axis": 1, "mode": "drop"}, packed=True)
    yield Case("gather_nd", (values((9, 9, 5), "i8"), points), {})
    yield Case("bincount", (ids.reshape(4, -1),), {})
    for reduce in "sum", "mean", "max", "last":
        yield Case(
            "scatter_update", (table, points[:5, 0], values((5, 6), "f4")), {"reduce": reduce}
        )
    for reduce in "sum", "mean", "sqrtn":
        options = {"reduce": reduce, "weights": rng.random(60, np.float32)}
        yield Case("sparse_segment_reduce", (table, points[:, 0], bags), options)
    splits = np.array([0, 0, 7, 8, 8, 60, 60])
    yield Case("multi_hot", (bags, splits), {"depth": 12})
    yield Case("ragged_to_dense", (points, splits), {"default_value": -1, "shape": (7, 9, 2)})
    yield Case("ragged_gather", (points, splits, np.array([4, 0, 1, 4])), {})

    for old, new in ((9, 1), (3, 3, 1)), ((3, 5, 7), (15, 7)), ((2, 4, 3), (8, 3)):
        yield Case("reshape", (values(old, "i4"),), {"shape": new}, packed=True)
