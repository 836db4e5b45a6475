"""Undo what terminals, CI systems, chat tools and web pages do to a log or an IR dump.

Every step works within a line and keeps the number of lines, so a text may be cleaned in pieces and
line numbers still hold. Every step is skipped when a cheap search shows that it has nothing to do.
"""

from __future__ import annotations

import html
import re
import unicodedata

# A CI log saved from a browser shows the escape character as ␛, and `cat -v` shows it as ^[.
# There is a pattern for each, since one that opens with a literal is searched for many times as
# fast.
_SEQUENCE = r"(?:\[[0-9;?]{0,40}[A-Za-z]|\([A-Z]|[\]_][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\))"
_COLOURS = {escape: re.compile(re.escape(escape) + _SEQUENCE) for escape in ("\x1b", "␛", "^[")}
_TAG = re.compile(r"</?(?:pre|code|span|div|br|p|td|tr)(?: [\w-]+=[^<>\n]{0,300})? ?/?>")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_TYPOGRAPHY = {
    **dict.fromkeys("\xa0\u2007\u2009\u202f", " "),
    **dict.fromkeys("\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\xad", ""),
    **dict.fromkeys("“”", '"'),
    **dict.fromkeys("‘’", "'"),
    **dict.fromkeys("−‑", "-"),
}

_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d+)?"
_STAMP = rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?"
_PREFIXES = (
    # GitHub Actions, docker -t, Kubernetes, GitLab
    rf"{_STAMP}(?: (?:stdout|stderr) [FP]| \d\d[OE]\+?)?(?: |$)",
    rf"\[(?:{_STAMP}|{_CLOCK})\] ?",  # Jenkins, Buildkite, TeamCity
    rf"{_CLOCK}  ?",  # Jenkins
    rf"[A-Z][a-z]{{2}} [ \d]\d {_CLOCK} (?:[\w.-]+ [\w.@-]+(?:\[\d+\])?: )?",  # journald, ts
    rf"[\w ()/,.-]{{1,80}}\t[^\t\n]{{1,80}}\t(?={_STAMP})",  # gh run view --log
    r"[A-Za-z][\w.-]{0,60}[-_]\d{1,3} +\|(?: |$)",  # docker compose
    r"#\d{1,4} \d+\.\d+(?: |$)",  # docker build
    r"\[(?:pod/[\w./-]+|rank\d+|default\d+)\]:? ?",  # kubectl --prefix, torchrun
    r"\[\d+,\d+\]<std(?:out|err)>: ?",  # mpirun --tag-output
    r"\(\w+ pid=\d+(?:, ip=[\d.]+)?\) ",  # Ray, vLLM
    r">(?: |$)",  # a Markdown or e-mail quote
    r" {0,8}(?:```|~~~)[`~]*[\w+-]* *$",  # a Markdown fence
)
# A pattern that opens with a literal line end is searched for several times as fast as one that
# opens with ^. The many short lines of JSON are passed over at once.
_NOT_JSON = r'(?! *+["{}])'
_PREFIX = re.compile(rf"\n{_NOT_JSON}(?:{'|'.join(_PREFIXES)}){{1,4}}", re.MULTILINE)


def _unescaped(entity: re.Match[str]) -> str:
    return html.unescape(entity[0]).replace("\n", " ")


def without_colours(text: str) -> str:
    """``text`` without a terminal's colour codes."""
    for escape, colour in _COLOURS.items():
        if escape[0] in text:
            text = colour.sub("", text)
    return text


def plain_names(text: str) -> str:
    """`without_colours`, and with one spelling for an accent, which macOS may store apart."""
    return unicodedata.normalize("NFC", without_colours(text))


def clean_characters(text: str) -> str:
    """`plain_names`, and no HTML markup or word processor's spaces and quotes."""
    text = plain_names(text)
    if "<" in text:
        text = _TAG.sub("", text)
    if "&" in text:
        text = _ENTITY.sub(_unescaped, text)
    if not text.isascii():
        for fancy, plain in _TYPOGRAPHY.items():
            if fancy in text:
                text = text.replace(fancy, plain)
    return text


def without_prefixes(text: str) -> str:
    """``text`` with no Markdown fence, and no line prefix from a CI system or container."""
    return _PREFIX.sub("\n", "\n" + text)[1:]


def clean_text(text: str) -> str:
    """`clean_characters`, and then `without_prefixes`."""
    return without_prefixes(clean_characters(text))
