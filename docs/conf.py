"""Sphinx's settings for the manual. `./run docs` builds it, and needs no network to do so."""

import shutil
import sys
from pathlib import Path

import cochange

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS))

project = "cochange"
release = cochange.__version__
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

html_theme = "furo"
html_title = "cochange"
html_show_copyright = False
html_static_path = ["_static"]
html_css_files = ["manual.css"]
smartquotes = False  # or --format would begin with a dash

default_role = "literal"
autodoc_typehints = "none"  # each parameter is described in words
napoleon_use_rtype = False  # what stands under "Returns" is mostly columns, and no type
myst_heading_anchors = 3
suppress_warnings = ["myst.xref_missing"]  # links to folders lead out of the manual

nb_execution_mode = "off"  # the stored outputs are shown
# A widget needs a kernel, so its still picture stands in.
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]


def copy_notebooks(app):
    """Sphinx reads only what lies under docs/."""
    folder = DOCS / "_notebooks"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for path in (DOCS.parent / "notebooks").glob("*.ipynb"):
        (folder / path.name).write_bytes(path.read_bytes().replace(b"](../docs/", b"](../"))


def setup(app):
    from generated import completed

    def complete(app, name, source):
        source[0] = completed(name, source[0])

    app.connect("builder-inited", copy_notebooks)
    app.connect("source-read", complete)
    app.connect("env-get-outdated", lambda *_: ["commands", "api"])  # the code may have changed
