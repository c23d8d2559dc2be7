"""Every row of docs/migrating.md has a test, whose docstring is the row's first cell."""

import ast
import re
from pathlib import Path

import pytest

from ..support import ROOT

_, *SECTIONS = (ROOT / "docs/migrating.md").read_text("utf-8").split("\n## ")
TABLES = dict(section.split("\n", 1) for section in SECTIONS)


@pytest.mark.parametrize("library", TABLES)
def test_rows_and_tests_match(library):
    _header, _rule, *rows = re.findall(r"^\| (.+?) \|", TABLES[library], re.MULTILINE)
    (file,) = Path(__file__).parent.rglob(f"test_{library.lower().replace('.', '_')}.py")
    tested = {
        ast.get_docstring(node)
        for node in ast.parse(file.read_text("utf-8")).body
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_")
    }
    assert tested - {None} == set(rows)
