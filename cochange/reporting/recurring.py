"""The kind of fault that the project keeps having to mend."""

from __future__ import annotations

from cochange.classify.messages import says
from cochange.common.pages.findings import Finding, Part
from cochange.reporting.columns import file_link
from cochange.reporting.recent_work import RecentWork
from cochange.reporting.subject import Review
from cochange.reporting.weights import COST, weigh

_KINDS = {  # as a fix's subject names them, the gravest first
    "a security hole": (
        r"\bcve-\d|\bghsa-|vulnerab|(?:sql|code|command|header|crlf) injection|\bxss\b|\bredos\b"
        r"|prototype pollution|(?:path|directory) traversal"
    ),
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
_ELSEWHERE = (  # than in the product, or only in how it reports the fault
    r"(?i)\b(?:tests?|specs?|flaky|examples?|bench\w*|ci|fuzzers?|revert"
    r"|log|logging|messages?|document|reporting)\b"
)
_FEWEST = 5  # in a year, and one more for each further year
_LEAST_SHARE = 0.08  # of all fixes; a large project has a few of every kind
_FEWEST_IN_A_FILE, _LEAST_IN_A_FILE = 3, 1 / 3
_ADVICE = "Read them for a common cause, and for what would have caught them earlier."


def recurring_faults(review: Review) -> list[Finding]:
    """The gravest kind with many fixes in the last year, or else in the last years."""
    return _gravest(review.last_year) or _gravest(review.last_years)


def _gravest(work: RecentWork) -> list[Finding]:
    rows = work.edits[work.edits["is_fix"] & work.edits["is_focused"]]
    subjects = work.history.commits["subject"].take(rows["commit"])
    is_in_the_source = ~says(subjects, _ELSEWHERE)
    fewest = max(_FEWEST + work.years - 1, round(_LEAST_SHARE * rows["change"].nunique()))
    for kind, pattern in _KINDS.items():
        own = rows[says(subjects, f"(?i){pattern}", is_in_the_source)]
        fixes = set(own["commit"].tolist())
        if not work.is_lasting(fixes, at_least=fewest):
            continue
        parts: list[Part] = [
            f"By their messages, at least {work.count(fixes):,} changes in {work.period} mended "
            f"{kind}, such as ",
            *work.such_as(fixes),
            ".",
        ]
        is_there = [commit in work.fixes(path) for path, commit in own[["path", "commit"]].values]
        by_path = own.loc[is_there].groupby("path")["change"].nunique()
        if by_path.max() >= max(_FEWEST_IN_A_FILE, _LEAST_IN_A_FILE * work.count(fixes)):
            parts += [f" Of them, {by_path.max():,} centred on ", file_link(by_path.idxmax()), "."]
        weight = weigh(COST, work.count_of_last_year(fixes))
        return [Finding("Recurring faults", parts, advice=[_ADVICE], weight=weight)]
    return []
