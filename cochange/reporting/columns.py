"""The columns that several of the review's tables show."""

from cochange.common.pages.tables import COUNT, DATE, PATH, PERCENT, TEXT, Column, Form

FILE = Column("path", "File", PATH)
COMMITS = Column("commits", "Commits", COUNT)
OWNER = [Column("owner", "Owner", TEXT), Column("owner_share", "Owner's share", PERCENT)]
HOTSPOT = [COMMITS, Column("lines", "Lines", COUNT), Column("authors", "People", COUNT), *OWNER]

PAIR = [Column("file_a", "File", PATH), Column("file_b", "Partner", PATH)]
SHARED = Column("shared", "Shared commits", COUNT)
CONFIDENCES = [
    Column("confidence_ab", "Of the file's", PERCENT),
    Column("confidence_ba", "Of the partner's", PERCENT),
]
Q_VALUE = Column("q_value", "q", Form("{:.1g}".format))
LAST_SHARED = Column("last_shared", "Last", DATE)
