"""The self-test at start-up, and the choice of a device."""

import os
import sys
import threading

import pytest

import strew
from strew._backends import webgl
from strew._backends.webgl import programs
from strew._backends.webgl.driver import ModernGL

from ...support import run_python

needs_egl = pytest.mark.skipif(sys.platform != "linux", reason="EGL devices are Linux's")


@needs_egl
def test_softpipe_is_refused_or_right(gl):
    if "llvmpipe" not in gl.describe()["renderer"]:
        pytest.skip("needs Mesa's software drivers")
    code = """
        import numpy as np, strew
        try:
            sums = strew.scatter_nd(np.arange(5000), np.float32(1), (5000,), backend="webgl")
            print((sums == 1).all())
        except strew.BackendError as error:
            print(error)
    """
    printed = run_python(code, GALLIUM_DRIVER="softpipe", STREW_BACKEND="")
    assert printed == "True" or ("(softpipe)" in printed and "gl_VertexID" in printed)


def refusal():
    threads = set(threading.enumerate())
    with pytest.raises(strew.BackendError) as caught:
        webgl.start()
    assert set(threading.enumerate()) <= threads
    return str(caught.value)


def backwards(call):
    last = (
        call.vertices // (3 * call.uniforms["lines"] if call.variant.vertex == "spans" else 1) - 1
    )
    return call._replace(uniforms=call.uniforms | {"first_position": last, "direction": 2**32 - 1})


@pytest.mark.parametrize(
    ("applies", "damage", "reason"),
    [
        (lambda c: c.blend, lambda c: c._replace(blend=None), "add by blending"),
        (lambda c: c.blend == "MAX", lambda c: c._replace(blend="FUNC_ADD"), "blend with MAX"),
        (lambda c: c.variant.vertex == "points", backwards, "blend points in the order"),
        (lambda c: c.variant.vertex == "spans", backwards, "blend triangles in the order"),
    ],
)
def test_wrong_blending_is_refused(gl, monkeypatch, applies, damage, reason):
    draw = ModernGL.draw
    monkeypatch.setattr(
        ModernGL, "draw", lambda self, c: draw(self, damage(c) if applies(c) else c)
    )
    message = refusal()
    assert reason in message
    assert gl.describe()["renderer"] in message


UPDATE = "uintBitsToFloat(update())"


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        (UPDATE, "uintBitsToFloat(update() & ~1u)", "keep integers exact"),
        (UPDATE, f"round({UPDATE})", "round sums to nearest"),
        (UPDATE, f"clamp({UPDATE}, -1e38, 1e38)", "NaN and infinity in sums"),
        ("uint(gl_VertexID)", "uint(gl_VertexID & 4095)", "number the vertices"),
        ("? 0.5 :", "? 0.5 + 1.0 / 256.0 :", "cover exactly the texels"),
        ("return product &", "return product & ~1u &", "round products to nearest"),
        ("return product &", "return by.x == 0u ? ZERO : product &", "infinity in products"),
    ],
)
def test_wrong_arithmetic_is_refused(gl, monkeypatch, old, new, reason):
    text = programs._text
    monkeypatch.setattr(programs, "_text", lambda name: text(name).replace(old, new))
    assert reason in refusal()


@pytest.fixture
def machine(gl, monkeypatch):
    """`machine(*kinds)` mocks a list of EGL devices, and gives the list of the indices tried."""
    moderngl = sys.modules["moderngl"]
    create, draw, tried = moderngl.create_context, ModernGL.draw, []
    working = int(os.environ.get("GLCONTEXT_DEVICE_INDEX") or len(gl.passed_over))
    monkeypatch.delenv("GLCONTEXT_DEVICE_INDEX", raising=False)

    def install(*kinds):
        def create_context(*arguments, device_index, **options):
            tried.append(device_index)
            if device_index >= len(kinds):
                raise Exception(f"requested device index {device_index}, but found no more")
            if kinds[device_index] == "closed":
                raise Exception("eglInitialize failed (0x3001)")
            with monkeypatch.context() as patch:
                patch.delenv("GLCONTEXT_DEVICE_INDEX", raising=False)
                return create(*arguments, device_index=working, **options)

        def draw_by_kind(self, call):
            draw(self, call._replace(blend=None) if kinds[tried[-1]] == "wrong" else call)

        monkeypatch.setattr(moderngl, "create_context", create_context)
        monkeypatch.setattr(ModernGL, "draw", draw_by_kind)
        return tried

    return install


@needs_egl
def test_the_first_device_that_passes_is_used(machine):
    tried, environment = machine("closed", "wrong", "good", "good"), dict(os.environ)
    backend = webgl.start()
    facts, textures = backend.describe(), backend.live_buffers() + backend.pooled_bytes()
    backend.worker.call(backend.driver.close)
    backend.worker.stop()
    assert (tried, textures) == ([0, 1, 2], 0)
    assert "eglInitialize failed" in facts["device 0"]
    assert "add by blending" in facts["device 1"]
    assert os.environ == environment


@needs_egl
def test_with_no_good_device_each_reason_is_given(machine):
    tried = machine("wrong", "closed")
    message = refusal()
    assert tried == [0, 1, 2]
    assert "add by blending" in message
    assert "EGL device 1 (eglInitialize failed" in message
    assert "device 2" not in message


@needs_egl
@pytest.mark.parametrize(("index", "reason"), [(1, "add by blending"), (3, "device index 3")])
def test_a_chosen_device_is_the_only_one_tried(machine, monkeypatch, index, reason):
    tried = machine("good", "wrong", "good")
    monkeypatch.setenv("GLCONTEXT_DEVICE_INDEX", str(index))
    assert reason in refusal()
    assert tried == [index]
