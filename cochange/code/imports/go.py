"""``import`` in Go, which brings in every file of a package's folder."""

import posixpath
import re
from collections.abc import Iterator

from cochange.code.imports.index import Index, beside, under_aliases, without_comments

_IMPORT = re.compile(r'\bimport\s*(\([^()]*\)|[\w.]*\s*["`][^"`\n]*["`])')


def _modules(index: Index) -> list[tuple[str, str]]:
    return [
        (name, posixpath.dirname(path))
        for path, text in index.settings.items()
        if path.endswith("go.mod")
        for name in re.findall(r'(?m)^\s*module\s+"?([^\s"]+)', text)
    ]


def _package_folders(path: str, name: str, index: Index) -> list[str]:
    if name.startswith("."):
        return [beside(path, name)]
    modules = index.derived(_modules)
    if modules or "/" not in name:
        return under_aliases(name, modules)
    # Without a go.mod, a folder counts if its path and the name end alike.
    return [
        folder
        for folder in index.folders
        if folder and (name.endswith(f"/{folder}") or f"/{folder}".endswith(f"/{name}"))
    ]


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files of the packages that this one imports."""
    statements = " ".join(_IMPORT.findall(without_comments(text)))
    for name in re.findall(r'["`]([^"`\n]+)["`]', statements):
        for folder in _package_folders(path, name, index):
            for file in index.folders.get(folder, ()):
                if file.endswith(".go") and not file.endswith("_test.go"):
                    yield file
