"""The kinds of fault that the project keeps having to mend."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from cochange.classify.messages import says
from cochange.common.membership import is_among
from cochange.common.memos import memoized
from cochange.common.pages.findings import Finding, Part
from cochange.history import History
from cochange.reporting.columns import file_link
from cochange.reporting.recent_work import PLAINLY_A_FIX, RecentWork
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_KINDS = {  # as a fix's subject names them, the gravest first
    "a memory error": (
        r"use[- ]after[- ]free|\buaf\b|double[- ]free|(?:buffer|heap)[- ]over(?:flow|read|run)"
        r"|out[- ]of[- ]bounds|\boob\b|memory corruption|segfault|segmentation fault|\bsegv\b"
        r"|uninitiali[sz]ed (?:memory|read|variable)"
    ),
    "a race or a deadlock": r"\braces?\b|\bracy\b|dead[- ]?lock|thread[- ]safe",
    "a leak": r"(?:memory|mem|resource|fd|connection|socket|goroutine|handle|reference) leak",
    "a regression": r"\bregression\b",
    "a crash": r"\bcrash|\bpanic|segfault|\bnpe\b|(?:null|nil)[- ]?(?:pointer|ptr|deref)",
}
_PLAIN_ATTACK = (
    r"(?:\b(?:xss|ssrf|redos)\b|denial[- ]of[- ]service|(?-i:\bDoS\b)|prototype pollution|smuggling"
    r"|(?:sql|code|command|header|crlf|smtp|shell) injection|\b(?:is|are|was|were) injectable)"
)
_ATTACK = rf"(?:{_PLAIN_ATTACK}|(?:path|directory) traversal)"
_SECURITY = (
    rf"(?i)\bcve-\d|\bghsa-|vulnerabilit|{_PLAIN_ATTACK}|security (?:fix|issue|hole|bug)"
    r"|^(?:fix\()?security\)?:"
    r"|^merge commit from fork"  # GitHub's subject for the fix of a private advisory
)
# Many a body only mentions a hole: in other code, or as what the change is not.
_ADVISORY = r"(?:cve[-: ]+\d{4}-\d|ghsa-\w{4}-)"
_CITES_ITS_ADVISORY = (
    rf"(?im)^(?:security: |{_ADVISORY}\S*\s*$|\S+/advisories/ghsa-)"
    rf"|\b(?:fix(?:e[sd])?|address(?:es)?|resolves?|closes):? {_ADVISORY}"
)
_DENIES_AN_ATTACK = rf"(?i)(?:\b(?:no|not|never|still|unlikely)|n't)\s+(?:\S+\s+){{0,6}}{_ATTACK}"
_SAYS_A_DANGER = (  # without which a "path traversal" may just be a walk along a path
    rf"(?i){_PLAIN_ATTACK}|\b(?:allow|attack|avoid|block|craft|exploit|fix|guard|malicious|mitigat"
    r"|prevent|protect|reject|risk|saniti|secur|untrusted|vulnerab)"
)
_OFFERS_SOMETHING = r"(?i)^feat|\b(?:allow|increase|introduce|option|setting|support)\b"
_LONGEST_ON_AN_ATTACK = 1000  # a longer body is a feature's, which lists all that it guards against
_ELSEWHERE = (  # than in the product, or only in how it reports or survives the fault
    r"(?i)\b(?:tests?|specs?|flaky|examples?|bench\w*|ci|fuzzers?|revert"
    r"|log|logging|messages?|document|reporting"
    r"|leak\w* (?:on|after|during|upon|when|if) (?:an? )?(?:panic|crash)\w*)\b"
)
_FEWEST_HOLES = 3  # in a year, and one more in several
_FEWEST = 5  # in a year, and one more for each further year
_LEAST_SHARE = 0.08  # of all fixes; a large project has a few of every kind
_FEWEST_IN_A_FILE, _LEAST_IN_A_FILE = 3, 1 / 3
_ADVICE = "Read them for a common cause, and for what would have caught them earlier."


def recurring_faults(review: Review) -> list[Finding]:
    """Security holes, and the gravest other kind: of the last year, or else of the last years."""
    year, years = review.last_year, review.last_years
    return [*(_holes(year) or _holes(years)), *(_gravest(year) or _gravest(years))]


def _holes(work: RecentWork) -> list[Finding]:
    """Few are enough, and their subjects seldom call them fixes."""
    rows = _in_the_product(work, work.edits[work.edits["is_focused"]])
    commits = work.history.commits[["subject", "body"]].take(rows["commit"].unique())
    closing = commits.index[_closes_a_hole(commits)]
    is_closing = rows["commit"].isin(closing)
    others = rows[rows["commit"].isin(_merged_as_such(work.history))]
    others = others[~others["change"].isin(rows["change"][is_closing])]
    largest = others["commit"][others.groupby("change")["all_lines"].idxmax()]  # no touch-up
    rows = rows[is_closing | rows["commit"].isin(largest)]
    if not work.is_lasting(set(rows["commit"].tolist()), at_least=_FEWEST_HOLES + (work.years > 1)):
        return []
    finding = _finding("Security fixes", "closed a security hole", work, rows, _SECURITY)
    if rows["commit"].isin(closing).all():
        return [finding]
    return [replace(finding, parts=[*finding.parts, " Some say so only in their merge's title."])]


@memoized
def _merged_as_such(history: History) -> pd.Series:
    """The commits of the pull requests whose title tells of a hole. It opens the merge's body."""
    merges = history.commits[history.commits["subject"].str.startswith("Merge pull request ")]
    titles = merges["body"].str.replace(r"(?s)\n.*", "", regex=True)
    is_such = _is_about_a_hole(titles)
    is_such &= ~says(titles, _ELSEWHERE, is_such)
    return history.grouping["commit"][is_among(history.grouping["change"], merges["hash"][is_such])]


def _closes_a_hole(commits: pd.DataFrame) -> np.ndarray:
    subjects, bodies = commits["subject"], commits["body"]
    is_short = (bodies.str.len() <= _LONGEST_ON_AN_ATTACK).to_numpy(bool)
    is_told = _names_an_attack(bodies, is_short & ~says(subjects, _OFFERS_SOMETHING))
    return _is_about_a_hole(subjects) | says(bodies, _CITES_ITS_ADVISORY) | is_told


def _is_about_a_hole(titles: pd.Series) -> np.ndarray:
    return says(titles, _SECURITY) | _names_an_attack(titles)


def _names_an_attack(texts: pd.Series, among: np.ndarray | None = None) -> np.ndarray:
    found = says(texts, f"(?i){_ATTACK}", among)
    found &= says(texts, _SAYS_A_DANGER, found)
    return found & ~says(texts, _DENIES_AN_ATTACK, found)


def _gravest(work: RecentWork) -> list[Finding]:
    fixes = work.edits[work.edits["is_fix"] & work.edits["is_focused"]]
    fewest = max(_FEWEST + work.years - 1, round(_LEAST_SHARE * fixes["change"].nunique()))
    fixes = _in_the_product(work, fixes)
    subjects = work.history.commits["subject"].take(fixes["commit"])
    for kind, pattern in _KINDS.items():
        rows = fixes[says(subjects, f"(?i){pattern}")]
        if work.is_lasting(set(rows["commit"].tolist()), at_least=fewest):
            return [_finding("Recurring faults", f"mended {kind}", work, rows, PLAINLY_A_FIX)]
    return []


def _in_the_product(work: RecentWork, edits: pd.DataFrame) -> pd.DataFrame:
    return edits[~says(work.history.commits["subject"].take(edits["commit"]), _ELSEWHERE)]


def _finding(topic: str, deed: str, work: RecentWork, edits: pd.DataFrame, surest: str) -> Finding:
    commits = set(edits["commit"].tolist())
    changes = work.count(commits)
    parts: list[Part] = [f"By their messages, at least {changes:,} changes in {work.period} {deed}"]
    parts += [", such as ", *work.such_as(commits, surest=surest), "."]
    is_there = [commit in work.fixes(path) for path, commit in edits[["path", "commit"]].values]
    by_path = edits.loc[is_there].groupby("path")["change"].nunique()
    if by_path.max() >= max(_FEWEST_IN_A_FILE, _LEAST_IN_A_FILE * changes):
        parts += [f" Of them, {by_path.max():,} centred on ", file_link(by_path.idxmax()), "."]
    weight = weigh(COST, work.count_of_last_year(commits))
    return Finding(topic, parts, advice=[_ADVICE], weight=weight)
