"""Reading a working tree without its clone's configuration.

git runs in a folder that borrows the clone's objects, on a copy of the index. It is given the
settings that say what an edit is, none of which names a program, and the user's own filters.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from cochange.git.repository import Objects, ask, decode, environment, finish_git, git_path

_PLAIN_SETTING = re.compile(
    r"core\.(autocrlf|eol|symlinks|ignorecase|precomposeunicode|longpaths|trustctime|checkstat"
    r"|excludesfile|attributesfile|sparsecheckout|sparsecheckoutcone)|index\.sparse"
)
_USERS_SCOPES = ("system", "global", "command")
_PATTERN_FILES = ("info/exclude", "info/attributes", "info/sparse-checkout")


def index_of(folder: Path) -> Path | None:
    """The index, unless nothing is checked out."""
    if ask(folder, "rev-parse", "--is-inside-work-tree").strip() != b"true":
        return None
    index = git_path(folder, "--git-path", "index")
    # During `git commit -a`, a hook is told of a temporary index beside the usual one.
    announced = Path(os.environ.get("GIT_INDEX_FILE") or index).resolve()
    if announced.parent == index.parent:
        index = announced
    return index if index.is_file() else None


def current_user(folder: str | os.PathLike[str]) -> tuple[str, str]:
    """The name and address that the next commit would bear."""
    identity = decode(ask(folder, "var", "GIT_AUTHOR_IDENT", as_user=True))
    name, _, rest = identity.partition(" <")
    return name, rest.partition(">")[0]


class WorkTree:
    """The working tree around ``folder``, for as long as ``objects`` are borrowed."""

    def __init__(self, folder: Path, index: Path, objects: Objects) -> None:
        self._options = ["-C", os.fspath(folder), "-c", "core.fileMode=false"]
        self._filters_left_out: set[str] = set()
        self._take_settings(folder)
        (objects.folder / "info").mkdir(exist_ok=True)
        for name in _PATTERN_FILES:
            if (patterns := git_path(folder, "--git-path", name)).is_file():
                shutil.copyfile(patterns, objects.folder / name)
        for shared in index.parent.glob("sharedindex.*"):  # the rest of a split index
            shutil.copy2(shared, objects.folder)
        # The copy keeps the index's time, with which git compares the files' times.
        shutil.copy2(index, objects.folder / "index")
        top = git_path(folder, "--show-toplevel")
        places = {"GIT_DIR": str(objects.folder), "GIT_WORK_TREE": str(top)}
        self._env = environment() | places | {"GIT_ATTR_NOSYSTEM": "0"}

    def _take_settings(self, folder: Path) -> None:
        listing = ask(folder, "config", "--list", "--show-scope", "-z", as_user=True)
        fields = os.fsdecode(listing).split("\0")
        taken = set()
        for scope, setting in zip(fields[0::2], fields[1::2], strict=False):
            key = setting.partition("\n")[0]
            is_filter = key.startswith("filter.")
            if _PLAIN_SETTING.fullmatch(key) or (is_filter and scope in _USERS_SCOPES):
                self._options += ["-c", setting.replace("\n", "=", 1)]
                taken.add(setting)
            elif is_filter and setting not in taken:
                self._filters_left_out.add(key.removeprefix("filter.").rpartition(".")[0])

    def run(self, *arguments: str, input: bytes = b"") -> bytes:
        """Run a git command in the folder and return what it printed."""
        return finish_git([*self._options, *arguments], env=self._env, input=input)

    def diff(self, *arguments: str) -> bytes:
        """``git diff``, without a look inside submodules, where their own settings would apply."""
        return self.run("diff", "--ignore-submodules=dirty", *arguments)

    def unfiltered(self, paths: list[str]) -> list[str]:
        """Those of the folder's paths whose filter is the clone's own, and so is not run."""
        if not self._filters_left_out:
            return []
        answer = self.run("check-attr", "--stdin", "-z", "filter", input="\0".join(paths).encode())
        fields = decode(answer).split("\0")
        named = zip(fields[0::3], fields[2::3], strict=False)
        return [path for path, name in named if name in self._filters_left_out]
