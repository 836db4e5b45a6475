"""A repository that is named by a URL: cloned into the cache once, and fetched on later uses."""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from pathlib import Path

from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.sources import without_secrets
from cochange.git.repository import GitFailed, finish_git

_NO_ROOM = re.compile("No space left|[Qq]uota exceeded|Out of diskspace")
_FOR_TRANSPORT = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_PROXY",
    "GIT_HTTP",
    "GIT_CONFIG",
    "GIT_EXEC_PATH",
)


def name_of(url: str) -> str:
    """The repository's name: the last part of its URL."""
    address = without_secrets(url).rstrip("/").removesuffix(".git").rstrip("/")
    return re.split("[/:]", address)[-1] or "repository"


def _transfer(*arguments: str) -> None:
    """Run git with the user's settings for the network, and never wait for a password."""
    env = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("GIT_") or key.startswith(_FOR_TRANSPORT)
    }
    finish_git(arguments, env=env | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"})


def _scratch(parent: Path | None) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="cochange-clone-", dir=parent))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def local_clone(url: str, *, cache: bool) -> tuple[Path, tuple[str, ...]]:
    """An up-to-date bare clone, and a note if it could not be brought up to date."""
    if not cache:
        return _clone(url, _scratch(None)), ()
    key = hashlib.sha256(without_secrets(url).encode(errors="replace")).hexdigest()[:24]
    kept = cache_folder() / "clones" / key
    if kept.is_dir():
        if _is_whole(kept):
            return kept, _refresh(kept, url)
        shutil.rmtree(kept, ignore_errors=True)
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        fresh = _scratch(kept.parent)
    except OSError:  # the cache cannot be written
        return local_clone(url, cache=False)
    _clone(url, fresh)
    try:
        return fresh.rename(kept), ()
    except OSError:  # another run got there first
        return fresh, ()


def _is_whole(clone: Path) -> bool:
    try:
        _transfer("--git-dir", str(clone), "rev-list", "--quiet", "--all")
    except GitFailed:
        return False
    return True


def _clone(url: str, folder: Path) -> Path:
    shown = without_secrets(url)
    flags = ["--quiet", "--bare", "--template=", "--origin=origin"]
    try:
        _transfer("clone", *flags, "--", url, str(folder))
        _transfer("--git-dir", str(folder), "config", "remote.origin.url", shown)
    except GitFailed as error:
        reason = without_secrets(str(error))
        remedy = "Check the URL."
        if _NO_ROOM.search(reason):
            remedy = f"The disk that holds {folder.parent} is full."
        raise CochangeError(f"Cannot clone {shown}: {reason}. {remedy}") from None
    return folder


def _refresh(clone: Path, url: str) -> tuple[str, ...]:
    """Fetch into the clone. Return a note if that fails."""
    fetch = ["-c", "gc.auto=0", "fetch", "--quiet", "--prune"]
    refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
    try:
        _transfer("--git-dir", str(clone), *fetch, "--", url, *refs)
    except GitFailed as error:
        note = f"Could not fetch {url} ({error}), so this is the copy that was cloned earlier."
        return (without_secrets(note),)
    return ()
