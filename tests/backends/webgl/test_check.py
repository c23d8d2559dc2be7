"""`strew check`."""

import re

import strew
from strew import _check, _cli
from strew._backends.webgl import programs

from ...support import BACKENDS, require, run_command


def test_every_backend_passes():
    for name in BACKENDS:
        require(name)
    printed = run_command("-m", "strew", "check")
    assert set(re.findall(r"(\w+): ok", printed)) == set(BACKENDS) - {"reference"}


def test_the_cases_reach_every_kernel_and_shader_and_only_bad_indices_raise(gl, calls):
    draws = calls("draw")
    with strew.profile() as p:
        errors = [x for case in _check.cases() if type(x := _check._outcome(case, "webgl")) is str]
    assert {r.kernel for r in p.records if r.backend == "webgl"} == set(strew.kernels("webgl"))
    assert {draw.variant.fragment for (draw,) in draws} == set(programs.PROGRAMS)
    assert all(re.search("^IndexError|repeats|does not fit int64", error) for error in errors), (
        errors
    )


def test_a_driver_that_ignores_blending_fails(gl, monkeypatch, capsys):
    draw = gl.driver.draw
    monkeypatch.setattr(gl.driver, "draw", lambda call: draw(call._replace(blend=None)))
    assert _cli.main(["check"]) == 1
    printed = capsys.readouterr().out
    assert "cpu: ok" in printed
    assert re.search(
        r"webgl: FAILED.*\n  scatter_nd\(int64\[2000\], float32.*: element \d", printed
    )


def test_a_rasteriser_that_is_one_subpixel_off_fails(gl, monkeypatch):
    text = programs._text
    monkeypatch.setattr(
        programs, "_text", lambda name: text(name).replace("? 0.5 :", "? 0.5 + 1.0 / 256.0 :")
    )
    unchanged = {v: program for v, program in gl.driver.programs.items() if v.vertex != "spans"}
    monkeypatch.setattr(gl.driver, "programs", unchanged)
    assert any("shape=(150, 1001)" in line for line in _check.check_backend("webgl").failures)
