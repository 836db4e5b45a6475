"""A table of shapes and times whose cells are set apart by commas, semicolons, tabs or bars."""

from __future__ import annotations

from cochange.common.errors import CochangeError
from cochange.common.readers import Input, Reader
from cochange.common.textfiles import split_table, table_rows
from perfmodel.logs.readers.tables.columns import is_header
from perfmodel.logs.readers.tables.rows import MAX_CHARACTERS, NAME, read_rows
from perfmodel.logs.readers.tables.times import unit_of
from perfmodel.logs.records import Records
from perfmodel.text_cleanup import clean_characters

_MAX_LINES_TO_HEADER = 200


def _may_be_header(keys: list[str]) -> bool:
    """These keys have lost their slashes, so ``ms/iter`` and ``tokens/s`` cannot be judged yet."""
    return is_header(["seconds" if unit_of(key) else key for key in keys])


def _header_of(head: str) -> list[str]:
    """The header with which a text starts, after any title. Empty if there is none."""
    first_lines = head.split("\n", _MAX_LINES_TO_HEADER)[:_MAX_LINES_TO_HEADER]
    header, _ = split_table("\n".join(first_lines).replace('"', ""), _may_be_header)
    return header


def _recognises(log: Input) -> bool:
    return bool(_header_of(log.head))


def _read(log: Input, records: Records) -> None:
    if _header_of(log.head) == _header_of(log.raw_head):
        # With no prefix on the header, what looks like one on a row (a timestamp, say) is data.
        text = clean_characters(log.raw_text(MAX_CHARACTERS))
    else:
        text = log.text(MAX_CHARACTERS)
    rows = table_rows(text, _may_be_header)
    if not rows:
        raise CochangeError(f"The header of {log.given} cannot be read. Check its quotes.")
    has_semicolons = text.count(";") >= len(rows) - 1 > 0
    read_rows(rows, records, name=log.given, usual_mark="," if has_semicolons else ".")


READER = Reader(name=NAME, recognises=_recognises, read=_read)
