"""A CODEOWNERS file, as GitHub or GitLab reads it.

On both, the last rule that matches a file decides it; on GitLab, the last in each section. They
differ in their patterns: on GitHub ``a/b`` starts at the top and may name a folder, and on GitLab
it starts anywhere and names only a file.
"""

from __future__ import annotations

import bisect
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cochange.common.errors import CochangeError

Host = Literal["github", "gitlab"]
HOSTS = {"github": "GitHub", "gitlab": "GitLab"}
MOST_CHARACTERS = 3 * 2**20  # GitHub loads no larger file
_LONGEST_PATTERN = 4096

_WORD = re.compile(r"(?:\\.|\S)+")
_OWNER = re.compile(r"@@?[\w.-]+(?:/[\w.-]+)*|[^@\s,;<>]+@[\w.-]+\w")
_HEADING = re.compile(r"\^?\[([^\]]+)\](?:\[[\s\d]*\])?(?=\s|$)")
_ONLY_ON_GITLAB = re.compile(rf"^\s*{_HEADING.pattern}|^[^#\n]*\s@@\w", re.MULTILINE)
_GLOB_PART = re.compile(r"(?<![^/])\*\*/|\*+|\?|\\.|\[[!^]?[^\]/]+\]|.")


@dataclass(frozen=True)
class Rule:
    """One line. With a ``fault``, the host skips it."""

    line: int
    pattern: str
    owners: tuple[str, ...]
    section: str = ""
    fault: str = ""


def host_of(path: str, text: str, other_paths: Iterable[str] = ()) -> Host:
    """Whose file it is: by its folder, by syntax that only GitLab has, or by the other files."""
    folder = path.replace("\\", "/").split("/")[-2:][0]
    if folder in (".github", ".gitlab"):
        return "github" if folder == ".github" else "gitlab"
    tops = {other.partition("/")[0] for other in other_paths}
    is_on_gitlab = not tops.isdisjoint((".gitlab", ".gitlab-ci.yml")) and ".github" not in tops
    return "gitlab" if is_on_gitlab or _ONLY_ON_GITLAB.search(text) else "github"


def _github_rule(number: int, line: str) -> Rule:
    pattern, *owners = _WORD.findall(re.split(r"(?<!\\)\s#", line)[0])
    faults = [f"{word} is no owner" for word in owners if not _OWNER.fullmatch(word)]
    if pattern.startswith("!"):
        faults.append("it has no exclusions")
    return Rule(number, pattern, tuple(owners), fault=next(iter(faults), ""))


def parse_rules(text: str, host: Host) -> list[Rule]:
    """The rules in the file's order. A section has the letter case of its first heading."""
    if len(text) > MOST_CHARACTERS:
        raise CochangeError(f"CODEOWNERS holds over {MOST_CHARACTERS:,} characters, the limit.")
    rules, section = [], ""
    spellings: dict[str, str] = {}
    defaults: tuple[str, ...] = ()
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if not line or line.startswith("#"):
            continue
        if len(line) > _LONGEST_PATTERN and len(line.split()[0]) > _LONGEST_PATTERN:
            raise CochangeError(f"Line {number} of CODEOWNERS has too long a pattern.")
        if host == "github":
            rules.append(_github_rule(number, line))
            continue
        heading = _HEADING.match(line)
        pattern, *words = _WORD.findall(line[heading.end() - 1 :] if heading else line)
        owners = tuple(filter(_OWNER.fullmatch, (word.strip(",;") for word in words)))
        if heading:
            section, defaults = spellings.setdefault(heading[1].lower(), heading[1]), owners
        elif line.startswith(("[", "^[")) and "]" not in line:
            rules.append(Rule(number, line, (), section, "it is no whole heading"))
        else:
            is_exclusion = pattern.startswith("!")
            rules.append(Rule(number, pattern, () if is_exclusion else owners or defaults, section))
    return rules


def _part_as_regex(part: str, host: Host) -> str:
    if part == "**/":
        return "(?:.*/)?"
    if part[0] in "*?":
        return "[^/]" if part == "?" else "[^/]*"
    if part[0] == "[" and len(part) > 1 and host == "gitlab":
        return "[" + re.sub("^!", "^", part[1:-1]).replace("[", r"\[") + "]"
    return re.sub(r"([!-/:-@\[-^`{-~])", r"\\\1", re.sub(r"\\(.)", r"\1", part))


def _regex(pattern: str, host: Host) -> tuple[str, str]:
    """An expression for the paths that a pattern matches, and the text that they start with."""
    glob = pattern.removeprefix("/").rstrip("/")
    is_anchored = pattern.startswith("/") or (host == "github" and "/" in glob)
    if not glob:  # a lone slash
        return ("" if host == "gitlab" else "^$"), ""
    if pattern.endswith("/"):
        end = "/"
    elif host == "gitlab" or glob.rpartition("/")[2] == "*":
        end = "$"
    else:
        end = "(?:/|$)"
    body = "".join(_part_as_regex(part, host) for part in _GLOB_PART.findall(glob))
    if is_anchored:
        return f"(?s)^{body}{end}", re.split(r"[*?\[\\]", glob)[0]
    return f"(?s)(?:^|/){body}{end}", ""


class Matcher:
    """Applies rules to a sorted list of paths."""

    def __init__(self, paths: list[str], host: Host) -> None:
        self.paths, self.host = paths, host
        self._array = pa.array(paths, pa.string())

    def matches(self, pattern: str, *, ignore_case: bool = False) -> np.ndarray:
        """The positions of the paths that a pattern matches."""
        regex, start = _regex(pattern.removeprefix("!"), self.host)
        start = "" if ignore_case else start
        first = bisect.bisect_left(self.paths, start)
        near = self._array[first : bisect.bisect_left(self.paths, start + "\U0010ffff")]
        try:
            found = pc.match_substring_regex(near, regex, ignore_case=ignore_case)
        except pa.ArrowInvalid:  # such as the range [z-a], which holds nothing
            return np.zeros(0, int)
        return first + np.flatnonzero(found.to_numpy(zero_copy_only=False))

    def deciding(self, rules: list[Rule]) -> dict[str, np.ndarray]:
        """By section and then by path: the position of the rule that decides, or -1."""
        deciders = {rule.section: np.full(len(self.paths), -1) for rule in rules}
        # GitLab's exclusions hold whatever follows them.
        for place in sorted(range(len(rules)), key=lambda at: rules[at].pattern.startswith("!")):
            rule = rules[place]
            if not rule.fault:
                deciders[rule.section][self.matches(rule.pattern)] = place
        return deciders

    def owners(self, rules: list[Rule]) -> list[tuple[str, ...]]:
        """Each path's owners, from all sections."""
        named = [*(rule.owners for rule in rules), ()]
        places = [decider.tolist() for decider in self.deciding(rules).values()]
        return [
            tuple(sorted({owner for section in places for owner in named[section[at]]}))
            for at in range(len(self.paths))
        ]
