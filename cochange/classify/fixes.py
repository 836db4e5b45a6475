"""Whether a commit's message says that it mends a bug, or makes the code faster.

The patterns are in the syntax of Arrow's RE2, and are matched in lower case.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from cochange.classify.messages import LABELS, says

_LONGEST_SUBJECT, _LONGEST_BODY = 200, 1000


def _prefix(words: str) -> str:
    """A conventional prefix, or one of NumPy's or HAProxy's."""
    return rf"^\[?(?:{words})(?:/\w+)?!?(?:\([^)]*\))?!?[:\]]"


_OTHER_PREFIX = _prefix("docs?|tests?|tst|ci|chore|style|sty|refactor|feat|feature|bench")
_ISSUE = r"(?:fix(?:e[sd])? (?:issue )?#?\d+[ :.-]+)?"
_NEW_WORK = (
    rf"{LABELS}{_ISSUE}(?:clarif|improv|enhanc|add|implement|introduc|support|allow|enabl|new|mov"
    r"|refactor|renam|merg|rewr|updat|upgrad|bump|clean|document|expos|deprecat|land|initial"
    r"|streamlin|detect)\w*\b"
)
_FAULT = (
    r"(?:crash(?:es|ing)?|seg(?:mentation )?faults?|sigsegv|panics?|deadlocks?|hangs?"
    r"|(?:memory |mem|fd |resource )leaks?|use[- ]after[- ]free|double[- ]free|race conditions?"
    r"|data races?|(?:buffer|integer|stack) (?:over|under)(?:flow|run)s?|out[- ]of[- ]bounds?"
    r"|off[- ]by[- ]one|infinite (?:loop|recursion)|null[- ](?:pointer |ptr )?deref\w*|npe"
    r"|undefined behaviou?r|divi\w+ by zero|(?:data|memory) corruption)"
)
_SAYS_FIX = (
    r"(?:^|[^\w.-])(?:fix(?:e[sd]|ing)?|bug ?fix(?:es)?|hotfix|regression)\b"
    r"|\b(?:a|the) bug\b|\bbug(?: #?\d|:)|\bunbreak"
)
_HINTS_AT_FIX = (
    rf"\b{_FAULT}\b|\b(?:incorrect(?:ly)?|wrong(?:ly)?|broken|erroneous(?:ly)?|correctly|properly"
    rf"|uninitiali[sz]ed|leak(?:s|ing)?)\b|{LABELS}(?:correct|repair)\w*\b"
    r"|\b(?:avoid|prevent)\w* (?:\S+ ){0,3}(?:\w*flow|race|error|exception|failure|null)"
    r"|\b(?:do not|don't) (?:fail|throw|lose|abort|overwrite|clobber)"
)
_BODY_SAYS_FIX = (
    r"(?m)^type: fix\b|\bfix(?:e[sd])? (?:this|that|it) by\b|\bto fix (?:this|that|it)\b"
    r"|\b(?:this|the) (?:patch |commit |change )?fixes (?:a|an|the|this|that|it)\b"
    rf"|\b(?:caus|lead|led|result|trigger|avoid|prevent|fix)\w*\s+(?:\S+\s+){{0,3}}{_FAULT}\b"
)
# What a subject can fix without changing what the code does.
ONLY_WORDS = (
    r"(?i)\b(?:typos?|spelling|misspell\w*|grammar|wording|comments?|docs?|doc-?(?:string|block)s?"
    r"|(?:java|php|js|go|rust)docs?"
    r"|documentation|descriptions?|readme|changelog|man ?pages?|copyright)\b"
)
_NO_BUG = (
    rf"{ONLY_WORDS}|\b(?:indent\w*|white ?spaces?|lint\w*|enhancement|misra"
    r"|(?:code|coding) style|checkstyle|style (?:issues?|errors?)|pep ?8|flake8|clippy|jshint|mypy"
    r"|sonar\w*|log(?:ging)? messages?"
    r"|eslint|rubocop|warn(?:ing)?s?|nits?|review|feedback|unused|merge|rebase|conflicts?)\b"
    r"|\bfix\w* (?:[\w-]+ ){0,2}(?:(?:unit ?)?tests?|specs?|ci|examples?|style|formatting|format"
    r"|typings?|types|naming|names?|imports?)(?: *[(#,.]|$| for| and| after)"
    r"|incompatible-pointer-types|sign-co(?:mpare|nversion)|implicit-fallthrough|cast-align"
    r"| -w[a-z]+-|\bfixed[- ](?:size|point|length|width|number)|\bregression tests?"
    rf"|{LABELS}(?:(?:minor|small|more|some) )?fix(?:e[sd])?(?: ?ups?)?\W*$"
)

_SPEED = r"(?:perf|performance|throughput|speed)"
_COST = (
    r"(?:overhead|latency|alloc(?:ation)?s?|cop(?:y|ies|ying)|contention|cache misses"
    r"|(?:memory|cpu) (?:use|usage|footprint|consumption))"
)
_SLOWER = (
    rf"{_SPEED} (?:regression|degradation|drop|hit|bug|bottleneck)s?|slow-?downs?|slowness"
    r"|quadratic (?:time|behaviou?r|complexity|run ?time|performance)"
)
_SAYS_FASTER = (
    rf"\b(?:spee?d(?:s|ing)?[ -]?ups?|speed \w+ up|faster|more efficient(?:ly)?|{_SLOWER}"
    rf"|{_SPEED} (?:improvement|fix|issue|problem|optimi[sz]ation|boost|tuning|tweak|gain)\w*"
    rf"|(?:improv|better|fix|increas|boost|enhanc|tun)\w* (?:\S+ ){{0,4}}(?:{_SPEED}|efficiency)"
    rf"|for (?:better )?{_SPEED}|(?:add|use|implement)\w* (?:an? )?(?:fast[- ]?path|optimi[sz]ed)"
    rf"|(?:reduc|fewer|less|lower|minimi[sz])\w* (?:\S+ ){{0,3}}{_COST}"
    rf"|(?:avoid|remov|eliminat)\w* (?:an? )?(?:unnecessary|unneeded|needless|redundant|extra) "
    rf"(?:\S+ )?{_COST})\b"
    rf"|(?:{LABELS}|\b(?:and|further|slightly|micro)[ -])(?:optimi[sz](?:e[sd]?|ing)"
    r"|vectori[sz]e) \S"
    rf"|{LABELS}(?:[\w/-]+ ){{1,3}}optimi[sz]ations?\W*$"
)
_BODY_SAYS_FASTER = (
    r"\b\d+(?:\.\d+)? ?(?:%|x|times) (?:faster|speed-?up|perf\w* (?:improvement|gain|boost))"
    rf"|\b(?:improves|increases|boosts) (?:the )?{_SPEED}\b"
)
# Code that is smaller, a quicker build or test, and speed that is only kept or measured.
_NOT_FASTER = (
    r"\b(?:(?:binary|code|file|bundle|for) ?size|bytes|(?:de)?bloat\w*|builds?|compile[- ]times?"
    r"|(?:generated|amount of) code"
    r"|test\w*|bench\w*|ci|docs?|typos?|revert\w*|warnings?|counters?|imports?)\b|\(-\d+ ?b\)"
    rf"|\b(?:without|no) (?:\S+ ){{0,2}}(?:{_SPEED}|slow)|\b(?:link|port|fan|clock|bus|cpu) speed"
    r"|\boptimi[sz]\w+ (?:out|away|flags?|options?|levels?)|\bfail\w* faster"
    r"|\b(?:disabl|remov|drop)\w* (?:\S+ ){0,3}optimi[sz]"
)


def purposes(subjects: pd.Series, bodies: pd.Series) -> list[tuple[str, str, np.ndarray]]:
    """The kind, the reason and the commits of each rule, the surest first."""
    subjects = subjects.str.slice(0, _LONGEST_SUBJECT).str.lower()
    bodies = bodies.str.slice(0, _LONGEST_BODY).str.lower()

    def said(pattern: str, among: np.ndarray | None = None) -> np.ndarray:
        return says(subjects, pattern, among)

    is_open, is_new_work = ~said(_OTHER_PREFIX), said(_NEW_WORK)
    called_fix = said(_prefix("fix|bug|bugfix|hotfix"))
    called_faster = said(_prefix("perf|performance")) | said(_SAYS_FASTER, is_open & ~called_fix)
    called_faster |= said(rf"\b(?:{_SLOWER}|performance)\b", called_fix)
    called_fix |= said(f"{_SAYS_FIX}|{_HINTS_AT_FIX}", ~is_new_work)
    was_slower = says(bodies, rf"\b(?:fix|introduc|caus)\w*\s+(?:\S+\s+){{0,3}}(?:{_SLOWER})")
    told_faster = was_slower | (~called_fix & says(bodies, _BODY_SAYS_FASTER))
    told_fix = ~is_new_work & says(bodies, _BODY_SAYS_FIX)
    may_be_bug = is_open & ~said(_NO_BUG, called_fix | told_fix)
    may_be_speed = ~said(_NOT_FASTER, called_faster | told_faster)
    return [
        ("performance", "its subject says so", may_be_speed & called_faster),
        ("performance", "its message says so", may_be_speed & is_open & ~is_new_work & told_faster),
        ("fix", "its subject says so", may_be_bug & called_fix),
        ("fix", "its message says so", may_be_bug & told_fix),
    ]
