"""The packages in a repository, and whether their manifests let them be published."""

from __future__ import annotations

import json
import posixpath
import tomllib

from cochange.code.imports import index_of
from cochange.code.imports.index import field
from cochange.git.cache import remembered
from cochange.git.snapshot import read_files
from cochange.history import History

_MANIFESTS = ("/Cargo.toml", "/package.json")


def packages(history: History) -> dict[str, bool]:
    """For each folder below the root with a manifest of Cargo or npm, whether it is published."""
    if not history.has_contents or not history.files["path"].str.endswith(_MANIFESTS).any():
        return {}
    return dict(remembered(history, "packages", (), lambda: _read(history)))


def _read(history: History) -> dict[str, bool]:
    index = index_of(dict(read_files(history, lambda path: path.endswith(_MANIFESTS))))
    found = {
        posixpath.dirname(path): not field(manifest, "private", kind=bool)
        for path, manifest in index.manifests(r"package\.json", json.loads)
    }
    for path, manifest in index.manifests(r"Cargo\.toml", tomllib.loads):
        registries = field(manifest, "package", kind=dict).get("publish", True)
        found[posixpath.dirname(path)] = bool(registries)
    return found
