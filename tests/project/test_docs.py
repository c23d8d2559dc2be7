"""The examples in docstrings, in the docs and in examples/ all run, and the docs match the API."""

import doctest
import inspect
import re

import numpy as np
import pytest

import strew
from strew._declare import OPS

from ..support import ROOT, require, run_command

PAGES = [
    page
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    if ">>>" in page.read_text("utf-8")
]


def run_examples(text, name):
    # A closing fence ends an example's output, as a blank line does.
    test = doctest.DocTestParser().get_doctest(
        text.replace("\n```", "\n\n```"), {"strew": strew, "np": np}, name, name, 0
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    # torch.compile later deletes names that it put into the globals, so they must still be there.
    assert runner.run(test, clear_globs=False).failed == 0


@pytest.mark.parametrize("name", strew.__all__)
def test_every_public_name_has_a_docstring_whose_examples_run(name):
    item = getattr(strew, name)
    assert item.__doc__
    members = [m for n, m in vars(item).items() if n[0] != "_"] if isinstance(item, type) else []
    for documented in item, *members:
        run_examples(documented.__doc__ or "", name)


# torch scripts some of its own functions when forward mode is first used.
@pytest.mark.filterwarnings("ignore:`torch.jit.script` is deprecated")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page):
    if page.name == "webgl.md":
        require("webgl")
    run_examples(page.read_text("utf-8"), page.name)


def test_the_reference_lists_every_public_name_once():
    text = (ROOT / "docs/reference.md").read_text("utf-8")
    assert sorted(re.findall(r"^- `(\w+)`$", text, re.MULTILINE)) == sorted(strew.__all__)


def test_the_readme_links_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8"))
    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_python_block_is_run():
    exempt = {"architecture.md", "cuda.md"}  # Parts of source files, and code that needs a GPU.
    for page in ROOT / "README.md", *ROOT.glob("docs/*.md"):
        if page.name in exempt:
            continue
        assert not re.search(r"```python\n(?!>>>)", page.read_text("utf-8")), page.name


@pytest.mark.parametrize("name", [name for name in strew.__all__ if name in OPS])
def test_an_ops_docstring_describes_each_parameter(name):
    op = getattr(strew, name)
    section = inspect.getdoc(op).partition("\nArgs:\n")[2].partition("\n\n")[0]
    described = re.findall(r"^    (\w+): ", section, re.MULTILINE)
    assert described == list(inspect.signature(op).parameters)


@pytest.mark.parametrize("name", strew.__all__)
def test_help_names_every_type(name):
    item = getattr(strew, name)
    members = [n for n in vars(item) if n[0] != "_"] if isinstance(item, type) else []
    for shown in item, *(getattr(item, member) for member in members):
        if callable(shown) and shown is not strew.BackendError:
            signature = str(inspect.signature(shown))
            assert not re.search(r"\b(Any|ForwardRef)\b", signature)


def test_the_demo():
    printed = run_command(ROOT / "examples/import_graph.py")
    assert "Most often imported:" in printed
    assert all(kernel in printed for kernel in ("SparseFillEmptyRows", "ScatterNd", "OneHot"))
