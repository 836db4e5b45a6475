"""Mining many repositories, on this machine's cores or on a Dask cluster."""

from __future__ import annotations

import logging
import os
import re
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note, warn
from cochange.common.process.children import stoppable
from cochange.common.progress import progress
from cochange.common.public import public
from cochange.common.sources import (
    SourceName,
    is_url,
    locate,
    login_of,
    split_source,
    without_secrets,
)
from cochange.common.textfiles import read_text, split_table, trimmed
from cochange.common.wording import counted, option
from cochange.git.remote import signing_in
from cochange.mining.corpus.folder import CorpusFolder
from cochange.mining.corpus.job import Job, Outcome, failure, run_job

if TYPE_CHECKING:
    from distributed import Client

MAX_LIST_CHARACTERS = 16 * 2**20
_HEADERS = ("source", "clone_url", "url", "repository")
_COMMENT = re.compile(r"(?:^|\s)#|^```")
_QUOTED = re.compile(r"""^(["'])(.*)\1$""")
_CONNECT_SECONDS = 10
_SUMMARY_SECONDS = 5

Outcomes = Generator[tuple[str, Outcome], None, None]


@public
def mine_corpus(
    sources: SourceName | Iterable[SourceName],
    folder: SourceName,
    *,
    scheduler: str | None = None,
    jobs: int | None = None,
    lines: bool = True,
    anonymize: bool = False,
    timeout: float | None = None,
    cache: bool = False,
) -> pd.DataFrame:
    """Save each source's history in ``folder``; return the summary, which is also summary.csv.

    A repository that cannot be mined gets the status ``failed`` and a reason, and the others go on.
    A second call keeps each history whose source has not moved on, and mines the rest.

    Parameters
    ----------
    sources
        A file with one source a line, or the sources themselves, each as `cochange.mine` takes it.
    folder
        A new or empty folder, or that of an earlier call.
    scheduler
        The address of a Dask scheduler. Its workers need cochange and git, and send their results
        back.
    jobs
        Without a scheduler, how many repositories to mine at once. By default, one for each core.
    lines
        Count lines, which takes about five times as long.
    anonymize
        Replace people by pseudonyms, and drop messages and addresses.
    timeout
        Give a repository up after this many seconds.
    cache
        Use and fill the cache, so that tracing or mining these repositories later is quick.

    Returns
    -------
    pandas.DataFrame
        A row for each source: source, status (ok or failed), the numbers of commits, living files
        and authors, first_commit and last_commit (UTC), revision, file, reason and notes.

    Examples
    --------
    >>> import tempfile
    >>> import cochange as cc
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cc.mine_corpus(["example:flexflow"], folder)["status"].tolist()
    ['ok']
    """
    require_at_least(1, jobs=jobs)
    require_at_least(0.001, timeout=timeout)
    if scheduler is not None and jobs is not None:
        raise CochangeError(
            f"Give {option('jobs')} or {option('scheduler')}, not both: "
            "on a cluster, the workers set the pace."
        )
    if isinstance(sources, str | os.PathLike):
        listing = locate(sources).path
        named = read_list(listing)
    else:
        listing, named = None, [os.fspath(source) for source in sources]
    if not named:
        raise CochangeError(
            f"{listing or 'The list'} names no source. Put one repository path or URL on each line."
        )
    wanted = {without_secrets(source): _located(source, listing) for source in named}
    if repeats := len(named) - len(wanted):
        note(f"Passed over {counted(repeats, 'repeated source')}.")
    with stoppable(), _cluster(scheduler) as client:
        options = {"lines": lines, "anonymize": anonymize}
        corpus = CorpusFolder(Path(folder).expanduser(), options, listing)
        job = Job("", lines, anonymize, timeout, timeout_option=option("timeout"), cache=cache)
        todo = {
            name: replace(job, source=without_secrets(place), kept=corpus.kept_state(name))
            for name, place in wanted.items()
        }
        if client is None:
            outcomes = _on_cores(todo, jobs, {name: signing_in(wanted[name]) for name in todo})
        else:
            _note_withheld_logins(wanted.values())
            outcomes = _on_cluster(todo, client)
        with closing(outcomes):
            shown = progress(outcomes, what="Mining", unit="repositories", total=len(todo))
            summary = _record(shown, corpus, list(wanted))
    _note_outcomes(summary, corpus.kept)
    return summary


def _record(
    outcomes: Iterable[tuple[str, Outcome]], corpus: CorpusFolder, sources: list[str]
) -> pd.DataFrame:
    """Keep each outcome as it comes. Write the summary now and then, and however the run ends."""
    summarised_at = 0.0
    try:
        for name, outcome in outcomes:
            corpus.record(name, outcome)
            if time.monotonic() > summarised_at + _SUMMARY_SECONDS:
                corpus.summarise(sources)
                summarised_at = time.monotonic()
    finally:
        summary = corpus.summarise(sources)
    return summary


def _note_withheld_logins(sources: Iterable[str]) -> None:
    if logins := sum(bool(login_of(source)) for source in sources):
        note(
            f"The login in {counted(logins, 'URL')} is not sent to the cluster, whose traffic and "
            "logs would show it. The workers use their own git credentials."
        )


def _note_outcomes(summary: pd.DataFrame, kept: int) -> None:
    if kept:
        note(f"Kept {counted(kept, 'history', 'histories')} from an earlier run.")
    is_failed = summary["status"] == "failed"
    sources = counted(len(summary), "source")
    if failed := is_failed.sum():
        warn(f"{failed:,} of {sources} failed; the summary has the reasons.")
    if unchecked := (~is_failed & (summary["reason"] != "")).sum():
        warn(f"{unchecked:,} of {sources} could not be reached to see whether they have moved on.")


def read_list(path: Path) -> list[str]:
    """The sources in a file. One a line, comments aside, or a table's column of that name."""
    if path.is_dir():
        raise CochangeError(
            f"{path} is a folder. Give a text file with one repository path or URL on each line."
        )
    text = read_text(path, limit=MAX_LIST_CHARACTERS).rstrip("\0\x1a")
    if "\0" in text:
        raise CochangeError(
            f"{path} is not text. Give a file with one repository path or URL on each line."
        )
    lines = [_COMMENT.split(trimmed(line))[0].strip() for line in text.split("\n")]
    titles = [title for title in _HEADERS if not os.path.exists(_located(title, path))]
    header, rows = split_table(
        "\n".join(lines), lambda cells: any(title in cells for title in titles)
    )
    if header:
        column = next(header.index(title) for title in titles if title in header)
        lines = [cells[column] for _, cells in rows]
    sources = [_QUOTED.sub(r"\2", line.strip(",;")).strip() for line in lines]
    return [source for source in sources if source]


def _located(source: str, listing: Path | None) -> str:
    """A relative path made absolute, since workers have working folders of their own.

    It is looked for from our working folder, and then from the list's.
    """
    if not source or is_url(source):
        return source
    starts = [Path.cwd(), listing.absolute().parent] if listing else [Path.cwd()]
    for start in starts:
        located = os.path.join(start, os.path.expanduser(source))
        place, _ = split_source(located)
        if os.path.exists(place):
            return located
    return source


def _on_cores(
    todo: dict[str, Job], jobs: int | None, logins: dict[str, dict[str, str]]
) -> Outcomes:
    from joblib import Parallel, delayed

    ended = threading.Event()
    at_work = {name: threading.Lock() for name in todo}

    def named(name: str) -> tuple[str, Outcome] | None:
        with at_work[name]:
            if ended.is_set():
                return None
            return name, run_job(todo[name], ended.is_set, logins[name])

    # Each job starts its own process, so threads are enough to wait for them.
    pool = Parallel(
        jobs or -1,
        prefer="threads",
        require="sharedmem",
        batch_size=1,
        return_as="generator_unordered",
    )
    try:
        yield from pool(delayed(named)(name) for name in todo)
    finally:  # joblib would leave the running jobs to themselves
        ended.set()
        for lock in at_work.values():
            lock.acquire()
            lock.release()


@contextmanager
def _cluster(address: str | None) -> Iterator[Client | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise CochangeError(
            "A scheduler needs Dask. Install it with: pip install 'dask[distributed]'"
        ) from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise CochangeError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. "
            "Give the address that dask scheduler printed."
        ) from None

    def without_tracebacks(record: logging.LogRecord) -> bool:
        return not record.exc_info  # a lost scheduler is reported once, as an error

    with ExitStack() as stack:
        logger = logging.getLogger("distributed.client")
        logger.addFilter(without_tracebacks)
        stack.callback(logger.removeFilter, without_tracebacks)
        yield stack.enter_context(closing(client))


def _run_on_worker(job: Job) -> Outcome:
    """Dask cannot stop a running task, so the job looks whether its caller has gone."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return run_job(job, lambda: task.state == "cancelled", {})


def _on_cluster(todo: dict[str, Job], client: Client) -> Outcomes:
    from distributed import KilledWorker, as_completed

    if todo and not client.nthreads():
        warn("The scheduler has no workers yet. Waiting for one to join.")
    names = dict(
        zip(client.map(_run_on_worker, list(todo.values()), pure=False), todo, strict=True)
    )
    for future in as_completed(list(names), loop=client.loop):
        try:
            outcome = future.result()
        except KilledWorker:
            outcome = failure("Each worker that tried this source died.")
        except Exception as error:  # a job never raises, so the fault is the cluster's
            raise CochangeError(
                f"The cluster failed ({without_secrets(repr(error))}). "
                "Check that its scheduler is up and that all its "
                "machines have this release of cochange, then run the same command to resume."
            ) from None
        yield names.pop(future), outcome
        future.release()
