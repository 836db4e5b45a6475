"""Logs in which a library prints one record a line, among any other output.

A record has a *description*, which repeats from call to call (the operator, its shapes and types),
and a time. Parsing and costing a description is slow, so each is done once and given a number.
After that a call costs one regex match and one look-up, which is what makes reading fast. A reader
can go faster still by taking many records apart at once: see `bulk`.
"""

from __future__ import annotations

import enum
import functools
import heapq
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from math import isnan, nan
from typing import ClassVar

import numpy as np

from cochange.common.notes import note
from cochange.common.progress import progress
from cochange.common.readers import Input
from perfmodel.logs import bulk
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work
from perfmodel.text_cleanup import clean_characters

NUMBER = r"\d{1,12}(?:\.\d{0,20})?(?:[eE][-+]?\d{1,3})?"
DECIMAL = r"\d{1,12}(?:[.,]\d{0,20})?(?:[eE][-+]?\d{1,3})?"
"""A number with a point or, as a library prints it under a European locale, a comma."""
MAX_RECORD_CHARACTERS = 20_000
_MAX_UNENDED_CHARACTERS = 100_000


def decimal(text: str) -> float:
    """The value of a `DECIMAL`."""
    return float(text.replace(",", "."))


class Ending(enum.Enum):
    """What a reader makes of the time in a last line that has no line end."""

    WHOLE = enum.auto()
    DOUBTFUL = enum.auto()
    CUT_OFF = enum.auto()


class LineParser(ABC):
    """Reads one library's records. A record runs from the marker to the end of the line.

    A subclass sets `marker` and `hint`, and implements `take` and `work`.
    """

    marker: ClassVar[re.Pattern[str]]
    """Where a record starts. Open it with literal text, which is found many times as fast."""

    hint: ClassVar[str]
    """Text that every record holds, so that a piece without it is passed over at once."""

    openings: ClassVar[tuple[str, ...]] = ()
    """A record's first few characters, which betray one that was cut off before its marker ends."""

    def __init__(self, records: Records) -> None:
        self.records = records
        self.number = functools.lru_cache(maxsize=2**16)(self._number)
        self.note_once = functools.cache(note)  # for what may be true of millions of records
        self.origin = nan  # when the first call began, by the library's own clock
        self._line = re.compile(self.marker.pattern + ".*")

    @abstractmethod
    def take(self, record: str) -> bool:
        """Add a record's call, if it is one. False if the record cannot be read.

        This usually ends in ``self.add(self.number(description), seconds)``.
        """

    @abstractmethod
    def work(self, description: str, *marks: str) -> Work | None:
        """The work that a description names, or None if it cannot be read.

        ``marks`` are any further arguments that `take` gave to ``self.number``.
        """

    def finish(self) -> None:  # noqa: B027
        """Called after the last line."""

    def ending(self, line: str) -> Ending:
        """Judge a last line without a line end. Needed only where nothing follows the time."""
        return Ending.WHOLE

    @classmethod
    def occurs_in(cls, text: str) -> bool:
        """Whether the text holds a record of this library."""
        return cls.hint in text and cls.marker.search(text) is not None

    @classmethod
    def recognises(cls, log: Input) -> bool:
        """Whether the head of the log holds a record of this library."""
        return cls.occurs_in(log.head)

    def _number(self, description: str, *marks: str) -> int | None:
        if len(description) >= MAX_RECORD_CHARACTERS:
            return None
        work = self.work(description, *marks)
        return None if work is None else self.records.number(work)

    def add(self, number: int | None, seconds: float, start: float = nan) -> bool:
        """Add a call, unless its work could not be read. ``start`` is by the library's clock."""
        if number is None:
            return False
        if isnan(self.origin):
            self.origin = start
        self.records.add_numbered(number, seconds, start - self.origin)
        return True

    def calls_at_once(self, text: str) -> bulk.Calls:
        """All the calls in a text, which `take` would give one by one. This is optional."""
        raise bulk.Irregular

    def read_all(self, text: str) -> None:
        """Take every record in a text that holds no other library's."""
        try:
            numbers, seconds, starts = self.calls_at_once(text)
        except bulk.Irregular:
            for line in self._line.findall(text):
                self.read(line)
            return
        if starts is None:
            starts = np.full(len(seconds), nan)
        if isnan(self.origin):
            self.origin = starts[0]
        self.records.add_many(numbers, seconds, starts - self.origin)

    def lines(self, text: str) -> Iterator[tuple[int, LineParser, str]]:
        """Each record's place, this reader and the record."""
        return ((match.start(), self, match[0]) for match in self._line.finditer(text))

    def read(self, line: str) -> None:
        """Take a line. Threads that share a stream can leave several records in one."""
        if self.marker.search(line, 1):
            # The first marker is not sought again: it may look at what came before the line.
            starts = [0, *(match.start() for match in self.marker.finditer(line, 1))]
            for start, end in zip(starts, [*starts[1:], len(line)], strict=True):
                if not self.take(line[start:end]):
                    self.records.unreadable(line[start:end])
        elif not self.take(line):
            self.records.unreadable(line)


def read_lines(log: Input, records: Records, classes: Sequence[type[LineParser]]) -> None:
    """Stream a log through a parser of each class."""
    parsers = [parser_class(records) for parser_class in classes]
    unended = ""
    for piece in progress(log.raw_pieces(), what=f"Reading {log.name}", unit="MB"):
        text = unended[-_MAX_UNENDED_CHARACTERS:] + clean_characters(piece)
        lines, line_end, unended = text.rpartition("\n")
        _scan(lines + line_end, parsers)
    _read_unended_line(unended, parsers, records)
    for parser in parsers:
        parser.finish()


def _scan(text: str, parsers: Sequence[LineParser]) -> None:
    """Give each record in ``text`` to its parser, in the order of the log."""
    present = [parser for parser in parsers if parser.occurs_in(text)]
    if len(present) == 1:
        present[0].read_all(text)
        return
    by_parser = [parser.lines(text) for parser in present]
    for _, parser, line in heapq.merge(*by_parser, key=lambda found: found[0]):
        parser.read(line)


def _read_unended_line(line: str, parsers: Sequence[LineParser], records: Records) -> None:
    """Read what follows the last line end, which may be a whole record or a part of one."""
    endings = {parser.ending(line) for parser in parsers}
    if Ending.CUT_OFF in endings:
        records.unreadable(line)
        return
    before = (len(records), records.unreadable_note())
    _scan(line, parsers)
    was_passed_over = before == (len(records), records.unreadable_note())
    opens_a_record = any(opening in line for parser in parsers for opening in parser.openings)
    if Ending.DOUBTFUL in endings or (was_passed_over and opens_a_record):
        note("The last line has no line end, so the log may be cut off there.")
