"""The columns that several of the review's tables show, and a file's name in a finding."""

from cochange.common.defaults import ALPHA
from cochange.common.pages.addresses import FILE_ANCHOR
from cochange.common.pages.findings import Code
from cochange.common.pages.tables import COUNT, DATE, PERCENT, TEXT, Column, Form

FILE_PATH = Form(str, "path", link=FILE_ANCHOR)
FILE = Column("path", "File", FILE_PATH)
COMMITS = Column("commits", "Commits", COUNT)
ASK = Column("ask", "Ask", TEXT, "the person who knows it best among those who are still around.")
OWNER = [Column("owner", "Owner", TEXT), Column("owner_share", "Owner's share", PERCENT)]
HOTSPOT = [COMMITS, Column("lines", "Lines", COUNT), Column("authors", "People", COUNT), *OWNER]

PAIR = [Column("file_a", "File", FILE_PATH), Column("file_b", "Partner", FILE_PATH)]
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
    """A path in a finding, which opens that file in the explorer."""
    return Code(path, link=FILE_ANCHOR)
