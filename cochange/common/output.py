"""Writing files and folders so that a failure leaves nothing half written and destroys nothing."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cochange.common.errors import CochangeError

_LISTING = ".cochange-files.json"


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")


def _cannot_write(path: Path, error: OSError) -> CochangeError:
    cause = (
        "a file stands where a folder is needed"
        if isinstance(error, FileExistsError)
        else error.strerror or error
    )
    return CochangeError(f"Cannot write {path}: {cause}. Choose another place with -o.")


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces ``path`` when the block ends well."""
    target = Path(path)
    if target.is_dir():
        raise CochangeError(f"Cannot write {target}: it is a folder. Give a file name.")
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        yield target
        return
    partial = _beside(target.resolve())
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        yield partial
        partial.replace(target.resolve())
    except OSError as error:
        raise _cannot_write(target, error) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write a text file atomically, in UTF-8 and with the same line ends on every system."""
    with atomic_file(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def _files_in(folder: Path) -> set[str]:
    return {
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }


def _our_files(folder: Path) -> set[str]:
    try:
        return {*json.loads((folder / _LISTING).read_text(encoding="utf-8")), _LISTING} & _files_in(
            folder
        )
    except (OSError, ValueError, TypeError):
        return set()


def check_folder(target: Path) -> set[str]:
    """Refuse a place that `atomic_folder` could not use. Returns the files of an earlier output there."""
    try:
        nearest = next(path for path in (target, *target.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise CochangeError(
                f"Cannot write a folder at {target}: {nearest} is a file. Choose another place with -o."
            )
        if not os.access(nearest, os.W_OK):
            raise CochangeError(
                f"Cannot write {target}: {nearest} is read-only. Choose another place with -o."
            )
        earlier = _our_files(target)
        if (
            nearest == target
            and not earlier
            and any(not p.name.endswith(".partial") for p in target.iterdir())
        ):
            raise CochangeError(
                f"{target} holds files that cochange did not write. Give a new or empty folder with -o."
            )
    except OSError as error:
        raise _cannot_write(target, error) from None
    return earlier


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder whose files move into ``path`` when the block ends well.

    ``path`` may be new, empty, or an earlier output, whose own files are replaced while files that the user added
    stay. Any other folder is refused on entry, so enter the block before the long work.
    """
    target = Path(path)
    made = not target.exists()
    staging = _beside(target / "folder")
    try:
        earlier = check_folder(target)
        staging.mkdir(parents=True)
        yield staging
        written = sorted(_files_in(staging))
        if taken := [
            name for name in written if name not in earlier and os.path.lexists(target / name)
        ]:
            raise CochangeError(
                f"{target / taken[0]} is not cochange's to replace. Move it, or choose another folder."
            )
        (staging / _LISTING).write_text(
            json.dumps(written, indent=0), encoding="utf-8", newline="\n"
        )
        for name in [_LISTING, *written]:
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (staging / name).replace(target / name)
        for name in earlier - {_LISTING, *written}:
            (target / name).unlink()
    except OSError as error:
        raise _cannot_write(target, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if made:
            with suppress(OSError):
                target.rmdir()  # succeeds only if nothing arrived
