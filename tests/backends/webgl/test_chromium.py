"""It really is WebGL: the backend's own kernels, drawing in a WebGL 2 context in Chromium."""

import importlib.util
from importlib import resources

import numpy as np
import pytest

import strew
from benchmarks.webgl.browser import SOFTWARE, find_chromium, webgl_in_chromium
from strew._backends.webgl import programs
from strew._check import check_backend

from ...support import assert_same, f32, unavailable


@pytest.fixture(scope="module")
def chromium():
    if not find_chromium() or not importlib.util.find_spec("playwright"):
        unavailable("needs playwright, and Chromium on PATH: `apt-get install chromium`")
    with webgl_in_chromium(SOFTWARE) as backend:
        assert backend.describe()["version"].startswith("WebGL 2")
        yield backend


def test_every_variant_compiles_and_links(chromium):
    variants = list(programs.variants())
    for variant in variants:
        chromium.driver.compile(variant)
    assert chromium.worker.call(chromium.driver.play, "player.programs.size") == len(variants)

    files = {path.name for path in (resources.files(programs.__package__) / "shaders").iterdir()}
    used = {f"{v.vertex}.vert.glsl" for v in variants} | {
        f"{v.fragment}.frag.glsl" for v in variants
    }
    assert used == {name for name in files if name.count(".") == 2}


def test_a_scatter_and_a_packed_reshape(chromium):
    chromium.driver.recording = commands = []
    with strew.use_backend("webgl", strict=True):
        dense = strew.scatter_nd([2, 0, 2], f32([1, 5, 3]), (4,))
        column = strew.tensor(f32(range(9)).reshape(9, 1), packed=True)
        assert_same(strew.reshape(column, (3, 3, 1)), np.arange(9, dtype="f4").reshape(3, 3, 1))
    assert_same(dense, f32([5, 0, 4, 0]))
    drawn = {command[1] for command in commands if command[0] == "draw"}
    assert str(programs.Variant("points", "add_floats", ())) in drawn
    assert str(programs.Variant("cover", "pack", ("X_PACKED",))) in drawn


def test_all_of_strew_check(chromium):
    report = check_backend("webgl")
    assert report.failures == []
    assert report.passed > 50
