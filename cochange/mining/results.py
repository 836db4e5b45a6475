"""Whole results in the cache, which hold until the clone gains a blob that it lacked."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from cochange.common.process import other_core
from cochange.git.cache import Store, digest
from cochange.git.repository import Objects, Repository

_RULES_VERSION = 12  # raise it when the same answers of git would give another History


def result_key(repository: Repository, objects: Objects, what: object) -> str:
    """A name for ``what`` was worked out at the repository's revision."""
    inputs = repository.revision, repository.shallow, objects.run("version"), what
    return digest(_RULES_VERSION, *inputs, *repository.ignore_lists)


def remember(
    store: Store, key: str, objects: Objects, parts: Callable[[], Iterable[bytes | memoryview]]
) -> None:
    """Keep a result's parts, after a line that lists the blobs which the clone lacked."""
    if store.folder is not None:
        lacking = b" ".join(sorted(objects.missing)) + b"\n"
        other_core.meanwhile(lambda: store.keep(key, lacking, *parts()))


def recall(store: Store, key: str, objects: Objects) -> bytes:
    """What `remember` kept, unless the clone has since gained a blob that it lacked."""
    first_line, _, content = (store.result(key) or b"").partition(b"\n")
    lacking = set(first_line.split())
    return content if objects.absent(lacking) == lacking else b""
