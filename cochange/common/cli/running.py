"""What both command lines share: results on stdout, notes on stderr, and one message with exit 2 for bad input."""

from __future__ import annotations

import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from cyclopts import App, CycloptsError, Parameter

from cochange import __version__
from cochange.common.errors import CochangeError, CochangeWarning, notes_of, require_at_least
from cochange.common.process import other_core
from cochange.common.tables import Format, printable, render_table, write_table

if TYPE_CHECKING:
    import pandas as pd

_said: set[str] = set()


def say(*notes: str) -> None:
    """Print notes on stderr, each once in a run."""
    for note in notes:
        if note not in _said:
            _said.add(note)
            print(f"note: {printable(note)}", file=sys.stderr)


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

    def show(self, table: pd.DataFrame, *, default: Format = "table") -> None:
        """Print or write the table, and its notes."""
        say(*notes_of(table))
        table = table if self.top is None else table.head(self.top)
        if self.output is None:
            sys.stdout.write(render_table(table, self.format or default))
        else:
            write_table(
                table, self.output, self.format, fallback="csv" if default == "table" else default
            )


STDOUT = Output()


def default_folder(name: str, sources: Sequence[str]) -> Path:
    """The folder ``name`` here; or beside the repository, if this is inside one that is being analysed."""
    from cochange.common.source_names import split_source

    here = Path.cwd().resolve()
    for source in (Path(split_source(source)[0]).resolve() for source in sources):
        top = next(
            (
                f
                for f in (source, *source.parents)
                if (f / ".git").exists() or ((f / "objects").is_dir() and (f / "HEAD").exists())
            ),
            None,
        )
        if source.is_dir() and top is not None and here.is_relative_to(top):
            return top.with_name(f"{top.name}-{name}")
    return Path(name)


def build_app(package: str, summary: str, commands: Mapping[str, tuple[str, str]]) -> App:
    """An app whose commands, ``name: ("module:function", help)``, are imported only when they run."""
    app = App(
        name=package,
        help=summary,
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for order, (name, (target, text)) in enumerate(commands.items()):
        app.command(f"{package}.cli.{target}", name=name, help=text, sort_key=order)
    return app


def run(
    app: App,
    arguments: Sequence[str] | None = None,
    *,
    surrounding: Callable[[], Any] = nullcontext,
) -> int:
    """Run one command and return its exit status."""
    _said.clear()
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any) -> None:
        if issubclass(category, CochangeWarning):
            say(str(message))
        else:
            show_other(message, category, *where)

    try:
        with warnings.catch_warnings(), surrounding():
            warnings.simplefilter("always", CochangeWarning)
            warnings.showwarning = show  # type: ignore[assignment]
            status = app(
                sys.argv[1:] if arguments is None else arguments,
                exit_on_error=False,
                print_error=False,
            )
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as head, has all it wants
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except CycloptsError as error:
        error.verbose = False
        return _refuse(f"{' '.join(str(error).split())} See --help.")
    except (CochangeError, OSError) as error:
        return _refuse(str(error))
    except MemoryError:
        return _refuse("Out of memory. Narrow the input and try again.")
    return status or 0


def _refuse(message: str) -> int:
    print(f"error: {printable(message)}", file=sys.stderr)
    return 2


def run_and_exit(app: App) -> NoReturn:
    """Run as a program: UTF-8 output whatever the locale, and figures that need no screen."""
    os.environ["MPLBACKEND"] = "agg"
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    gc.set_threshold(
        200_000, 20
    )  # by default, a tenth of a short run goes into searching new modules for cycles
    status = run(app, surrounding=other_core.allowed)
    gc.freeze()  # and as much again on the way out
    sys.exit(status)
