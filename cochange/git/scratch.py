"""Clones to build and run things in. They borrow a repository's objects, and none of its config."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

from cochange.git.repository import GitFailed, Objects, Repository, ask, finish_git

_POINTERS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


def without_git_pointers(env: Mapping[str, str]) -> dict[str, str]:
    """The variables, less those by which a hook would point git at the user's repository."""
    return {name: value for name, value in env.items() if name not in _POINTERS}


def check_out(repository: Repository, commit: str, folder: Path) -> None:
    """Make a clone at ``commit`` in a new folder.

    It has the tags, from which builds take their version, and the repository as its origin, from
    which they may fetch submodules and large files.
    """
    (folder / ".git").mkdir(parents=True)
    clone = Objects(folder / ".git", repository)
    clone.run("config", "core.bare", "false")
    clone.run("config", "remote.origin.url", os.fspath(repository.folder))
    tags = ask(repository.folder, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    (clone.folder / "packed-refs").write_bytes(tags)

    in_clone = ["-C", os.fspath(folder)]
    finish_git([*in_clone, "checkout", "--quiet", "--detach", commit], env=clone.env)
    if finish_git([*in_clone, "ls-files", "--deleted"], env=clone.env):
        raise GitFailed("the repository lacks some of its files")
