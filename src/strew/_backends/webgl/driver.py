"""The few GL calls that the backend makes, all of which WebGL 2 has too."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from ..._base.dtypes import Array
from ..._base.errors import BackendError
from .context import open_context
from .programs import Variant, sources

Rectangle = tuple[int, int, int, int]  # x, y, width, height


class Format(NamedTuple):
    """Of a texture. `channel` is u1, u2 or u4 for arrays, and f4 for targets of blending."""

    channels: int
    channel: str
    width: int
    height: int

    @property
    def texel_bytes(self) -> int:
        return self.channels * int(self.channel[1])

    @property
    def nbytes(self) -> int:
        return self.texel_bytes * self.width * self.height


class Draw(NamedTuple):
    """One draw call. It has no vertex attributes: shaders work from the vertex's number.

    Its viewport is a square of the target's width. No target is taller than it is wide.
    """

    variant: Variant
    target: Any
    textures: dict[str, Any]
    uniforms: dict[str, Any]  # Unsigned integers, or tuples of them.
    primitive: str  # POINTS or TRIANGLES.
    vertices: int
    blend: str | None  # FUNC_ADD or MAX.


class Driver(Protocol):
    """A GL context. Textures are whatever `create` gives."""

    max_side: int
    facts: dict[str, str]

    def create(self, format: Format) -> Any | None:
        """A new texture, or None if there is no memory for it."""

    def destroy(self, texture: Any) -> None: ...

    def write(self, texture: Any, where: Rectangle, data: Array) -> None: ...

    def read(self, texture: Any, where: Rectangle, data: Array) -> None: ...

    def draw(self, draw: Draw) -> None: ...

    def check(self) -> None:
        """Raise if any call has failed since the last check."""

    def finish(self) -> None: ...

    def close(self) -> None: ...


class ModernGL:
    """Desktop GL without a window. A texture is held as the framebuffer that draws into it."""

    def __init__(self, device: int | None) -> None:
        self._context = context = open_context(device)
        info = context.info
        self.max_side: int = min(info["GL_MAX_TEXTURE_SIZE"], *info["GL_MAX_VIEWPORT_DIMS"])
        self.facts = {"renderer": info["GL_RENDERER"], "GL version": info["GL_VERSION"]}
        # macOS has no GLSL ES. The shaders keep to what both dialects share.
        self.dialect = "300 es" if "GL_ARB_ES3_compatibility" in context.extensions else "330 core"
        self.programs: dict[Variant, tuple[Any, dict[str, Any]]] = {}
        # llvmpipe may run a vertex shader while its threads are still drawing the texture that
        # it reads: with Mesa 22.3, 3% of small scatters came out wrong unless each draw waited.
        self._waits = "llvmpipe" in self.facts["renderer"]
        self._idle_target = context.simple_framebuffer((1, 1))
        context.enable_only(context.PROGRAM_POINT_SIZE)
        context.blend_func = context.ONE, context.ONE
        _ = context.error  # Reading clears it. `info` asks for limits that some drivers lack.

    def create(self, format: Format) -> Any | None:
        self.check()
        context = self._context
        size = format.width, format.height
        texture = context.texture(size, format.channels, dtype=format.channel)
        if context.error != "GL_NO_ERROR":
            texture.release()
            return None
        texture.filter = context.NEAREST, context.NEAREST
        try:
            framebuffer = context.framebuffer([texture])
        except Exception as error:
            texture.release()
            raise self._failure(f"cannot draw into {format}: {error}") from error
        framebuffer.viewport = 0, 0, format.width, format.width
        return framebuffer

    def destroy(self, texture: Any) -> None:
        # moderngl binds the last target again after other calls, so that one must stay alive.
        self._idle_target.use()
        color = texture.color_attachments[0]
        texture.release()
        color.release()

    def write(self, texture: Any, where: Rectangle, data: Array) -> None:
        texture.color_attachments[0].write(data, where)

    def read(self, texture: Any, where: Rectangle, data: Array) -> None:
        color = texture.color_attachments[0]
        texture.read_into(data, where, color.components, dtype=color.dtype)

    def draw(self, draw: Draw) -> None:
        context = self._context
        vertex_array, uniforms = self.programs.get(draw.variant) or self._compile(draw.variant)
        values = dict(draw.uniforms)
        for unit, (name, texture) in enumerate(draw.textures.items()):
            texture.color_attachments[0].use(unit)
            values[name] = unit
        for name, uniform in uniforms.items():
            uniform.value = values[name]
        if draw.blend:
            context.enable(context.BLEND)
            context.blend_equation = getattr(context, draw.blend)
        else:
            context.disable(context.BLEND)
        draw.target.use()
        vertex_array.render(getattr(context, draw.primitive), draw.vertices)
        if self._waits:
            context.finish()

    def check(self) -> None:
        if (error := self._context.error) == "GL_OUT_OF_MEMORY":
            raise MemoryError("the GL device ran out of memory.")
        if error != "GL_NO_ERROR":
            raise self._failure(f"reported {error}.")

    def finish(self) -> None:
        self._context.finish()

    def close(self) -> None:
        self._context.__exit__(None, None, None)  # A context that is current is never freed.
        self._context.release()

    def _compile(self, variant: Variant) -> tuple[Any, dict[str, Any]]:
        texts = sources(variant, self.dialect)
        try:
            program = self._context.program(*texts)
        except Exception as error:
            raise self._failure(f"cannot compile {variant}: {error}") from error
        uniforms = {name: program[name] for name in program if not name.startswith("gl_")}
        self.programs[variant] = self._context.vertex_array(program, []), uniforms
        return self.programs[variant]

    def _failure(self, what: str) -> BackendError:
        return BackendError(f"The GL driver ({self.facts['renderer']}) {what}")
