"""A repository that is named by a URL: cloned into the cache once, and fetched on each later use."""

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
from cochange.mining.git.repository import GitFailed, finish_git

_URL = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_FOR_TRANSPORT = (
    "GIT_SSH",
    "GIT_SSL",
    "GIT_ASKPASS",
    "GIT_PROXY",
    "GIT_HTTP",
    "GIT_CONFIG",
    "GIT_EXEC_PATH",
)


def is_url(source: str) -> bool:
    """Whether git would clone ``source`` over a transport."""
    return bool(_URL.match(source))


def without_secrets(text: str) -> str:
    """``text`` without the user and password of any web address in it."""
    return re.sub(r"(https?://)[^/\s]*@", r"\1", text)


def name_of(url: str) -> str:
    """The repository's name: the last part of its URL."""
    return (
        re.split("[/:]", without_secrets(url).rstrip("/").removesuffix(".git").rstrip("/"))[-1]
        or "repository"
    )


def _transfer(*arguments: str) -> None:
    env = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith("GIT_") or k.startswith(_FOR_TRANSPORT)
    }
    finish_git(arguments, env=env | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"})


def _scratch(parent: Path | None) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="cochange-clone-", dir=parent))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def local_clone(url: str, *, cache: bool) -> tuple[Path, tuple[str, ...]]:
    """An up-to-date bare clone, and a note if it could not be brought up to date."""
    shown = without_secrets(url)
    kept = (
        cache_folder() / "clones" / hashlib.sha256(shown.encode(errors="replace")).hexdigest()[:24]
    )
    if cache and kept.is_dir():
        try:
            _transfer("--git-dir", str(kept), "rev-list", "--quiet", "--all")
        except GitFailed:
            shutil.rmtree(kept, ignore_errors=True)
        else:
            return kept, _refresh(kept, url)
    try:
        if cache:
            kept.parent.mkdir(parents=True, exist_ok=True)
        fresh = _scratch(kept.parent if cache else None)
    except OSError:
        cache, fresh = False, _scratch(None)
    try:
        _transfer(
            "clone", "--quiet", "--bare", "--template=", "--origin=origin", "--", url, str(fresh)
        )
        _transfer("--git-dir", str(fresh), "config", "remote.origin.url", shown)
    except GitFailed as error:
        raise CochangeError(
            f"Cannot clone {shown}: {without_secrets(str(error))}. Check the URL."
        ) from None
    try:
        return fresh.rename(kept) if cache else fresh, ()
    except OSError:  # another run got there first
        return fresh, ()


def _refresh(clone: Path, url: str) -> tuple[str, ...]:
    refs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
    try:
        _transfer(
            "--git-dir",
            str(clone),
            "-c",
            "gc.auto=0",
            "fetch",
            "--quiet",
            "--prune",
            "--",
            url,
            *refs,
        )
    except GitFailed as error:
        return (
            without_secrets(
                f"Could not fetch {url} ({error}), so this is the copy that was cloned earlier."
            ),
        )
    return ()
