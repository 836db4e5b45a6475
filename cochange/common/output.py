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
_ADVICE = "Choose another place with -o."


def _beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial{path.suffix}")


def _cannot_write(path: Path, error: OSError) -> CochangeError:
    cause = error.strerror or error
    if isinstance(error, FileExistsError):
        cause = "a file stands where a folder is needed"
    return CochangeError(f"Cannot write {path}: {cause}. {_ADVICE}")


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces ``path`` if all goes well."""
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
    """The files in a folder that an earlier output lists as its own."""
    try:
        listed = json.loads((folder / _LISTING).read_text(encoding="utf-8"))
        return {*listed, _LISTING} & _files_in(folder)
    except (OSError, ValueError, TypeError):
        return set()


def _holds_finished_files(folder: Path) -> bool:
    return any(not path.name.endswith(".partial") for path in folder.iterdir())


def check_folder(target: Path) -> set[str]:
    """Refuse a place that `atomic_folder` cannot use. Returns an earlier output's files there."""
    try:
        nearest = next(path for path in (target, *target.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise CochangeError(
                f"Cannot write a folder at {target}: {nearest} is a file. {_ADVICE}"
            )
        if not os.access(nearest, os.W_OK):
            raise CochangeError(f"Cannot write {target}: {nearest} is read-only. {_ADVICE}")
        earlier = _our_files(target)
        if nearest == target and not earlier and _holds_finished_files(target):
            raise CochangeError(
                f"{target} holds files that cochange did not write. "
                "Give a new or empty folder with -o."
            )
    except OSError as error:
        raise _cannot_write(target, error) from None
    return earlier


def _move_files(staging: Path, target: Path, *, earlier: set[str]) -> None:
    """Put the files of ``staging`` into ``target``, in place of the ``earlier`` output."""
    written = sorted(_files_in(staging))
    for name in written:
        if name not in earlier and os.path.lexists(target / name):
            raise CochangeError(
                f"{target / name} is not cochange's to replace. Move it, or choose another folder."
            )
    listing = json.dumps(written, indent=0)
    (staging / _LISTING).write_text(listing, encoding="utf-8", newline="\n")
    for name in [_LISTING, *written]:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(target / name)
    for name in earlier - {_LISTING, *written}:
        (target / name).unlink()


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder whose files move into ``path`` when the block ends well.

    ``path`` may be new, empty, or an earlier output, whose own files are replaced while files that
    the user added stay. Any other folder is refused on entry, so enter the block before the work.
    """
    target = Path(path)
    made = not target.exists()
    staging = _beside(target / "folder")
    try:
        earlier = check_folder(target)
        staging.mkdir(parents=True)
        yield staging
        _move_files(staging, target, earlier=earlier)
    except OSError as error:
        raise _cannot_write(target, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if made:
            with suppress(OSError):
                target.rmdir()  # succeeds only if nothing arrived
