"""The verdict of ``check`` as text, Markdown, GitHub's annotations or SARIF."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from cochange import __version__
from cochange.common.escaping import markdown_text, printable
from cochange.common.notes import notes_of
from cochange.common.wording import counted

if TYPE_CHECKING:
    import pandas as pd


# What GitHub's workflow commands need percent-encoded.
_SPECIAL_IN_PROPERTY = "%\r\n:,"
_SPECIAL_IN_MESSAGE = "%"

_SARIF_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_SARIF_RULE = {
    "id": "forgotten-file",
    "name": "ForgottenFile",
    "shortDescription": {"text": "A file that usually changes with these was not changed"},
    "fullDescription": {"text": "The history suggests that this file belongs in the same change."},
    "help": {
        "text": "Check whether the file needs the matching edit. If the two files need not change "
        "together, accept the pair in cochange.toml."
    },
    "defaultConfiguration": {"level": "warning"},
}
_SARIF_IMPORT_RULE = {
    "id": "import-against-design",
    "name": "ImportAgainstDesign",
    "shortDescription": {"text": "A new import closes a cycle or goes against the layers"},
    "help": {"text": "Move what is imported, or accept the pair of files in cochange.toml."},
    "defaultConfiguration": {"level": "error"},
}
_IMPORTS_HEADLINE = "New imports break the design:"


@dataclass(frozen=True)
class Verdict:
    """What ``check`` found."""

    warnings: pd.DataFrame  # from `cochange.check`
    least_score: float
    failing_score: float

    def level(self, score: float) -> str:
        """In the words that both GitHub and SARIF use."""
        return "error" if score >= self.failing_score else "warning"

    @property
    def reviewer_lines(self) -> list[str]:
        """Each reviewer, with the reason."""
        return [f"{one['author']} ({one['reason']})" for one in self.warnings.attrs["reviewers"]]

    @property
    def imports(self) -> tuple[dict[str, Any], ...]:
        """The imports that close a cycle or go against the layers."""
        return self.warnings.attrs["structure"]

    @property
    def import_lines(self) -> list[str]:
        """Each of the `imports` as a sentence."""
        return ["{source}:{line} imports {target}: {reason}.".format(**one) for one in self.imports]

    @property
    def remarks(self) -> tuple[str, ...]:
        """What is worth knowing of the edited code. It fails nothing."""
        return self.warnings.attrs["remarks"]

    def from_top(self, path: str) -> str:
        """The path from the top of the repository, also where a subfolder was checked."""
        return self.warnings.attrs["subfolder"] + path


def _percent(score: float) -> str:
    """Rounded down, so that a file shown at 80% does fail at 0.8."""
    return f"{min(int(round(score * 100, 6)), 99)}%"


def _headline(verdict: Verdict) -> str:
    files = counted(len(verdict.warnings.attrs["changed"]), "file")
    if verdict.warnings.empty:
        return (
            f"You changed {files}. Nothing seems forgotten: "
            f"no other file scores {verdict.least_score:g} or more."
        )
    return f"You changed {files}. You may have forgotten:"


def _text(verdict: Verdict) -> str:
    lines = [_headline(verdict)]
    for path, score, reason in verdict.warnings.itertuples(index=False):
        lines += [f"{_percent(score):>5}  {printable(path)}", f"       {printable(reason)}"]
    if verdict.imports:
        lines += [_IMPORTS_HEADLINE, *(f"  {printable(one)}" for one in verdict.import_lines)]
    lines += map(printable, verdict.remarks)
    if verdict.reviewer_lines:
        lines += [
            "Suggested reviewers:",
            *(f"  {printable(one)}" for one in verdict.reviewer_lines),
        ]
    return "\n".join([*lines, ""])


def _markdown(verdict: Verdict) -> str:
    lines = [_headline(verdict)]
    if len(verdict.warnings):
        lines += ["", "| Score | File | Reason |", "| ---: | --- | --- |"]
    for path, score, reason in verdict.warnings.itertuples(index=False):
        lines.append(f"| {' | '.join(map(markdown_text, [_percent(score), path, reason]))} |")
    if verdict.imports:
        lines += ["", _IMPORTS_HEADLINE, ""]
        lines += [f"- {markdown_text(one)}" for one in verdict.import_lines]
    for remark in verdict.remarks:
        lines += ["", markdown_text(remark)]
    if verdict.reviewer_lines:
        lines += ["", "Suggested reviewers:", ""]
        lines += [f"- {markdown_text(one)}" for one in verdict.reviewer_lines]
    return "\n".join([*lines, ""])


def _percent_encoded(text: str, special: str) -> str:
    return text.translate({ord(character): f"%{ord(character):02X}" for character in special})


def _annotations(verdict: Verdict) -> str:
    lines = []
    for path, score, reason in verdict.warnings.itertuples(index=False):
        partner, line = verdict.warnings.attrs["anchors"][path]  # the forgotten file is in no diff
        file = printable(_percent_encoded(verdict.from_top(partner), _SPECIAL_IN_PROPERTY))
        place = f"file={file},line={line}"
        message = printable(f"{path} ({_percent(score)}): {reason}")
        message = _percent_encoded(message, _SPECIAL_IN_MESSAGE)
        lines.append(f"::{verdict.level(score)} {place},title=Possibly forgotten::{message}\n")
    for one, sentence in zip(verdict.imports, verdict.import_lines, strict=True):
        file = printable(_percent_encoded(verdict.from_top(one["source"]), _SPECIAL_IN_PROPERTY))
        message = _percent_encoded(printable(sentence), _SPECIAL_IN_MESSAGE)
        lines.append(f"::error file={file},line={one['line']},title=Breaks the design::{message}\n")
    return "".join(lines)


def _sarif_message(text: str) -> dict[str, str]:
    """In SARIF, square brackets make a link, and curly ones a placeholder."""
    escapes = {"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"}
    return {"text": printable(text).translate(str.maketrans(escapes))}


def _sarif_place(verdict: Verdict, path: str, line: int) -> dict[str, object]:
    file = {"uri": quote(verdict.from_top(path)), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": line}}}


def _sarif_fingerprints(verdict: Verdict, *paths: str) -> dict[str, str]:
    """GitHub reads only this kind. Its own is of the line, which two results may share."""
    named = json.dumps([verdict.from_top(path) for path in paths])
    return {"primaryLocationLineHash": f"{hashlib.sha256(named.encode()).hexdigest()[:16]}:1"}


def _sarif_import(verdict: Verdict, one: dict[str, Any], sentence: str) -> dict[str, object]:
    return {
        "ruleId": _SARIF_IMPORT_RULE["id"],
        "ruleIndex": 1,
        "level": "error",
        "message": _sarif_message(sentence),
        "locations": [_sarif_place(verdict, one["source"], one["line"])],
        "partialFingerprints": _sarif_fingerprints(verdict, one["source"], one["target"]),
    }


def _sarif_result(verdict: Verdict, path: str, score: float, reason: str) -> dict[str, object]:
    """A pull request shows only results in its diff, and a forgotten file is never there."""
    partner, line = verdict.warnings.attrs["anchors"][path]
    forgotten = {"id": 1, "message": _sarif_message("The file that may be forgotten")}
    return {
        "ruleId": _SARIF_RULE["id"],
        "ruleIndex": 0,
        "level": verdict.level(score),
        "message": _sarif_message(f"Possibly forgotten ({_percent(score)}): {path}, {reason}."),
        "locations": [_sarif_place(verdict, partner, line)],
        "relatedLocations": [forgotten | _sarif_place(verdict, path, 1)],
        "partialFingerprints": _sarif_fingerprints(verdict, partner, path),
        "properties": {"score": score},
    }


def _sarif(verdict: Verdict) -> str:
    notes = [
        {"level": "note", "message": _sarif_message(one)} for one in notes_of(verdict.warnings)
    ]
    run = {
        "tool": {
            "driver": {
                "name": "cochange",
                "version": __version__,
                "rules": [_SARIF_RULE, _SARIF_IMPORT_RULE],
            }
        },
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notes}],
        "results": [
            *(_sarif_result(verdict, *row) for row in verdict.warnings.itertuples(index=False)),
            *(
                _sarif_import(verdict, *both)
                for both in zip(verdict.imports, verdict.import_lines, strict=True)
            ),
        ],
        "properties": {"reviewers": verdict.warnings.attrs["reviewers"]},
    }
    log = {"$schema": _SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2, ensure_ascii=False) + "\n"


WRITERS: dict[str, Callable[[Verdict], str]] = {
    "text": _text,
    "markdown": _markdown,
    "github": _annotations,
    "sarif": _sarif,
}
