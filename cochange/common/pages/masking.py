"""Taking email addresses and local folders out of a report.

This works on the finished text, so that no section can forget it. Each pattern therefore allows for
the escapes of HTML, JSON, Markdown and links.
"""

from __future__ import annotations

import html
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from cochange import History

_LETTER = r"(?:[\w-]|\\_|\\u(?!00[0-7])[0-9a-f]{4})"
_AT_HOST = re.compile(rf"(?:\\?@|%40)(?P<host>{_LETTER}+(?:\.{_LETTER}+)*)")
# An escape is matched by itself, so that its letters are not taken for the start of a mailbox.
_ESCAPE_OR_MAILBOX = re.compile(rf"\\u00[0-7].|\\[nrt\\]|%[0-9A-F]{{2}}|((?:{_LETTER}|[.+])+)")
_LONGEST_MAILBOX = 400  # 64 letters, each of them escaped
_ENDS_LIKE_A_DOMAIN = re.compile(r"\.[^\W\d_]{2,}$")
_ESCAPE = re.compile(r"\\u([0-9a-f]{4})|\\(\W|_)")

_ABSOLUTE_PATH = re.compile(
    r"/(?:(?<![\w.+/<…~)}\]-]/)|(?<=file:///))(?!(?:usr|etc|dev|proc|sys|s?bin|lib\d*)/)(?=\w)"
)
_PATH_PART = re.compile(r"[^/\n]{1,255}/")
_LAST_PART = re.compile(r"[\w.-]*\w")
_HOME_FOLDER = re.compile(r"/(?:home|Users)/[^/\s\"<>\\]+/")
_WINDOWS_FOLDER = re.compile(r"[A-Z](?<!\w[A-Z]):(\\{1,2})(?!u00)(?:[^\\\"<>:,\n]+\1)+")


def _unescaped(text: str) -> str:
    text = _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text)
    return html.unescape(text)


class Mask:
    """Call it with a text. An address becomes ``address-1``, and ``/home/ada/a.log`` ``…/a.log``.

    An address has one number throughout, so that namesakes stay apart. The History tells which
    words are addresses without looking so (``root@laptop``), and the reverse (``icon@2x.png``).
    """

    def __init__(self, history: History | None, *, addresses: bool) -> None:
        self._shows_addresses = addresses
        self._known: list[str] = []
        self._in_paths: set[str] = set()
        if history is not None:
            self._known = sorted(set(history.aliases["email"].str.lower()))
            for paths in (history.files["path"], history.changes["path"]):
                for path in paths[paths.str.contains("@", regex=False)].unique():
                    self._in_paths.update(word for _, _, word in _words_with_at(path))
        self._numbers = {address: number for number, address in enumerate(self._known, 1)}

    def __call__(self, text: str) -> str:
        text = _without_folders(text)
        if self._shows_addresses:
            return text
        pieces, done = [], 0
        for start, end, word in _words_with_at(text):
            if self._is_address(word):
                number = self._numbers.setdefault(word, len(self._numbers) + 1)
                pieces += [text[done:start], f"address-{number}"]
                done = end
        return "".join([*pieces, text[done:]])

    def _is_address(self, word: str) -> bool:
        if word in self._numbers:
            return True
        if word in self._in_paths:
            return any(word.startswith(known) for known in self._known if "@" in known)
        is_cut_short = any(known.startswith(word) for known in self._known)
        return is_cut_short or bool(_ENDS_LIKE_A_DOMAIN.search(word))


def _words_with_at(text: str) -> list[tuple[int, int, str]]:
    """The start, end and plain spelling of each word such as ``a@b``."""
    words, done = [], 0
    # A search for plain text is many times quicker than one for either of two.
    signs = sorted(found.start() for sign in ("@", "%40") for found in re.finditer(sign, text))
    for sign in signs:
        if not (at := _AT_HOST.match(text, sign - text.endswith("\\@", 0, sign + 1))):
            continue
        reach = max(done, at.start() - _LONGEST_MAILBOX)
        before = list(_ESCAPE_OR_MAILBOX.finditer(text, reach, at.start()))
        if before and before[-1][1] and before[-1].end() == at.start():
            start, done = before[-1].start(), at.end()
            words.append((start, done, unquote(_unescaped(text[start:done])).lower()))
    return words


def _without_folders(text: str) -> str:
    pieces, done = [], 0
    for slash in _ABSOLUTE_PATH.finditer(text):
        start = slash.start()
        if start >= done and (end := _end_of_local_folder(text, start)):
            pieces += [text[done:start], "…/"]
            done = end
    text = "".join([*pieces, text[done:]])
    return _WINDOWS_FOLDER.sub("…/", text) if "\\" in text and ":\\" in text else text


def _end_of_local_folder(text: str, start: int) -> int | None:
    """Where the folders end of a path that is on this disk, or in anybody's home folder.

    Only the disk can tell such a path from a route like /api/users, and where one with spaces ends.
    """
    end, depth = start + 1, 0
    while (part := _PATH_PART.match(text, end)) and os.path.isdir(
        _unescaped(text[start : part.end()])
    ):
        end, depth = part.end(), depth + 1
    if depth and (last := _LAST_PART.match(text, end)):
        whole = text[start : last.end()]
        with suppress(RuntimeError):  # there may be no home folder
            if whole == str(Path.home()):
                return last.end()
        depth += os.path.lexists(whole)
    home = _HOME_FOLDER.match(text, start)
    if home:
        return max(end, home.end())
    return end if depth > 1 else None
