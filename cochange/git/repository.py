"""The one git runner: finding a repository, and reading it without its settings or a write to it.

The repository itself is asked only where its objects are and which commit a name means (`ask`).
Everything else runs in an empty temporary git folder that borrows those objects (`borrow`), so its
config, hooks, attributes, grafts and replace refs never apply, and no program that they name runs.
"""

from __future__ import annotations

import errno
import hashlib
import os
import posixpath
import re
import subprocess
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from cochange.common.errors import CochangeError
from cochange.common.process import other_core
from cochange.common.process.children import end_descendants

SHORTEST_HASH = 4  # git accepts no shorter abbreviation

_INERT = {
    "LC_ALL": "C",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}  # stops lazy fetches in a git too old for the above
# glibc would hand large blocks back to the kernel and fault them in again, which is 7% of the time
# of diff-tree and 90% of fast-import's.
_KEEP_HEAP = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "MALLOC_TOP_PAD_": str(2**23),
}
_SMALL_CACHES = (
    b"[core]\ndeltaBaseCacheLimit = 48m\npackedGitWindowSize = 16m\npackedGitLimit = 128m\n"
)
_NO_PROGRAMS = ("--no-pager", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_USERS_VARIABLES = re.compile(
    "GIT_(CONFIG_|AUTHOR_|SSH|SSL|ASKPASS|PROXY|HTTP|EXEC_PATH|ALLOW_PROTOCOL)"
)
# They read names, settings and raw objects, so no setting makes them start a program.
_QUESTIONS = (
    "rev-parse",
    "for-each-ref",
    "symbolic-ref",
    "config",
    "var",
    "merge-base",
    "rev-list",
)
_EMPTY_BLOB = b"blob 0\0"
_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_MAKE_ROOM = "Free some space, or set TMPDIR to another folder."
_NO_CONFIG = {"GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
_NO_REWRITES = {"GIT_NO_REPLACE_OBJECTS": "1", "GIT_GRAFT_FILE": os.path.join(os.devnull, "none")}


class GitFailed(CochangeError):
    """git exited with an error."""


def decode(raw: bytes) -> str:
    """A path as text. A byte that is not UTF-8 becomes ``\\xff``, which tables can hold."""
    return raw.decode("utf-8", "backslashreplace")


def environment(*, as_user: bool = False, online: bool = False) -> dict[str, str]:
    """The variables for git. Only ``as_user`` does it get the user's own git settings."""
    inherited = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith("GIT_") or (as_user and _USERS_VARIABLES.match(key))
    }
    return inherited | _INERT | ({} if as_user else _NO_CONFIG) | ({} if online else _OFFLINE)


def start_git(
    arguments: Iterable[str], *, env: dict[str, str] | None = None, **options: Any
) -> subprocess.Popen[bytes]:
    """Start git with `subprocess.Popen`'s options, by default in the plain `environment`."""
    command = ["git", *_NO_PROGRAMS, *arguments]
    try:
        return subprocess.Popen(command, env=env or environment(), **options)
    except FileNotFoundError:
        raise CochangeError("git was not found. Install git and put it on the PATH.") from None


def finish_git(
    arguments: Iterable[str], *, env: dict[str, str] | None = None, input: bytes = b""
) -> bytes:
    """Run git to its end and return what it printed. An interruption ends it too."""
    pipe = subprocess.PIPE
    with start_git(arguments, env=env, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            out, err = process.communicate(input)
        except BaseException:
            end_descendants(process.pid)
            process.terminate()
            raise
    if process.returncode:
        raise GitFailed(complaint(err))
    return out


def complaint(stderr: bytes) -> str:
    """The line of git's error output that says what went wrong, with any list that it opens."""
    text = re.sub(r"\n\t", " ", decode(stderr).strip().replace("\r\n", "\n"))
    lines = text.splitlines() or ["git failed and gave no reason"]
    fatal = [line for line in lines if line.startswith("fatal:")]
    return (fatal or lines)[0].removeprefix("fatal: ").rstrip(".")


def _is_git_folder(folder: Path) -> bool:
    return (folder / "HEAD").is_file() and (folder / "objects").is_dir()


def ask(folder: str | os.PathLike[str], *arguments: str, as_user: bool = False) -> bytes:
    """Ask the user's repository itself one of the `_QUESTIONS`. For all else, `borrow` it."""
    if arguments[0] not in _QUESTIONS:
        raise NotImplementedError(f"git {arguments[0]} could run what the clone's settings name.")
    command = ["-C", os.fspath(folder)]
    if _is_git_folder(Path(folder)):
        # safe.bareRepository=explicit guards against one that git stumbles on. This one was named.
        # Unlike --git-dir, this leaves git's check of the folder's owner in force.
        command += ["-c", "safe.bareRepository=all"]
    command += arguments
    try:
        return finish_git(command, env=environment(as_user=as_user) | _NO_REWRITES)
    except GitFailed as error:
        if as_user or "dubious ownership" not in str(error):
            raise
    # The user's own safe.directory decides whether to trust the repository.
    return ask(folder, *arguments, as_user=True)


def _ask_path(folder: Path, *arguments: str) -> str:
    return os.fsdecode(ask(folder, "rev-parse", *arguments).removesuffix(b"\n"))


def git_path(folder: Path, *question: str) -> Path:
    """The place that ``git rev-parse`` names in answer to the question."""
    return (folder / _ask_path(folder, *question)).resolve()


@dataclass(frozen=True)
class Repository:
    """Where a repository keeps what the miner reads."""

    name: str
    folder: Path  # its git folder, shared by all its worktrees
    subfolder: str
    revision: str

    @property
    def shallow(self) -> bytes:
        """The hashes of the commits whose parents a shallow clone lacks, one a line."""
        listing = self.folder / "shallow"
        return listing.read_bytes() if listing.is_file() else b""

    @cached_property
    def ignore_lists(self) -> list[bytes]:
        """The files of commits to look through that the clone's own blame.ignoreRevsFile names."""
        try:
            answer = ask(self.folder, "config", "-z", "--get-all", "blame.ignoreRevsFile")
        except GitFailed:  # it is not set
            return []
        paths = (path.removeprefix(b":(optional)") for path in answer.split(b"\0"))
        return [posixpath.normpath(path) for path in paths if path]


def resolve_from(folder: str | os.PathLike[str], rev: str, *, head: str, name: str) -> str:
    """As `resolve`, in the source ``name``, whose HEAD is ``head``.

    That is a linked worktree's own, which the git folder does not know, or the revision after a #.
    """
    try:
        return resolve(folder, re.sub(r"^(?:HEAD|@)(?=$|[~^])", head, rev))
    except CochangeError:
        raise CochangeError(
            f"{name} has no revision {rev!r}. Give a branch, a tag or a commit."
        ) from None


def resolve(folder: str | os.PathLike[str], rev: str) -> str:
    """The full hash of the commit that ``rev`` names."""
    with suppress(GitFailed):
        named = ask(folder, "rev-parse", "--verify", "--end-of-options", rev).decode().strip()
        commit = ask(folder, "rev-parse", "--verify", named.lstrip("^") + "^{commit}")
        return commit.decode().strip()
    if rev != "HEAD":
        raise CochangeError(
            f"{folder} has no revision {rev!r}. Give a branch, a tag or a commit that it holds."
        )
    branch = decode(ask(folder, "for-each-ref", "--count=1", "--format=%(refname:short)")).strip()
    if branch:
        raise CochangeError(
            f"The current branch of {folder} has no commits. "
            f"Name a revision, as in {folder}#{branch}."
        )
    raise CochangeError(f"{folder} is an empty repository. Commit something first.")


def find_repository(folder: Path, rev: str | None = None) -> Repository:
    """The repository that holds ``folder``: a work tree, a folder in one, or a bare repository."""
    try:
        common = git_path(folder, "--git-common-dir")
        subfolder = _ask_path(folder, "--show-prefix")
    except GitFailed as error:
        if "not a git repository" in str(error):
            raise CochangeError(
                f"{folder} is not a git repository. Give a clone's folder, or its URL."
            ) from None
        if "refstorage" in str(error).lower():
            raise CochangeError(
                f"{folder} keeps its branches in the reftable format, which this git cannot read "
                f"({error}). Install git 2.45 or later."
            ) from None
        raise CochangeError(
            f"git cannot open {folder}: {error}. Run git status there for its advice."
        ) from None
    top = folder.resolve()
    if top.name == ".git":
        top = top.parent
    name = top.name.removesuffix(".git") or "repository"
    return Repository(
        name=decode(os.fsencode(name)),
        folder=common,
        subfolder=decode(os.fsencode(subfolder)),
        revision=resolve(folder, rev or "HEAD"),
    )


class Objects:
    """A temporary git folder that borrows a repository's objects. Make one with `borrow`."""

    def __init__(self, folder: Path, repository: Repository) -> None:
        self.folder = folder
        self.revision = repository.revision
        self.algorithm = "sha256" if len(self.revision) == 64 else "sha1"
        self.empty_blob = hashlib.new(self.algorithm, _EMPTY_BLOB).hexdigest().encode()
        self.missing: set[bytes] = set()
        self.interrupted = False  # tells other threads to stop asking
        own = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "GIT_DIR"], str(folder))
        self.env = environment() | own | _KEEP_HEAP | {"GIT_FLUSH": "0"}
        self._lay_out(repository)

    def _lay_out(self, repository: Repository) -> None:
        """Write the least that git takes for a bare repository."""
        folder = self.folder
        (folder / "refs").mkdir()
        (folder / "objects" / "info").mkdir(parents=True)
        (folder / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        config = "[core]\nbare = true\n"
        if self.algorithm != "sha1":
            config += "repositoryformatversion = 1\n"
            config += f"[extensions]\nobjectformat = {self.algorithm}\n"
        (folder / "config").write_bytes(config.encode())
        borrowed = os.fsencode((repository.folder / "objects").as_posix())
        in_octal = b"".join(b"\\%03o" % byte for byte in borrowed)  # safe for any path
        (folder / "objects" / "info" / "alternates").write_bytes(b'"%s"\n' % in_octal)
        if shallow := repository.shallow:
            (folder / "shallow").write_bytes(shallow)

    def run(self, *arguments: str | bytes, input: bytes = b"") -> bytes:
        """Run a git command on the objects and return what it printed."""
        return finish_git(map(os.fsdecode, arguments), env=self.env, input=input)

    def spare_memory(self) -> None:
        """Let each later git hold less. That costs little where it reads file after file."""
        with (self.folder / "config").open("ab") as config:
            config.write(_SMALL_CACHES)

    def absent(self, hashes: Iterable[bytes]) -> set[bytes]:
        """Those of the objects that the repository does not hold."""
        asked = b"".join(name + b"\n" for name in hashes)
        if not asked:
            return set()
        command = ["--no-replace-objects", "cat-file", "--batch-check", "--buffer"]
        lines = self.run(*command, input=asked).splitlines()
        return {line.split()[0] for line in lines if line.endswith(b" missing")}

    def stand_in_for(self, blobs: set[bytes]) -> None:
        """Let git read these missing blobs as empty ones. It would otherwise stop at the first."""
        self.missing |= blobs
        name = self.empty_blob.decode()
        loose = self.folder / "objects" / name[:2] / name[2:]
        loose.parent.mkdir(exist_ok=True)
        # By hand, because `git hash-object -w` would touch a borrowed copy.
        loose.write_bytes(zlib.compress(_EMPTY_BLOB))
        refs = (
            b"%s refs/replace/%s\n" % (self.empty_blob, blob)
            for blob in sorted(self.missing - {self.empty_blob})
        )
        (self.folder / "packed-refs").write_bytes(b"".join(refs))


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A folder for the length of the block, in which a lack of temporary space is named as such."""
    try:
        parent = tempfile.gettempdir()
    except FileNotFoundError:  # it tries a small file in each place
        raise CochangeError(f"Every temporary folder is full or read-only. {_MAKE_ROOM}") from None
    try:
        with tempfile.TemporaryDirectory(prefix="cochange-", ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno not in _OUT_OF_SPACE:
            raise
        raise CochangeError(
            f"The temporary folder {parent} is full ({error.strerror}). {_MAKE_ROOM}"
        ) from None


@contextmanager
def borrow(repository: Repository) -> Iterator[Objects]:
    """The repository's objects, for the length of the block."""
    with ExitStack() as stack:
        yield Objects(stack.enter_context(temporary_folder()), repository)
        other_core.meanwhile(stack.pop_all().close)  # removing it waits for the disk
