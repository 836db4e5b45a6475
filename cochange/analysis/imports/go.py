"""``import`` in Go, which brings in every file of a package's folder."""

import posixpath
import re
from collections.abc import Iterator

from cochange.analysis.imports.index import Index, beside, without_comments

_IMPORT = re.compile(r'\bimport\s*(\([^()]*\)|[\w.]*\s*["`][^"`\n]*["`])')


def _modules(index: Index) -> list[tuple[str, str]]:
    return [
        (name, posixpath.dirname(path))
        for path, text in index.settings.items()
        if path.endswith("go.mod")
        for name in re.findall(r'(?m)^\s*module\s+"?([^\s"]+)', text)
    ]


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files of the packages that this one imports."""
    modules = index.derived(_modules)
    for name in re.findall(
        r'["`]([^"`\n]+)["`]', " ".join(_IMPORT.findall(without_comments(text)))
    ):
        folders = [
            (to + name[len(start) :]).lstrip("/")
            for start, to in modules
            if f"{name}/".startswith(f"{start}/")
        ]
        if name.startswith("."):
            folders = [beside(path, name)]
        elif not modules and "/" in name:
            folders = [
                f
                for f in index.folders
                if f and (name.endswith(f"/{f}") or f"/{f}".endswith(f"/{name}"))
            ]
        for folder in folders:
            yield from (
                f
                for f in index.folders.get(folder, ())
                if f.endswith(".go") and not f.endswith("_test.go")
            )
