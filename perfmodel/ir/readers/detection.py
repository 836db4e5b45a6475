"""Finding the IR in a text: taking off what was put around its lines, and which header is first."""

from __future__ import annotations

import re
from itertools import pairwise

from perfmodel.ir.readers import READERS
from perfmodel.ir.readers.reader import GraphReader
from perfmodel.text_cleanup import clean_text

# What PYTORCH_JIT_LOG_LEVEL, and the logging of XLA, TensorFlow and TORCH_LOGS, put before a line.
_LOGGER_PREFIX = re.compile(
    r"^(?:\[(?:DUMP|UPDATE|DEBUG) [\w.]+:\d+\]"
    r"|(?:[VIWE]\d{4} [\d:.]+ +\d+|(?:[\d-]+ [\d:.]+: )?[IWE]) [\w./-]+:\d+\]"
    r"(?: \[[\d/_]+\])?(?: \[__\w+\])?) ?",
    re.MULTILINE,
)
# A web page's code listing, copied as a table.
_LISTING_ROW = re.compile(r"^\| (?:\| )?(.*?)(?: \|)? \|$", re.MULTILINE)
_LINE_NUMBER = re.compile(r"^ *(\d{1,7})(?:[\t:|]| |$)", re.MULTILINE)
_ESCAPE = re.compile(r"""\\([n"'\\])""")
_SAMPLE_CHARACTERS = 20_000
_USUAL_HEADER_REACH = 2**14


def _is_quoted(text: str) -> bool:
    """Whether it is a string as a notebook or a JSON log shows it, with its line ends escaped."""
    return text.count("\\n") > 3 + 4 * text.count("\n")


def _has_line_numbers(text: str) -> bool:
    """Whether nearly every line starts with the number after that of the line before."""
    numbers = [int(number) for number in _LINE_NUMBER.findall(text, 0, _SAMPLE_CHARACTERS)]
    steps_of_one = sum(later == earlier + 1 for earlier, later in pairwise(numbers))
    needed = 0.9 * text.count("\n", 0, _SAMPLE_CHARACTERS) - 2
    if not 0 < needed < steps_of_one:
        return False
    if numbers[-1] - numbers[0] < len(numbers) - 1:
        return False
    start = text.lstrip()
    return not any(
        reader.has_numbered_rows and reader.header.match(start) for reader in READERS.values()
    )


def bare_ir(text: str) -> str:
    """The IR without quoting, logger prefixes, table borders and line numbers."""
    if _is_quoted(text):
        text = _ESCAPE.sub(lambda found: "\n" if found[1] == "n" else found[1], text)
    text = _LOGGER_PREFIX.sub("", clean_text(text))
    if "\n| " in text:
        text = _LISTING_ROW.sub(r"\1", text)
    if _has_line_numbers(text):
        text = _LINE_NUMBER.sub("", text)
    return text


def readers_by_first_header(text: str) -> list[GraphReader]:
    """The readers in the order of their headers in the text, which may quote one IR in another."""
    for reach in (_USUAL_HEADER_REACH, len(text)):
        headers = ((reader, reader.header.search(text, 0, reach)) for reader in READERS.values())
        starts = {reader: header.start() for reader, header in headers if header}
        if starts:
            break
    return sorted(starts, key=starts.__getitem__)
