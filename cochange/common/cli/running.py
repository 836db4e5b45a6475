"""Running a command: results on stdout, notes on stderr, one message and exit 2 for bad input."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

from cyclopts import App, CycloptsError, Parameter

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.escaping import printable
from cochange.common.notes import Listener, Note, listening
from cochange.common.process import other_core
from cochange.common.process.collector import as_a_program
from cochange.common.sources import one_run, split_source
from cochange.common.tables import Format, table_in_pieces, write_table
from cochange.common.wording import for_a_command

if TYPE_CHECKING:
    import pandas as pd
    from _typeshed import ReadableBuffer

_BAD_INPUT = 2
_INTERRUPTED = 130


def _note_printer() -> Listener:
    """A listener that prints each note once, on stderr."""
    printed: set[str] = set()

    def show(one: Note) -> None:
        if one.text not in printed:
            printed.add(one.text)
            print(f"note: {printable(one.text)}", file=sys.stderr)

    return show


@Parameter(name="*", group="Output")
@dataclass(frozen=True, kw_only=True)
class Output:
    """Where a table goes.

    Parameters
    ----------
    format
        Only table rounds. By default, what the suffix of -o names.
    output
        Write to this file, not to stdout.
    top
        Only the first N rows.
    """

    format: Format | None = None
    output: Annotated[Path | None, Parameter(alias="-o")] = None
    top: int | None = None

    def __post_init__(self) -> None:
        require_at_least(1, top=self.top)

    @property
    def is_on_screen(self) -> bool:
        """Whether the table is printed in aligned columns, where width matters."""
        return self.output is None and self.format in (None, "table")

    def show(self, table: pd.DataFrame, *, default: Format = "table") -> None:
        """Print or write the table."""
        if self.top is not None:
            table = table.head(self.top)
        if self.output is None:
            sys.stdout.writelines(table_in_pieces(table, self.format or default))
        else:
            fallback: Format = "csv" if default == "table" else default
            write_table(table, self.output, self.format, fallback=fallback)


STDOUT = Output()


def default_folder(name: str, sources: Sequence[str]) -> Path:
    """The folder ``name`` here; or, inside a repository that is being analysed, beside that."""
    here = Path.cwd().resolve()
    for source in sources:
        location, _ = split_source(source)
        top = _repository_around(Path(location).resolve())
        if top is not None and here.is_relative_to(top):
            return top.with_name(f"{top.name}-{name}")
    return Path(name)


def _repository_around(path: Path) -> Path | None:
    if not path.is_dir():
        return None
    for folder in (path, *path.parents):
        is_bare = (folder / "objects").is_dir() and (folder / "HEAD").exists()
        if is_bare or (folder / ".git").exists():
            return folder
    return None


def run(
    app: App,
    arguments: Sequence[str] | None = None,
    *,
    surrounding: Callable[[], AbstractContextManager[object]] = nullcontext,
) -> int:
    """Run one command and return its exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
    try:
        with for_a_command(), listening(_note_printer()), one_run(), surrounding():
            status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has all it wants
        _discard_stdout()
        return 0
    except KeyboardInterrupt:
        return _INTERRUPTED
    except CycloptsError as error:
        error.verbose = False
        on_one_line = " ".join(str(error).split())
        return _refuse(f"{on_one_line} See --help.")
    except (CochangeError, OSError) as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("Out of memory. Narrow the input and try again.")
    return status or 0


def _refuse(message: str) -> int:
    try:
        sys.stdout.flush()
    except OSError:
        _discard_stdout()  # or Python would try again on its way out
    with suppress(OSError):  # stderr may be on the same full disk
        print(f"error: {printable(message)}", file=sys.stderr)
    return _BAD_INPUT


def _discard_stdout() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Stdout(io.FileIO):
    """Standard output, whose faults say what it was that could not be written."""

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise OSError(f"Cannot write all of the output: {error.strerror}.") from None


def _checked_stdout(stdout: io.TextIOWrapper) -> io.TextIOWrapper:
    """``stdout`` behind a buffer, which notices a write that was cut short.

    With PYTHONUNBUFFERED, Python's own has none, and drops what a full disk did not take.
    """
    raw = _Stdout(stdout.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), line_buffering=stdout.write_through)


def run_and_exit(app: App) -> NoReturn:
    """Run as a program: UTF-8 output whatever the locale, and figures that need no screen."""
    os.environ["MPLBACKEND"] = "agg"
    stdout = sys.__stdout__
    if stdout is not None and stdout is sys.stdout and not stdout.isatty():
        sys.stdout = _checked_stdout(stdout)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with as_a_program():
        status = run(app, surrounding=other_core.allowed)
    sys.exit(status)
