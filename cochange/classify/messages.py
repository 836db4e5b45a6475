"""What a commit's subject says that it does.

The patterns are narrow on purpose: "Release the lock" is no release, and "Fix the formatting of
dates" is a fix. They are in the syntax of Arrow's RE2, which has no look-arounds.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cochange.common.process.other_core import cores

# A label such as "chore(deps): ", "[ci] " or "MAINT: ", and a pull request's number.
LABELS = r"^(?:\[[^\]]*\]:? *|[\w/.,* -]{1,30}(?:\([^)]*\))?!?: +)*"
_END = r"(?: *[(\[][^)\]]*[)\]])*[.! ]*$"
_NUMBER = r"v?\d+\.\d+[\w.+-]*"
_FIX = r"(?:(?:fix|fixe[sd]|fixing|correct|improve|update|clean ?up|minor|more|some|small|a) )*"
_FORMATTER = (
    r"(?:black|isort|prettier|clang[- ]format|gofmt|gofumpt|goimports|rustfmt|(?:cargo|go) fmt"
    r"|ruff format|yapf|autopep8|spotless(?:apply)?|google-java-format|(?:the |code )?formatter)"
)
_STYLE = (
    r"(?:(?:code |coding )?(?:style|formatting)|white ?spaces?|trailing (?:white ?)?spaces?"
    r"|indentation|line endings|pep ?8|flake8|lint(?:ing)?|cs|coding standards?)"
)
_PATTERNS = {
    "housekeeping": [
        LABELS + r"(?:update|add|remove|new|sync)\w* (?:[\w-]+ ){0,3}(?:sponsors?|backers?)"
        r"(?: (?:list|logos?|links?|images?))?(?: (?:in|to|from) readme\S*)?" + _END,
        r"^(?:chore|docs)(?:\([^)]*\))?: .*\b(?:sponsor|backer)",
        LABELS
        + r"(?:update|bump|add|fix)\w* (?:[\w-]+ ){0,2}(?:copyright|licen[cs]e (?:year|header))",
    ],
    "release": [
        LABELS
        + rf"(?:(?:release[sd]?|releasing|version|tag|publish):? )*(?:\S+[ @-])?v?\d+\.\d+\.\d+"
        rf"(?:[-.]?(?:alpha|beta|rc|pre|dev)[.\d]*)? release{_END}",
        LABELS
        + rf"(?:(?:release[sd]?|releasing|version|tag|publish):? )+(?:\S+[ @])?{_NUMBER}{_END}",
        rf"^{_NUMBER}{_END}",
        r"^\W*(?:release[ -](?:\S+ )?(?:version )?|cut |set release date for "
        r"|prepar\w+ (?:an? |(?:to|for) (?:\(pre\) )?release[:,]? )"
        r"|start (?:work on|development of) (?:\S+ )?|bump (?:version to `|to dev version ))"
        rf"{_NUMBER}(?:`| release| :\w+:)?{_END}|^{_NUMBER} release prep",
        r"^releaser?(?:\([^)]*\))?: .*\d+\.\d+|^\[maven-release-plugin\]",
        r"^chore\(release\)|^chore: (?:release|publish)" + _END,
        LABELS + r"(?:bump|increment|update|set|add|change|start)\w* "
        r"(?:the |next |new |dev |development |snapshot |release |package |project )*versions?"
        r"(?: numbers?)?(?::? (?:to |for |from )?(?:v?\d|release|next).*)?" + _END,
        LABELS + rf"(?:automated )?version bump|{LABELS}bump(?:ed)? (?:to )?{_NUMBER}{_END}",
        LABELS + rf"prepar\w+ (?:for |the |repository for )*(?:release|next development|{_NUMBER})"
        rf"(?::? (?:release|iteration|version|of|{_NUMBER}))*{_END}",
    ],
    "dependencies": [
        r"^(?:chore|build|fix|ci)\((?:dev-?)?deps(?:-dev)?\)",
        LABELS + r"(?:bump|update|upgrade)\w* \S+ (?:requirement )?from \S*\d\S* to \S*\d",
        LABELS + r"(?:bump|update|upgrade)\w* (?:all |dev |the |non-major )*"
        r"(?:deps|dependencies|lock ?file|dependency \S+ to \S+)" + _END,
        LABELS + r"(?:upgrade?|bump)\w* to (?:[a-z][\w-]* ){1,3}v?\d[\w.-]*" + _END,
        LABELS + rf"sync (?:[\w-]+ ){{1,4}}(?:to|with) (?:[a-z]+ ?)?{_NUMBER}{_END}",
        r"pre-commit autoupdate",
    ],
    "formatting": [
        r"^(?:style|sty)(?:\([^)]*\))?: ",
        LABELS + rf"(?:(?:re-?)?run|ran|apply|applied|(?:re)?format\w*(?: \w+)* (?:with|using)) "
        rf"{_FORMATTER}(?: (?:on|over|to|across) .*| formatting)?{_END}",
        LABELS + rf"{_FIX}(?:remove )?(?:{_STYLE}|{_FORMATTER})"
        rf"(?: (?:fix(?:es)?|errors?|issues?|warnings?|clean ?ups?|changes?|only))?{_END}",
        LABELS
        + r"(?:re-?format\w*|formats?|fmt)(?: (?:the|all|code|codebase|files?|sources?))*"
        + _END,
        LABELS + r"(?:run|apply) (?:modernize|go fix|pyupgrade|(?:eslint|ruff|clippy)\b.*--fix)",
        r"auto fixes from pre-commit",
    ],
    "comments": [
        LABELS + rf"{_FIX}(?:add |remove |clarify )?(?:(?:typos?|spelling) in (?:a |the )?)?"
        rf"(?:code )?(?:comments?|docstrings?|javadocs?)(?: typos?)?{_END}",
        LABELS + rf"{_FIX}(?:typos|spelling|misspellings)(?: and (?:grammar|typos))?"
        rf"(?: (?:issues|errors|mistakes))?{_END}",
    ],
}
_BY_KIND = {kind: "|".join(patterns) for kind, patterns in _PATTERNS.items()}
_LONGEST = 200
_BYTES_PER_THREAD = 2**21


def says(subjects: pd.Series, pattern: str, among: np.ndarray | None = None) -> np.ndarray:
    """Whether the pattern is found in each subject. pandas' own way takes many times as long.

    Only the rows that the mask ``among`` keeps are searched, and the others say nothing.
    """
    if among is not None:
        found = np.zeros(len(subjects), bool)
        found[among] = says(subjects[among], pattern)
        return found
    texts = pa.array(subjects, pa.large_string())
    if isinstance(texts, pa.ChunkedArray):  # Arrow would compile the pattern for each chunk
        texts = texts.combine_chunks()

    def search(part: pa.Array) -> np.ndarray:
        found = pc.match_substring_regex(part, pattern)
        return found.fill_null(False).to_numpy(zero_copy_only=False)

    threads = min(cores(), texts.nbytes // _BYTES_PER_THREAD)
    if threads < 2:
        return search(texts)
    step = len(texts) // (2 * threads) + 1  # later messages are longer, so each takes two parts
    with ThreadPoolExecutor(threads) as pool:
        parts = (texts[start : start + step] for start in range(0, len(texts), step))
        return np.concatenate(list(pool.map(search, parts)))


def kinds_of_messages(subjects: pd.Series) -> np.ndarray:
    """The chore that each subject announces, or ""."""
    plain = subjects.str.slice(0, _LONGEST).str.lower()
    found = [says(plain, pattern) for pattern in _BY_KIND.values()]
    return np.select(found, list(_BY_KIND), "").astype(object)
