"""The GL context among threads, processes and other users of GL."""

import os
import re
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import strew
from strew._backends.webgl import device, programs
from strew._backends.webgl.backend import WebGL

from ...support import assert_same, f32, run_python


def test_it_is_never_the_default(gl):
    code = "import strew; print(strew.backends()[-1], strew.get_backend() != 'webgl')"
    assert run_python(code, STREW_BACKEND="") == "webgl True"


def test_any_thread_may_make_use_and_drop_tensors(gl):
    def work(n):
        ids = np.arange(500) % (n + 1)
        made = strew.tensor(ids, backend="webgl")
        assert_same(strew.scatter_nd(made, np.int64(1), (n + 1,)), np.bincount(ids))
        return made

    with ThreadPoolExecutor(8) as pool:
        tensors = list(pool.map(work, range(100)))
    assert [t.numpy().max() for t in tensors] == list(range(100))


def test_a_draw_sees_what_the_draw_before_it_wrote(gl):
    rng = np.random.default_rng(0)
    for n in range(1000):
        ids, values = rng.integers(0, 17, (9, 2)), rng.random(9, np.float32)
        options = {"shape": (17, 3), "mode": ("clip", "drop")[n % 2]}
        expected = strew.sparse_to_dense(ids, values, **options, backend="reference")
        # Nothing outlives a turn, so each turn draws into the textures of the one before.
        with strew.tidy():
            tensors = strew.tensor(ids), strew.tensor(values, packed=n % 3 == 0)
            assert_same(strew.sparse_to_dense(*tensors, **options), expected)


def test_a_users_context_is_left_alone(gl):
    code = """
        import gc, sys, moderngl, strew
        options = {"backend": "egl"} if sys.platform == "linux" else {}
        mine = moderngl.create_context(standalone=True, **options)
        texture = mine.texture((2, 1), 1, b"ab")
        target = mine.simple_framebuffer((1, 1))
        target.use()
        strew.one_hot(strew.tensor([0], backend="webgl"), 2).numpy()
        gc.collect()
        strew.trim()
        mine.clear(1.0, 0.0, 1.0)
        print(moderngl.get_context() is mine, texture.read(), list(target.read()), mine.error)
    """
    assert run_python(code) == "True b'ab' [255, 0, 255] GL_NO_ERROR"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
def test_a_forked_child_raises_and_the_parent_goes_on(gl):
    code = """
        import os, sys, strew
        t = strew.one_hot(strew.tensor([1], backend="webgl"), 2)
        if os.fork() == 0:
            for use in t.numpy, lambda: strew.one_hot([0], 2, backend="webgl"):
                try:
                    use()
                except strew.BackendError as error:
                    print("forked" in str(error))
            del t, use
            strew.trim()
            print(strew.memory().tensors, strew.one_hot([0], 2).tolist())
            sys.exit()
        print(os.wait()[1], t.numpy().tolist())
    """
    # Mesa's exit handler joins the threads of its shader cache, which the child does not have.
    printed = run_python(code, STREW_BACKEND="", MESA_SHADER_CACHE_DISABLE="true")
    assert printed.splitlines() == ["True", "True", "0 [[1.0, 0.0]]", "0 [[0.0, 1.0]]"]


def test_it_works_until_the_interpreter_exits(gl):
    code = """
        import atexit, strew
        t = strew.tensor([1], backend="webgl")
        atexit.register(lambda: print(strew.one_hot(t, 2).numpy().tolist()))
    """
    assert run_python(code) == "[[0.0, 1.0]]"


@pytest.mark.parametrize(
    ("damage", "advice"),
    [
        ("sys.modules['moderngl'] = None", "pip install moderngl"),
        ("import moderngl; moderngl.create_context = None", "libegl1"),
    ],
)
def test_where_it_cannot_start_it_says_what_to_install(gl, damage, advice):
    code = f"""
        import sys, threading, strew
        {damage}
        try:
            strew.tensor([1], backend="webgl")
        except strew.BackendError as error:
            print(error)
        print("webgl" in strew.backends(), "ScatterNd" in strew.kernels("webgl"))
        print([t for t in threading.enumerate() if t.name == "strew-webgl"])
    """
    error, *rest = run_python(code).splitlines()
    assert advice in error
    assert rest == ["False True", "[]"]


def test_every_shader_is_desktop_glsl_too(gl):
    def link(variant):
        program = gl.driver._context.program(*programs.sources(variant, "330 core"))
        names = set(program)
        program.release()
        return names

    names = set().union(*(gl.worker.call(link, v) for v in programs.variants() if not v.enabled))
    assert "target_form" in names


def test_desktop_glsl_gives_no_sampler_a_precision():
    for variant in programs.variants():
        for text in programs.sources(variant, "330 core"):
            desktop = re.sub(r"(?s)#ifdef GL_ES\n.*?#endif", "", text)
            assert re.findall(r"\b(?:high|medium|low)p (\w+)", desktop) == ["float", "int"]


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs glslangValidator")
@pytest.mark.parametrize("dialect", ["300 es", "330 core"])
def test_the_reference_compiler_accepts_every_shader(tmp_path, dialect):
    files = {
        (stage, text)
        for variant in programs.variants()
        for stage, text in zip(("vert", "frag"), programs.sources(variant, dialect), strict=True)
    }
    for n, (stage, text) in enumerate(files):
        (tmp_path / f"{n}.{stage}").write_text(text)
    done = subprocess.run(["glslangValidator", *tmp_path.iterdir()], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_no_batch_of_draws_grows_past_the_limit(gl, monkeypatch):
    batches, draw = [0], gl.driver.draw

    def count(call):
        batches[-1] += call.vertices
        draw(call)

    monkeypatch.setattr(device, "MOST_VERTICES", 100)
    monkeypatch.setattr(gl.driver, "draw", count)
    monkeypatch.setattr(gl.driver, "finish", lambda: batches.append(0))
    assert_same(strew.scatter_nd(np.arange(1000) % 2, np.float32(1), (2,)), f32([500, 500]))
    assert sum(batches) > 1000
    assert max(batches) == 100


@pytest.mark.parametrize("width", [5, 1001, 20_001])
def test_corners_land_exactly_before_any_snapping(gl, calls, width):
    """A driver may snap to any grid, so a corner must be on a whole or half pixel without that."""
    draws, cells = calls("draw"), 11

    def corners(drawer, call):
        context, (text, _) = gl.driver._context, programs.sources(call.variant, gl.driver.dialect)
        program = context.program(text, varyings=["gl_Position"])
        ids = drawer.upload(np.arange(cells, dtype="u4"))
        ids.texture.handle.color_attachments[0].use(0)
        for name in set(program) & set(call.uniforms):
            program[name].value = call.uniforms[name]
        buffer, array = (
            context.buffer(reserve=16 * call.vertices),
            context.vertex_array(program, []),
        )
        array.transform(buffer, context.POINTS, call.vertices)
        clip = np.frombuffer(buffer.read(), "f4").reshape(-1, 4)
        for made in array, buffer, program:
            made.release()
        return (clip[clip[:, 2] == 0, :2].astype("f8") + 1) / 2 * call.target.viewport[2:]

    assert strew.scatter_nd(np.arange(cells), np.float32(1), (cells, width)).all()
    (call,) = (call for (call,) in draws if call.variant.vertex == "spans")
    top, bottom, tip = gl.run(corners, call).reshape(-1, 3, 2).transpose(1, 0, 2)
    assert not (top % 1).any()
    assert (bottom - top == [0, 1]).all()
    assert (tip[:, 1] - top[:, 1] == 0.5).all()
    assert (tip[:, 0] - top[:, 0]).sum() == cells * width


def test_a_finalizer_cannot_disturb_the_op_that_it_interrupts(gl, monkeypatch):
    other, draw, errors = strew.tensor([1]), gl.driver.draw, []

    class Litter:
        def __del__(self):
            strew.trim()
            try:
                strew.one_hot(other, 2)
            except strew.BackendError as error:
                errors.append(str(error))

    def littering(call):
        monkeypatch.setattr(gl.driver, "draw", draw)
        Litter()
        draw(call)

    monkeypatch.setattr(gl.driver, "draw", littering)
    assert_same(strew.scatter_nd([2, 0, 2], f32([1, 5, 3]), (4,)), f32([5, 0, 4, 0]))
    assert ["finalizer" in error for error in errors] == [True]


@pytest.mark.parametrize("refused", ["program", "framebuffer"])
def test_what_the_driver_refuses_is_a_backend_error(gl, monkeypatch, refused):
    def refuse(*arguments):
        raise Exception("not today")

    strew.trim()
    with monkeypatch.context() as patch:
        patch.setattr(gl.driver, "programs", {})
        patch.setattr(gl.driver._context, refused, refuse)
        with pytest.raises(strew.BackendError, match=r"(?s)The GL driver .* not today"):
            strew.one_hot([1], 2)
    assert_same(strew.one_hot([1], 2), f32([[0, 1]]))


def test_ctrl_c_during_the_start_leaves_no_thread():
    def interrupted():
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        WebGL(interrupted)
    assert set(threading.enumerate()) <= before
