"""The examples in docstrings, in the docs and in examples/ all run."""

import doctest

import numpy as np
import pytest

import strew

from ..support import ROOT, run_command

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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_pages(page):
    run_examples(page.read_text("utf-8"), page.name)


def test_the_api_page_names_everything():
    text = (ROOT / "docs/api.md").read_text("utf-8") + (ROOT / "docs/engine.md").read_text("utf-8")
    assert [name for name in strew.__all__ if name not in text] == []


def test_the_demo():
    printed = run_command(ROOT / "examples/import_graph.py")
    assert "Most often imported:" in printed
    assert all(kernel in printed for kernel in ("SparseFillEmptyRows", "ScatterNd", "OneHot"))
