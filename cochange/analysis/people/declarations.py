"""Finding a repository's CODEOWNERS file, where its host would look."""

from __future__ import annotations

import os
from dataclasses import dataclass
from functools import cached_property

from cochange.common.notes import note
from cochange.common.sources import locate
from cochange.common.textfiles import read_text, to_text
from cochange.common.wording import listing
from cochange.git.repository import decode
from cochange.git.snapshot import list_tree, objects_of, read_named
from cochange.history import History, Source
from cochange.reshape.codeowners import (
    MOST_CHARACTERS,
    Host,
)
from cochange.reshape.groupfiles import File

_PLACES = {  # in the order in which each host looks
    "github": (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS"),
    "gitlab": ("CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS"),
}


@dataclass(frozen=True)
class Declaration:
    """The CODEOWNERS file of one repository."""

    source: Source
    name: str
    content: bytes | str
    paths: list[str]  # all of the repository's, selected or not, from its top and sorted

    @cached_property
    def text(self) -> str:
        """Decoded only now, since a report asks first whether there is one, on a single core."""
        return self.content if isinstance(self.content, str) else to_text(self.content)


def declarations(
    history: History, *, file: File | None = None, host: Host | None = None
) -> list[Declaration]:
    """The given file or else the checked-in one, for each repository that has one."""
    if history.provenance.anonymized or history.provenance.unit != "file":
        return []
    found = []
    places = _PLACES[host] if host else (*_PLACES["github"], ".gitlab/CODEOWNERS")
    for source in history.provenance.sources:
        texts: dict[str, bytes | str] = {}
        if history.has_contents:
            with objects_of(source) as objects:
                tree = list_tree(objects)
                contents = read_named(objects, tree, map(str.encode, places))
            texts = {decode(name): content for name, content in contents.items()}
            paths = list(map(decode, tree))
        else:
            living = history.files["path"][history.files["alive"]]
            paths = [
                source.path_in_repository(one) for one in living if one.startswith(source.prefix)
            ]
        if file is not None:
            texts = {os.fspath(file): read_text(locate(file).path, limit=MOST_CHARACTERS)}
        if texts:
            name, *others = texts
            found.append(Declaration(source, name, texts[name], sorted(paths)))
            if others:
                note(f"Not read: {listing(others)}, since {name} comes first.")
    return found
