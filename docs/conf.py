"""Sphinx's settings for the manual. `./run docs` builds it, and needs no network to do so."""

import cochange

project = "cochange"
release = cochange.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "contents"
html_theme = "furo"
html_title = "cochange"
html_show_copyright = False

default_role = "literal"
autodoc_typehints = "none"  # each parameter is described in words
myst_heading_anchors = 3
suppress_warnings = ["myst.xref_missing"]  # links to notebooks and data lead out of the manual
