"""Telling whether a source has moved on, without mining it."""

from __future__ import annotations

import hashlib

from cochange.common.sources import is_url, locate, split_source
from cochange.git.cache import digest
from cochange.git.remote import tip_of
from cochange.git.repository import find_repository


def state_of(source: str) -> str:
    """A text that changes whenever the source's history would. Mostly it is the commit's hash.

    It is empty for a pipe, which can be read only once.
    """
    place, rev = split_source(source)
    if is_url(place):
        return tip_of(place, rev)
    path = locate(place, example=".cochange").path
    if path.is_file():
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    if not path.is_dir():
        return ""
    repository = find_repository(path, rev)
    # A shallow or a partial clone can gain more of the same revision's past.
    fetched = sorted(pack.name for pack in repository.folder.glob("objects/pack/*.promisor"))
    if repository.shallow or fetched:
        return digest(repository.revision, repository.shallow, fetched)
    return repository.revision
