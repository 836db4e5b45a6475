"""Writing files and folders so that a failure leaves nothing half written and destroys nothing."""

from __future__ import annotations

import functools
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cochange.common.errors import CochangeError
from cochange.common.leftovers import is_partial, partial_beside, remove_leftovers
from cochange.common.sources import was_read

_LISTING = ".cochange-files.json"
_LOCK = ".cochange-lock"
_ADVICE = "Choose another place with -o."


@functools.lru_cache(maxsize=256)
def _tidy_once(folder: Path) -> None:
    """Remove a folder's leftovers, without listing it again for each of a thousand files."""
    remove_leftovers(folder)


def _cannot_write(path: Path, error: OSError) -> CochangeError:
    cause = error.strerror or error
    if isinstance(error, FileExistsError):
        cause = "a file stands where a folder is needed"
    return CochangeError(f"Cannot write {path}: {cause}. {_ADVICE}")


def _spare_input(target: Path) -> None:
    if was_read(target):
        raise CochangeError(f"Cannot write {target}: it is an input of this run. {_ADVICE}")


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces ``path`` if all goes well."""
    target = Path(path)
    if target.is_dir():
        raise CochangeError(f"Cannot write {target}: it is a folder. Give a file name.")
    _spare_input(target)
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        yield target
        return
    partial = partial_beside(target.resolve())
    _tidy_once(partial.parent)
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
    """The files and links below a folder, in which another run may be at work."""
    found = set()
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in [*files, *links]:
            found.add(Path(parent, name).relative_to(folder).as_posix())
    return found - {_LOCK}


def _our_files(folder: Path) -> set[str]:
    """The files in a folder that an earlier output lists as its own."""
    try:
        listed = json.loads((folder / _LISTING).read_text(encoding="utf-8"))
        return {*listed, _LISTING} & _files_in(folder)
    except (OSError, ValueError, TypeError):
        return set()


def _holds_finished_files(folder: Path) -> bool:
    return any(name != _LOCK and not is_partial(name) for name in os.listdir(folder))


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
        # In this order, since another run lists its files before it moves them here.
        is_occupied = nearest == target and _holds_finished_files(target)
        earlier = _our_files(target)
        if is_occupied and not earlier:
            raise CochangeError(
                f"{target} holds files that cochange did not write. "
                "Give a new or empty folder with -o."
            )
    except OSError as error:
        raise _cannot_write(target, error) from None
    return earlier


def _write_listing(folder: Path, names: set[str]) -> None:
    write_text(folder / _LISTING, json.dumps(sorted(names), indent=0))


def _move_files(staging: Path, target: Path) -> None:
    """Put the files of ``staging`` into ``target``, in place of the output that is there now."""
    earlier = _our_files(target) - {_LISTING}
    written = _files_in(staging)
    for name in sorted(written - earlier):
        if os.path.lexists(target / name):
            raise CochangeError(
                f"{target / name} is not cochange's to replace. Move it, or choose another folder."
            )
    _write_listing(target, earlier | written)  # so that a run killed from here on can be replaced
    for name in sorted(written):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(target / name)
    for name in earlier - written:
        (target / name).unlink()
    _write_listing(target, written)


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder whose files move into ``path`` when the block ends well.

    ``path`` may be new, empty, or an earlier output, whose own files are replaced while files that
    the user added stay. Any other folder is refused on entry, so enter the block before the work.
    Of two runs into one folder, the one that ends last replaces the other's output as a whole.
    """
    from filelock import FileLock

    target = Path(path)
    made = not target.exists()
    staging = partial_beside(target / "folder")
    try:
        check_folder(target)
        remove_leftovers(target)
        staging.mkdir(parents=True)
        yield staging
        with FileLock(target / _LOCK):
            _move_files(staging, target)
    except OSError as error:
        raise _cannot_write(target, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if made:
            with suppress(OSError):
                target.rmdir()  # succeeds only if nothing arrived
