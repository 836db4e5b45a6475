"""Running git, for what a History does not hold: diffs, and clones to run things in."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from cochange.common.errors import CochangeError

_POINTERS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_INERT = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "file",  # stops lazy fetches where git is too old for the line above
    "LC_ALL": "C",
}


class GitError(CochangeError):
    """git exited with an error."""


def without_git_pointers(env: Mapping[str, str]) -> dict[str, str]:
    """The variables, less those by which a hook would point git at the user's repository."""
    return {name: value for name, value in env.items() if name not in _POINTERS}


def start_git(
    folder: Path, *arguments: str, stdin: IO[bytes] | None = None, stderr: int = subprocess.PIPE
) -> subprocess.Popen[bytes]:
    """Start git. It runs no hooks, and fetches nothing into a partial clone."""
    settings = ["-c", f"core.hooksPath={os.devnull}", "-c", "core.fsmonitor=false"]
    try:
        return subprocess.Popen(
            ["git", "-C", str(folder), *settings, *arguments],
            env=without_git_pointers(os.environ) | _INERT,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
        )
    except FileNotFoundError:
        raise CochangeError("git was not found. Install git and put it on the PATH.") from None


def git(folder: Path, *arguments: str) -> str:
    """What git prints."""
    with start_git(folder, *arguments) as process:
        output, errors = process.communicate()
    if process.returncode:
        complaint = errors.decode(errors="replace").strip().splitlines() or ["git failed"]
        raise GitError(complaint[0].removeprefix("fatal: "))
    return output.decode(errors="replace").removesuffix("\n")
