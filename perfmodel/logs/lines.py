"""What the readers of line-by-line logs share: finding records anywhere in a line, and costing each kind once."""

from __future__ import annotations

import functools
import heapq
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

from perfmodel.logs.records import Records, Work

NUMBER = r"\d{1,12}(?:\.\d{0,20})?(?:[eE][-+]?\d{1,3})?"
MAX_RECORD_CHARACTERS = 20_000


class LineReader(ABC):
    """Reads one library's records. A record is what lies between the marker and the end of the line."""

    marker: ClassVar[re.Pattern[str]]
    """Where a record starts. It opens with literal text, which the regex engine finds many times as fast."""

    hint: ClassVar[str]
    """Text that every record holds, so that a chunk without it is passed over at once."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.number = functools.lru_cache(maxsize=2**16)(self._number)
        self._line = re.compile(self.marker.pattern + ".*")

    def _number(self, description: str, *marks: str) -> int | None:
        work = self.work(description, *marks) if len(description) < MAX_RECORD_CHARACTERS else None
        return None if work is None else self.records.number(work)

    @abstractmethod
    def work(self, description: str, *marks: str) -> Work | None:
        """The work in the part of a record that repeats from call to call, or None if it cannot be read."""

    @abstractmethod
    def take(self, record: str) -> bool:
        """Add a record's call, if it is one. False if the record cannot be read."""

    def finish(self) -> None:  # noqa: B027
        """Called after the last line."""

    def add(self, number: int | None, seconds: float) -> bool:
        """Add a call, unless its work could not be read."""
        if number is not None:
            self.records.add_numbered(number, seconds)
        return number is not None

    def read_all(self, text: str) -> None:
        """Take every record in a text that holds no other library's."""
        for line in self._line.findall(text):
            self.read(line)

    def lines(self, text: str) -> Iterator[tuple[int, LineReader, str]]:
        """Each record's place, this reader and the record."""
        return ((match.start(), self, match[0]) for match in self._line.finditer(text))

    def read(self, line: str) -> None:
        """Take a line. Threads and processes that share a stream can leave several records in one."""
        if self.marker.search(line, 1):
            starts = [match.start() for match in self.marker.finditer(line)]
            for start, end in zip(starts, [*starts[1:], len(line)], strict=True):
                if not self.take(line[start:end]):
                    self.records.unreadable(line[start:end])
        elif not self.take(line):
            self.records.unreadable(line)


def scan(text: str, readers: Sequence[LineReader]) -> None:
    """Give each record in ``text`` to its reader, in the order of the log."""
    present = [reader for reader in readers if reader.hint in text and reader.marker.search(text)]
    if len(present) == 1:
        present[0].read_all(text)
    else:
        for _, reader, line in heapq.merge(
            *(reader.lines(text) for reader in present), key=lambda found: found[0]
        ):
            reader.read(line)
