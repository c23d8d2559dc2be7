"""The example programs, on their own data and on small files with answers worked by hand."""

import importlib.util

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ..support import ROOT, run_command, unavailable


def run(name, *arguments):
    return run_command(ROOT / f"examples/{name}.py", *arguments)


def write(folder, text):
    """As Windows saves it."""
    (path := folder / "input").write_text(text, "utf-8-sig", newline="\r\n")
    return path


def test_a_torus_has_the_normals_of_its_formula(tmp_path):
    run("mesh_normals", "--save", tmp_path / "out.npz")
    u, v = 2 * np.pi * np.indices((96, 96)).reshape(2, -1) / 96
    want = np.stack([np.cos(u) * np.cos(v), np.sin(u) * np.cos(v), np.sin(v)], 1)
    with np.load(tmp_path / "out.npz") as saved:
        np.testing.assert_allclose(saved["normals"], want, atol=0.01)


def test_a_quad_and_an_unused_vertex(tmp_path):
    if not importlib.util.find_spec("trimesh"):
        unavailable("trimesh is not installed")
    path = tmp_path / "quad.obj"
    path.write_text("v 4 0 0\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 2 3 4 5\n")
    run("mesh_normals", path, "--resolution", 2, "--save", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        assert saved["normals"].tolist() == [[0, 0, 0]] + [[0, 0, 1]] * 4
        assert saved["centres"].tolist() == [[4, 0, 0], [0.5, 0.5, 0]]


def test_the_standard_librarys_packages_are_told_apart():
    words = run("text_bags").split()
    assert int(words[4]) / int(words[6]) > 0.7


def test_a_text_with_no_words_is_learnt_too(tmp_path):
    path = write(tmp_path, 'ham\tsee you\nspam\t"WIN cash\nsmile\t:-)\n' * 5)
    assert run("text_bags", path).startswith("15 texts. Right on 3 of 3 held out")


def test_the_dishes():
    assert run("multi_hot_column").startswith("6 rows (2 empty) x 6 columns, 10 cells set")


def test_a_fixed_vocabulary_keeps_na_and_empty_rows(tmp_path):
    path = write(tmp_path, 'id;near\n1;"ZA, NA,NA"\n2;XX\n3;\n')
    out = tmp_path / "out.npz"
    options = ["--delimiter", ";", "--column", "near", "--vocabulary", "NA", "AO"]
    run("multi_hot_column", path, *options, "--save", out)
    with np.load(out) as saved:
        assert saved["multi_hot"].tolist() == [[1, 0], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("name", "text"), [("multi_hot_column", "allergens\nnöt\n"), ("text_bags", "nöt\ta\n" * 5)]
)
def test_letters_that_the_console_lacks_are_escaped(tmp_path, monkeypatch, name, text):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert r"n\xf6t: 1" in run(name, write(tmp_path, text))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("text_bags", "ham\ta\n", "at least 5 lines"),
        ("text_bags", "ham\ta\t1\n" * 5, "each of them label<TAB>text"),
        ("multi_hot_column", "dish,allergens\npie,egg,milk\n", "more fields"),
        ("multi_hot_column", "dish;allergens\npie;egg\n", '"allergens" not found'),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, name, text, message):
    with pytest.raises(AssertionError, match=message):
        run(name, write(tmp_path, text))


def test_the_group_by_of_its_own_table():
    assert run("table_group_by").splitlines()[-1] == "200 rows in 6 groups, as in pandas."


def test_a_group_by_skips_nulls(tmp_path):
    table = {"code": ["NA", "AO", "NA", None, "NA"], "area": [1, None, None, 9, 4]}
    pq.write_table(pa.table(table), path := tmp_path / "areas.parquet")
    lines = run("table_group_by", path, "--by", "code", "--column", "area").splitlines()
    assert [line.split() for line in lines[2:4]] == [
        ["AO", "0", "0", *["<NA>"] * 4],
        ["NA", "2", "5", "2.5", "2.5", "1", "4"],
    ]
    with pytest.raises(AssertionError, match="there is no column 'size' among code, area"):
        run("table_group_by", path, "--by", "code", "--column", "size")


def test_the_cube_warms_by_the_trend_that_it_was_given():
    if not all(map(importlib.util.find_spec, ["dask", "xarray"])):
        unavailable("dask or xarray is not installed")
    for line in run("climate_cube").splitlines()[:3]:
        words = line.split()
        assert float(words[5]) - float(words[1]) == pytest.approx(9 * 0.03, abs=0.08)


def test_the_finite_elements_find_the_peak_of_the_formula():
    # v = u + u^3 / 3 solves Poisson's equation, whose peak on the unit square is known.
    peak = float(run("finite_elements").split()[-1])
    assert peak + peak**3 / 3 == pytest.approx(20 * 0.0736713, rel=2e-3)
