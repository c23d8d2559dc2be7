"""Arrays in textures, and the passes that write them. All of it runs on the GL thread."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd, prod
from typing import Any, NamedTuple

import numpy as np

from ..._base.dtypes import FLOAT32, Array, DType, Shape
from . import layout, programs
from .driver import Draw, Driver, Rectangle
from .textures import Pool, Texture

UINT32 = np.dtype(np.uint32)
NONE = 2**32 - 1  # The id that addresses nothing.

# Any item moves exactly through unsigned integer channels.
_CHANNELS = {1: (1, "u1"), 2: (1, "u2"), 4: (1, "u4"), 8: (2, "u4"), 16: (4, "u4")}
# Rows up to this wide are drawn as points, which then take no more vertices than triangles.
WIDEST_POINTS = 3
# Large work is cut up, since drivers count in 32 bits and stop a batch that takes too long.
MOST_VERTICES = 1 << 22
MOST_TRANSFER_BYTES = 1 << 26


class DeviceArray:
    """A shape and a dtype over a texture, which reshapes may share."""

    __slots__ = ("dtype", "packed", "shape", "size", "texture")

    def __init__(self, texture: Texture, shape: Shape, dtype: DType, packed: bool = False) -> None:
        self.texture = texture
        self.shape = shape
        self.size = prod(shape)
        self.dtype = dtype
        self.packed = packed

    def view(self, shape: Shape) -> DeviceArray:
        return DeviceArray(self.texture, shape, self.dtype, self.packed)

    def form(self) -> tuple[int, ...]:
        """How shaders address it: see arrays.glsl."""
        matrix = layout.as_3d(self.shape)[1:] if self.packed and self.size else (1, 1)
        return self.texture.format.width.bit_length() - 1, max(self.size - 1, 0), *matrix


class Rows(NamedTuple):
    """Rows of a flat target to draw, one after another: row `ids[p]` for each p in `positions`.

    A shader that reads updates takes them from row `sources[p]`, or else from row p.
    """

    ids: DeviceArray
    width: int
    positions: range
    sources: DeviceArray | None = None

    @classmethod
    def of(cls, ids: DeviceArray, width: int = 1, sources: DeviceArray | None = None) -> Rows:
        return cls(ids, width, range(ids.size), sources)

    def part(self, which: slice) -> Rows:
        return self._replace(positions=self.positions[which])


def words(value: Array) -> tuple[int, ...]:
    """A scalar as the four channels of a texel."""
    return tuple(np.frombuffer(value.tobytes().ljust(16, b"\0"), UINT32).tolist())


class Device:
    def __init__(self, driver: Driver, pool: Pool) -> None:
        self.driver = driver
        self.pool = pool
        self._queued_vertices = 0

    def empty(self, shape: Shape, dtype: DType, packed: bool = False) -> DeviceArray:
        if packed:
            texture = self.pool.lend(4, "u4", layout.packed_texels(shape))
        else:
            texture = self.pool.lend(*_CHANNELS[dtype.itemsize], prod(shape))
        return DeviceArray(texture, shape, dtype, packed)

    def floats(self, size: int, channels: int) -> DeviceArray:
        """A target for blending, which integer textures ignore."""
        return DeviceArray(self.pool.lend(channels, "f4", size), (size,), FLOAT32)

    def full(self, size: int, value: Array, over: Rows | None = None) -> DeviceArray:
        return self.map("fill", size, value.dtype, over, value=words(value))

    def upload(self, array: Array) -> DeviceArray:
        result = self.empty(array.shape, array.dtype)
        for where, data in _bands(result.texture, np.ascontiguousarray(array)):
            self.driver.write(result.texture.handle, where, data)
        return result

    def download(self, x: DeviceArray) -> Array:
        x = self.unpacked(x)
        result = np.empty(x.shape, x.dtype)
        for where, data in _bands(x.texture, result):
            self.driver.read(x.texture.handle, where, data)
        return result

    def peek(self, x: DeviceArray, start: int, count: int = 1) -> list[int]:
        """A few elements of an integer array."""
        values: list[int] = self.download(
            self.map("copy", count, x.dtype, x=x, offset=start)
        ).tolist()
        return values

    def copy(self, target: DeviceArray, x: DeviceArray, over: Rows | None = None) -> DeviceArray:
        """Write x's elements into an array of any shape and layout."""
        self.draw("pack" if target.packed else "copy", target, over, x=x, offset=0)
        return target

    def unpacked(self, x: DeviceArray) -> DeviceArray:
        return self.copy(self.empty(x.shape, x.dtype), x) if x.packed else x

    def take(
        self,
        x: DeviceArray,
        picks: DeviceArray,
        width: int,
        otherwise: DeviceArray,
        over: Rows | None = None,
        aligned: bool = False,
    ) -> DeviceArray:
        """Row `picks[i]` of x for each i, or row i if `aligned`. NONE picks from `otherwise`."""
        inputs = {"x": x, "picks": picks, "otherwise": otherwise, "aligned": int(aligned)}
        return self.map("take", picks.size * width, x.dtype, over, width=width, **inputs)

    def map(
        self, shader: str, size: int, dtype: DType, over: Rows | None = None, /, **inputs: Any
    ) -> DeviceArray:
        """A new flat array, drawn by a fragment shader."""
        result = self.empty((size,), dtype)
        self.draw(shader, result, over, **inputs)
        return result

    def draw(
        self,
        shader: str,
        target: DeviceArray,
        over: Rows | None = None,
        blend: str | None = None,
        /,
        **inputs: Any,
    ) -> None:
        """Run a fragment shader over some rows of `target`, or all of it.

        Each input is an array or a uniform, under the name that it has in the shader.
        """
        if target.size == 0:
            return
        if over is None:
            self.launch("cover", shader, target, "TRIANGLES", 6, blend, inputs)
            return
        format = target.texture.format
        lines = -(-(format.width - gcd(over.width, format.width) + over.width) // format.width)
        if over.width <= WIDEST_POINTS:
            vertex, primitive, per_row = "points", "POINTS", over.width
        else:
            vertex, primitive, per_row = "spans", "TRIANGLES", 3 * lines
        inputs |= {"row_ids": over.ids, "row_width": over.width, "lines": lines}
        inputs |= {"direction": over.positions.step % 2**32}
        inputs |= {"sources": over.sources or over.ids, "listed": int(over.sources is not None)}
        step = max(MOST_VERTICES // per_row, 1)
        for start in range(0, len(over.positions), step):
            positions = over.positions[start : start + step]
            inputs["first_position"] = positions[0]
            self.launch(vertex, shader, target, primitive, len(positions) * per_row, blend, inputs)

    def launch(
        self,
        vertex: str,
        fragment: str,
        target: DeviceArray,
        primitive: str,
        vertices: int,
        blend: str | None,
        inputs: dict[str, Any],
    ) -> None:
        """Make one draw call."""
        textures, uniforms, enabled = {}, {"target_form": target.form()}, []
        for name, value in inputs.items():
            if isinstance(value, DeviceArray):
                textures[name] = value.texture.handle
                uniforms[f"{name}_form"] = value.form()
                if value.packed:
                    enabled.append(f"{name.upper()}_PACKED")
                if (given := f"HAS_{name.upper()}") in programs.switches(fragment):
                    enabled.append(given)
            else:
                uniforms[name] = value
        assert set(enabled) <= set(programs.switches(fragment)), (fragment, enabled)
        variant = programs.Variant(vertex, fragment, tuple(sorted(enabled)))
        # A driver submits the draws that it has queued as one batch, which its watchdog times.
        if self._queued_vertices + vertices > MOST_VERTICES:
            self.driver.finish()
            self._queued_vertices = 0
        self._queued_vertices += vertices
        handle = target.texture.handle
        self.driver.draw(Draw(variant, handle, textures, uniforms, primitive, vertices, blend))


def _bands(texture: Texture, array: Array) -> Iterator[tuple[Rectangle, Array]]:
    """The rectangles that a texture's elements fill, each with its bytes of `array`."""
    data = array.reshape(-1).view(np.uint8)
    width, line_bytes = texture.format.width, texture.format.width * texture.format.texel_bytes
    lines, rest = divmod(texture.texels, width)
    step = max(MOST_TRANSFER_BYTES // line_bytes, 1)
    for line in range(0, lines, step):
        end = min(line + step, lines)
        yield (0, line, width, end - line), data[line * line_bytes : end * line_bytes]
    if rest:
        yield (0, lines, rest, 1), data[lines * line_bytes :]
