"""The Sphinx settings of `make docs`.

The pages are plain Markdown, with no directives, so that they also read well in the repository.
What only the site needs is added here. Its source folder is the root of the repository, and the
README is its front page.
"""

import inspect
import re
import shutil

import strew

project = html_title = "strew"
release = strew.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md"]
default_role = "code"  # Docstrings mark code with single backticks, as Markdown does.
myst_heading_anchors = 3
html_theme = "furo"
html_show_copyright = html_copy_source = False
smartquotes_action = "D"  # Only dashes. Quotes in a docstring are Python's.
autodoc_member_order = "groupwise"
autodoc_typehints = "none"  # `show_signature` puts them back.
python_maximum_signature_line_length = 80
toc_object_entries_show_parents = "hide"

# The sidebar. A page that is missing from it fails the build.
CONTENTS = {
    "Learn": "getting-started guide-tables guide-graphs guide-features guide-meshes migrating",
    "Look up": "api reference engine guarantees",
    "Other libraries": "torch jax dask scipy-arrow",
    "GPUs": "cuda webgl",
    "Speed": "performance",
    "Contribute": "architecture",
}


def sidebar():
    for caption, names in CONTENTS.items():
        entries = "".join(f"docs/{name}\n" for name in names.split())
        yield f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{entries}```\n"


def docstring(item):
    """The directive that replaces one item of the reference page's lists."""
    name = item[1]
    if isinstance(getattr(strew, name), type):
        return f"```{{eval-rst}}\n.. autoclass:: strew.{name}\n   :members:\n```"
    return f"```{{eval-rst}}\n.. autofunction:: strew.{name}\n```"


def link(code):
    """Inline code, as a link to the reference if it is a public name."""
    name = code[1]
    return f"{{py:obj}}`{name} <strew.{name}>`" if name.split(".")[0] in strew.__all__ else code[0]


def complete_page(app, page, source):
    text = source[0].replace("```python\n>>>", "```pycon\n>>>")
    if page == root_doc:
        text += "".join(sidebar())
    elif page == "CHANGELOG":  # The front page links to it.
        text = f"---\norphan: true\n---\n{text}"
    elif page == "docs/reference":
        text = re.sub(r"^- `(\w+)`$", docstring, text, flags=re.MULTILINE)
    elif page.startswith(("docs/getting-started", "docs/guide-")):
        text = re.sub(r"(?<![`\[])`([\w.]+)`", link, text)
    source[0] = text


class Verbatim(str):
    __repr__ = str.__str__


def show_signature(app, what, name, item, options, parameters, result):
    """Name each type as `help` does. Sphinx would spell out aliases such as `ArrayLike`."""
    if not parameters or not callable(item):
        return None
    signature = inspect.signature(item)
    shown = [
        p if p.annotation is p.empty else p.replace(annotation=Verbatim(p.annotation))
        for p in signature.parameters.values()
        if p.name != "self"
    ]
    return str(inspect.Signature(shown)), "" if what == "class" else signature.return_annotation


def skip_tuple_fields(app, what, name, member, skip, options):
    """A named tuple's fields are in its class's docstring. Their own say only "Alias for field"."""
    return skip or (member.__doc__ or "").startswith("Alias for field")


def write_index(app, error):
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", complete_page)
    app.connect("autodoc-process-signature", show_signature)
    app.connect("autodoc-skip-member", skip_tuple_fields)
    app.connect("build-finished", write_index)
