"""The examples in docstrings, in the docs and in examples/ all run, and the docs match the API."""

import doctest
import inspect
import operator
import re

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


def code_in(page):
    """The fenced blocks and the inline code of a page of the docs."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    return [block or span for block, span in re.findall(r"```\w*\n(.*?)```|`([^`]+)`", text, re.S)]


def shown_signatures():
    """Each name in the API page's blocks of signatures, with the parameters shown for it."""
    blocks = [code for code in code_in("api.md") if code.endswith("\n") and ">>>" not in code]
    found = re.findall(r"([\w.]+)\(([^)]*)\)", "".join(blocks))
    return [(name, " ".join(parameters.split())) for name, parameters in found]


def test_the_docs_show_every_public_name_as_code():
    words = set(re.findall(r"\w+", " ".join(code_in("api.md") + code_in("engine.md"))))
    assert [name for name in strew.__all__ if name not in words] == []


def test_the_api_page_shows_every_op():
    functions = [name for name in strew.__all__ if not isinstance(getattr(strew, name), type)]
    ops = {n for n in functions if "backend" in inspect.signature(getattr(strew, n)).parameters}
    # These two take a backend too, and belong to the engine's page.
    assert ops - {name for name, _ in shown_signatures()} == {"run_kernel", "tensor"}


@pytest.mark.parametrize(("name", "shown"), shown_signatures())
def test_a_signature_on_the_api_page_is_the_real_one(name, shown):
    real = inspect.signature(operator.attrgetter(name)(strew)).parameters.values()
    want = [p.replace(annotation=p.empty) for p in real if p.name not in ("self", "backend")]
    got = inspect.signature(eval(f"lambda {shown}: None"))
    assert str(got) == str(inspect.Signature(want))


def test_the_demo():
    printed = run_command(ROOT / "examples/import_graph.py")
    assert "Most often imported:" in printed
    assert all(kernel in printed for kernel in ("SparseFillEmptyRows", "ScatterNd", "OneHot"))
