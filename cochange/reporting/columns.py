"""The columns that several of the review's tables show, and the links in its findings."""

from collections.abc import Iterable
from dataclasses import dataclass

from cochange.common.defaults import ALPHA
from cochange.common.pages.addresses import FILE_ANCHOR, address
from cochange.common.pages.findings import Code, Link
from cochange.common.pages.tables import COUNT, DATE, PERCENT, TEXT, Column, Form

_PARTNER = "&partner="
_WITHOUT = "without="

PERSON = Form(str, "text", link=f"#{_WITHOUT}")
FILE_PATH = Form(str, "path", link=FILE_ANCHOR)
FILE = Column("path", "File", FILE_PATH)
COMMITS = Column("commits", "Commits", COUNT)
ALL_COMMITS = COMMITS._replace(meaning="all that edited it, of any size, inherited ones too.")
PEOPLES_COMMITS = COMMITS._replace(meaning="without those that bots made or git blame ignores.")
PAIRED_COMMITS = COMMITS._replace(
    meaning="those that count for pairs: its own, without the largest (see Method)."
)
ASK = Column("ask", "Ask", PERSON, "the person who knows it best among those who are still around.")
OWNER = [Column("owner", "Owner", PERSON), Column("owner_share", "Owner's share", PERCENT)]
HOTSPOT = [COMMITS, Column("lines", "Lines", COUNT), Column("authors", "People", COUNT), *OWNER]

PAIR = [  # either name leads to the pair's commits
    Column("file_a", "File", FILE_PATH._replace(then=(_PARTNER, "file_b"))),
    Column("file_b", "Partner", FILE_PATH._replace(then=(_PARTNER, "file_a"))),
]
SHARED = Column("shared", "Shared commits", COUNT)
SHARED_CHANGES = Column(
    "shared_changes",
    "Shared changes",
    COUNT,
    "a pull request is one change, and a cherry-pick or a revert is none.",
)
RECENT_CHANGES = Column("recent_changes", "Changes last year", COUNT)
STATUS = Column(
    "status",
    "Status",
    TEXT,
    "stopped if both files still change, but no longer together; "
    "dormant if they have changed too little lately to tell.",
)
CONFIDENCES = [
    Column("confidence_ab", "Of the file's", PERCENT, "the share of its commits that are shared."),
    Column("confidence_ba", "Of the partner's", PERCENT),
]
Q_VALUE = Column(
    "q_value",
    "q",
    Form("{:.1g}".format),
    f"under {ALPHA} means that the two meet more often than chance explains.",
)
LAST_SHARED = Column("last_shared", "Last", DATE)
JACCARD_MEANING = "of the changes to either of the two, the share that edited both."


def file_link(path: str) -> Code:
    """A path in a finding, which opens that file on the map."""
    return Code(path, link=FILE_ANCHOR)


@dataclass(frozen=True)
class PairLink(Link):
    """What `pair_link` makes. The map always draws these ``files`` and their line."""

    files: tuple[str, str]


def pair_link(words: str, file: str, partner: str) -> PairLink:
    """Words in a finding that lead to the commits which two files share."""
    return PairLink(words, address(FILE_ANCHOR, file) + address(_PARTNER, partner), (file, partner))


def leaving_link(words: str, people: Iterable[str]) -> Link:
    """Words in a finding that lead to what would be exposed if these people left."""
    return Link(words, "#" + "&".join(address(_WITHOUT, name) for name in people))
