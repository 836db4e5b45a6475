"""Writing files and folders so that a failure leaves nothing half written and destroys nothing."""

from __future__ import annotations

import functools
import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

from cochange.common.arguments import described
from cochange.common.errors import CochangeError
from cochange.common.leftovers import is_partial, partial_beside, remove_leftovers
from cochange.common.notes import note
from cochange.common.sources import was_read
from cochange.common.wording import worded

_LISTING = ".cochange-files.json"
_LOCK = ".cochange-lock"

Listing = dict[str, list[str]]
"""Each file of an output, and its checksum. It has two while one output replaces another, and none
in the listings of 0.1.0."""


def _advice(what: str = "another place") -> str:
    return worded(command=f"Choose {what} with -o.", python=f"Choose {what}.")


@functools.lru_cache(maxsize=256)
def _tidy_once(folder: Path) -> None:
    """Remove a folder's leftovers, without listing it again for each of a thousand files."""
    remove_leftovers(folder)


def _cannot_write(path: Path, error: OSError) -> CochangeError:
    cause = error.strerror or error
    if isinstance(error, FileExistsError):
        cause = "a file stands where a folder is needed"
    return CochangeError(f"Cannot write {path}: {cause}. {_advice()}")


def spare_input(target: Path) -> None:
    """Refuse to write over a file that this run has read. Ask as soon as the inputs are read."""
    if was_read(target):
        raise CochangeError(f"Cannot write {target}: it is an input of this run. {_advice()}")


def _named(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise CochangeError(f"Give a path to write to, and not {described(path)}.")
    return Path(path)


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which replaces ``path`` if all goes well."""
    target = _named(path)
    if target.is_dir():
        raise CochangeError(f"Cannot write {target}: it is a folder. Give a file name.")
    spare_input(target)
    if target.exists() and not target.is_file():  # a pipe or a device cannot be replaced
        yield target
        return
    partial = partial_beside(target.resolve())
    _tidy_once(partial.parent)
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        partial.touch()
        yield partial
        spare_input(target)  # the block may have read it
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
    return found - {_LOCK, _LISTING}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _lock(folder: Path) -> AbstractContextManager[object]:
    from filelock import FileLock

    return FileLock(folder / _LOCK)


def _earlier_output(folder: Path) -> Listing | None:
    """The files that an earlier output lists as its own. Refuses if one must not be replaced."""
    try:
        listed = json.loads((folder / _LISTING).read_bytes())
        checksums = listed if isinstance(listed, dict) else dict.fromkeys(listed, ())
        earlier = {name: list(checksums[name]) for name in _files_in(folder) & checksums.keys()}
    except (OSError, ValueError, TypeError):
        return None
    for name, known in sorted(earlier.items()):
        path = folder / name
        if was_read(path):
            raise CochangeError(
                f"{path} is an input of this run, and would be replaced. "
                f"Move it out of {folder}, and give it from there."
            )
        if known and not (path.is_file() and _checksum(path) in known):
            raise CochangeError(
                f"{path} has been edited, and would be replaced. "
                f"Move it out of {folder}, or choose another folder."
            )
    return earlier


def _holds_finished_files(folder: Path) -> bool:
    return any(name != _LOCK and not is_partial(name) for name in os.listdir(folder))


def check_folder(target: Path) -> None:
    """Refuse a place that `atomic_folder` cannot use."""
    try:
        nearest = next(path for path in (target, *target.absolute().parents) if path.exists())
        if not nearest.is_dir():
            raise CochangeError(
                f"Cannot write a folder at {target}: {nearest} is a file. {_advice()}"
            )
        if not os.access(nearest, os.W_OK):
            raise CochangeError(f"Cannot write {target}: {nearest} is read-only. {_advice()}")
        # In this order, since another run lists its files before it moves them here.
        is_occupied = nearest == target and _holds_finished_files(target)
        with _lock(target) if (target / _LISTING).exists() else nullcontext():
            earlier = _earlier_output(target)
        if is_occupied and earlier is None:
            raise CochangeError(
                f"{target} holds files that cochange did not write. "
                + _advice("a new or empty folder")
            )
    except OSError as error:
        raise _cannot_write(target, error) from None


def _write_listing(folder: Path, listing: Listing) -> None:
    write_text(folder / _LISTING, json.dumps(listing, indent=0, sort_keys=True))


def _keep_copies(folder: Path, names: list[str]) -> None:
    """Copy files that may have been edited to a new folder beside theirs."""
    places = (Path(f"{folder.resolve()}-earlier-{number}") for number in itertools.count(1))
    place = next(place for place in places if not os.path.lexists(place))
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(folder / name, place / name, follow_symlinks=False)
    note(
        f"An earlier release wrote {folder}, so we cannot tell whether you edited its files. "
        f"Those that change are kept in {place}."
    )


def _move_files(staging: Path, target: Path) -> None:
    """Put the files of ``staging`` into ``target``, in place of the output that is there now."""
    earlier = _earlier_output(target) or {}
    written = {name: [_checksum(staging / name)] for name in sorted(_files_in(staging))}
    for name in written:
        if name not in earlier and os.path.lexists(target / name):
            raise CochangeError(
                f"{target / name} is not cochange's to replace. Move it, or choose another folder."
            )
    unchecked = {name: [_checksum(target / name)] for name in earlier if not earlier[name]}
    if changing := [name for name in unchecked if unchecked[name] != written.get(name)]:
        _keep_copies(target, changing)
    earlier |= unchecked
    either = {name: earlier.get(name, []) + written.get(name, []) for name in earlier | written}
    _write_listing(target, either)  # so that a run killed from here on can be replaced

    def move(name: str) -> None:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(target / name)

    with ThreadPoolExecutor() as pool:  # replacing a file waits for the disk
        list(pool.map(move, written))
    for name in earlier.keys() - written.keys():
        (target / name).unlink()
    _write_listing(target, written)


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary folder whose files move into ``path`` when the block ends well.

    ``path`` may be new, empty, or an earlier output, whose own files are replaced while files that
    the user added stay. Any other folder is refused on entry, so enter the block before the work.
    So is an earlier output with a file that the user has edited, or that this run has read.
    Of two runs into one folder, the one that ends last replaces the other's output as a whole.
    """
    target = _named(path)
    made = not target.exists()
    staging = partial_beside(target / "folder")
    try:
        check_folder(target)
        remove_leftovers(target)
        staging.mkdir(parents=True)
        yield staging
        with _lock(target):
            _move_files(staging, target)
    except OSError as error:
        raise _cannot_write(target, error) from None
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        if made:
            with suppress(OSError):
                target.rmdir()  # succeeds only if nothing arrived
