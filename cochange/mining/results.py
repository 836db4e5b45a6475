"""Whole results in the cache, which hold until the clone gains a blob that it lacked."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from cochange.common.process import other_core
from cochange.git.cache import Store, digest
from cochange.git.repository import Objects, Repository

_RULES_VERSION = 22  # raise it when the same answers of git would give another History


def result_key(repository: Repository, objects: Objects, what: object) -> str:
    """A name for ``what`` was worked out at the repository's revision."""
    inputs = repository.revision, repository.shallow, objects.run("version")
    return f"{_kind(what)}-{digest(*inputs, *repository.ignore_lists)}"


def _kind(what: object) -> str:
    return digest(_RULES_VERSION, what)


def remember(
    store: Store, key: str, objects: Objects, parts: Callable[[], Iterable[bytes | memoryview]]
) -> None:
    """Keep a result's parts, after a line that lists the blobs which the clone lacked."""
    if store.folder is not None:
        lacking = b" ".join(sorted(objects.missing)) + b"\n"
        other_core.meanwhile(lambda: store.keep(key, lacking, *parts()))


def _lacking_and_content(kept: bytes | None) -> tuple[set[bytes], memoryview]:
    kept = kept or b"\n"
    end = kept.index(b"\n")
    return set(kept[:end].split()), memoryview(kept)[end + 1 :]


def recall(store: Store, key: str, objects: Objects) -> memoryview | None:
    """What `remember` kept, unless the clone has since gained a blob that it lacked."""
    lacking, content = _lacking_and_content(store.result(key))
    return content if objects.absent(lacking) == lacking else None


def latest(store: Store, what: object) -> memoryview:
    """The last such result that `remember` kept, of whatever revision. It is empty if none is."""
    return _lacking_and_content(store.result(_kind(what)))[1]
