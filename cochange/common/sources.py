"""What a source names: a path, a URL or ``example:NAME``. And which files a run has read."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from cochange.common.errors import CochangeError

SourceName = str | os.PathLike[str]

PREFIX = "example:"
_URL = re.compile(r"(?:https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
# A password may hold a raw "/" or "#", though a URL should not. Digits before a "/" are a port.
_LOGIN = re.compile(r"(?i)(https?://)([^/\s]*|[^/\s:@\[]*:(?!\d+/)[^\s@]*)@")
_OTHER_PASSWORD = re.compile(r"(://[^/\s:@]*):[^/\s]*@")  # ssh needs the user
_QUERY = re.compile(r"(?i)(https?://[^\s?#]*)\?[^\s#'\"]*")  # it may hold a token
_files_read: ContextVar[set[tuple[int, int]] | None] = ContextVar("files_read", default=None)


class Place(NamedTuple):
    """A file or a folder that exists."""

    path: Path
    given: str  # as the user wrote it, for an error
    name: str  # without its folders, for a note or a page


def locate(source: SourceName, *, example: str | None = None, advice: str = "") -> Place:
    """The file or folder that a source names. One that is not there is refused, with ``advice``.

    ``example`` is the ending of the files in data/ that ``example:NAME`` may stand for.
    """
    if not isinstance(source, str | os.PathLike):
        raise CochangeError(f"A value of type {type(source).__name__} is no path. {advice}".strip())
    given = os.fspath(source)
    if example is not None and given.startswith(PREFIX):
        return Place(example_path(given, example), given, name=given)
    if is_url(given):
        raise CochangeError(f"{without_secrets(given)} is a URL. Download it, and give the file.")
    path = Path(os.path.expanduser(given))
    if not given or not os.path.exists(path):
        raise CochangeError(f"{given or repr(given)} does not exist. {advice or 'Check the path.'}")
    mark_as_read(path)
    return Place(path, given, name=os.path.basename(os.path.abspath(path)))


def split_source(source: str) -> tuple[str, str | None]:
    """``SOURCE#REV`` as its two parts. A ``#`` that is part of an existing path stays in it."""
    source = os.path.expanduser(source)
    login = _LOGIN.match(source)
    signs = [at for at in range(login.end() if login else 0, len(source)) if source[at] == "#"]
    if not signs or os.path.exists(source):
        return source, None
    after_a_path = [at for at in signs if os.path.exists(source[:at])]
    cut = after_a_path[-1] if after_a_path else signs[0]
    revision = source[cut + 1 :]
    return source[:cut], revision or None


def is_url(source: str) -> bool:
    """Whether git would clone ``source`` over a transport."""
    return bool(_URL.match(source))


def without_secrets(text: str) -> str:
    """``text`` without any URL's password, and without the user and query of a web address."""
    return _QUERY.sub(r"\1", _OTHER_PASSWORD.sub(r"\1@", _LOGIN.sub(r"\1", text)))


def login_of(url: str) -> str:
    """The ``USER:PASSWORD`` or the token in a web address, or ""."""
    login = _LOGIN.match(url)
    return login[2] if login else ""


def data_folder() -> Path:
    """The folder of shipped data."""
    package = Path(__file__).resolve().parents[1]
    in_a_wheel = package / "data"
    in_a_checkout = package.parent / "data"
    return in_a_wheel if in_a_wheel.is_dir() else in_a_checkout


def examples(suffix: str) -> dict[str, Path]:
    """``example:NAME`` → its file, for each ``data/NAME`` + ``suffix``."""
    paths = sorted(data_folder().glob(f"*{suffix}"))
    return {PREFIX + path.name.removesuffix(suffix): path for path in paths}


def example_path(source: str, suffix: str) -> Path:
    """The file behind ``example:NAME``."""
    known = examples(suffix)
    if source not in known:
        name = source.removeprefix(PREFIX)
        raise CochangeError(f"There is no example {name!r} of this kind. Try {', '.join(known)}.")
    return known[source]


@contextmanager
def one_run() -> Iterator[None]:
    """A command, or a user's call of a function. Inside another run, it is part of that one."""
    outer = _files_read.get()
    token = _files_read.set(set() if outer is None else outer)
    try:
        yield
    finally:
        _files_read.reset(token)


def _identity(path: SourceName) -> tuple[int, int]:
    """What all names of one file have in common, links and other letter cases included."""
    status = os.stat(path)
    return status.st_dev, status.st_ino


def mark_as_read(path: SourceName) -> None:
    """Keep the rest of this run from writing over the file."""
    read = _files_read.get()
    if read is not None:
        with suppress(OSError):
            read.add(_identity(path))


def was_read(path: SourceName) -> bool:
    """Whether this run has read the file."""
    read = _files_read.get()
    return bool(read and os.path.isfile(path) and _identity(path) in read)
