"""A repository that is named by a URL: cloned into the cache once, and fetched on later uses."""

from __future__ import annotations

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.notes import warn
from cochange.common.process.children import stoppable
from cochange.common.sources import login_of, without_secrets
from cochange.git.repository import GitFailed, decode, environment, finish_git

_NO_ROOM = re.compile("No space left|[Qq]uota exceeded|Out of diskspace")
_DEFAULT_BRANCH = "refs/remotes/origin/HEAD"
# As a pattern, HEAD may match nothing: a server's default branch need not exist.
_REFS = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", f"+HEAD*:{_DEFAULT_BRANCH}*")
_GIVE_PASSWORD = """!f() { printf 'password=%s\\n' "$COCHANGE_PASSWORD"; }; f"""


def name_of(url: str) -> str:
    """The repository's name: the last part of its URL."""
    address = without_secrets(url).rstrip("/").removesuffix(".git").rstrip("/")
    return re.split("[/:]", address)[-1] or "repository"


def signing_in(url: str) -> dict[str, str]:
    """Variables that give git the URL's user and password, for that server alone.

    Unlike arguments, they are hidden from other users, and git writes them to no file.
    """
    user, has_password, password = login_of(url).partition(":")
    if not user and not password:
        return {}
    server = "/".join(without_secrets(url).split("/")[:3])
    settings = [("username", unquote(user)), ("helper", _GIVE_PASSWORD)]
    if has_password:
        settings.insert(0, ("helper", ""))  # the user's own helpers would store it
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"COCHANGE_PASSWORD": unquote(password)}
    for number, (key, value) in enumerate(settings, first):
        variables[f"GIT_CONFIG_KEY_{number}"] = f"credential.{server}.{key}"
        variables[f"GIT_CONFIG_VALUE_{number}"] = value
    return variables | {"GIT_CONFIG_COUNT": str(first + len(settings))}


def _transfer(url: str, *arguments: str, clone: Path | None = None) -> bytes:
    """Run git with the user's settings for the network, and none of the working folder's."""
    env = environment(as_user=True, online=True) | signing_in(url)
    with stoppable():
        return finish_git(["--git-dir", str(clone or os.devnull), *arguments], env=env)


def tip_of(url: str, rev: str | None) -> str:
    """A text that changes when the revision moves. For a branch or a tag, it is the commit."""
    rev = rev or "HEAD"
    if re.fullmatch("[0-9a-f]{40,64}", rev):
        return rev
    name = re.split("[~^]", rev)[0]
    name = "HEAD" if name == "@" else name
    listing = decode(_transfer(url, "ls-remote", "--", without_secrets(url), name, name + "^{}"))
    commits = {ref: commit for commit, ref in map(str.split, listing.splitlines())}
    refs = [
        start + name + end for start in ("", "refs/tags/", "refs/heads/") for end in ("^{}", "")
    ]
    commit = next((commits[ref] for ref in refs if ref in commits), listing or name)
    return commit + rev.removeprefix(name)


def _scratch(parent: Path | None) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="cochange-clone-", dir=parent))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def local_clone(url: str, *, cache: bool) -> Path:
    """An up-to-date bare clone. If the server is out of reach, the earlier one, with a warning."""
    if not cache:
        return _clone(url, _scratch(None))
    key = hashlib.sha256(without_secrets(url).encode(errors="replace")).hexdigest()[:24]
    kept = cache_folder() / "clones" / key
    if kept.is_dir():
        if _is_whole(kept):
            return _refreshed(kept, url)
        shutil.rmtree(kept, ignore_errors=True)
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        fresh = _scratch(kept.parent)
    except OSError:  # the cache cannot be written
        return local_clone(url, cache=False)
    _clone(url, fresh)
    try:
        return fresh.rename(kept)
    except OSError:  # another run got there first
        return fresh


def _is_whole(clone: Path) -> bool:
    try:
        finish_git(["--git-dir", str(clone), "rev-list", "--quiet", "--all"])
    except GitFailed:
        return False
    return True


def _clone(url: str, folder: Path) -> Path:
    shown = without_secrets(url)
    flags = ["--quiet", "--bare", "--template=", "--origin=origin"]
    try:
        _transfer(url, "clone", *flags, "--", shown, str(folder))
    except GitFailed as error:
        reason = without_secrets(str(error))
        remedy = "Check the URL."
        if _NO_ROOM.search(reason):
            remedy = f"The disk that holds {folder.parent} is full."
        raise CochangeError(f"Cannot clone {shown}: {reason}. {remedy}") from None
    return folder


def _refreshed(clone: Path, url: str) -> Path:
    """The clone after a fetch, or a new one where a fetch cannot bring it level with the server."""
    shown = without_secrets(url)
    fetch = ["-c", "gc.auto=0", "-c", "maintenance.auto=false", "fetch", "--quiet", "--prune"]
    if (clone / "shallow").exists():  # the server may hold more of the past by now
        fetch.append("--unshallow")
    try:
        _transfer(url, *fetch, "--update-shallow", "--", shown, *_REFS, clone=clone)
        finish_git(["--git-dir", str(clone), "symbolic-ref", "HEAD", _DEFAULT_BRANCH])
    except GitFailed as error:
        with suppress(CochangeError):  # a lock was left, or another repository has the URL now
            return _clone(url, _scratch(None))
        reason = without_secrets(str(error))
        warn(f"Could not fetch {shown} ({reason}), so this is the copy that was cloned earlier.")
    return clone
