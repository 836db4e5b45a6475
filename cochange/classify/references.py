"""The ways in which a message names the commit that it mends. The syntax suits RE2 and `re`."""

_HASH = r"(?:\S*/commits?/)?(?P<hash>[0-9a-f]{7,64})\b"
_REQUEST = r"(?:#|!|gh-|\S*/pull/|\S*/merge_requests/)(?P<request>\d+)\b"

TRAILER = (
    r"(?im)^[ \t]*(?:fixes|(?:introduced|caused|broken|regressed)-(?:by|in)):?[ \t]+"
    rf"(?:commit:? )?{_HASH}(?:\s+\(?\"(?P<subject>[^\n]+)\")?"
)
_NAMED = (
    r":?\s+(?:(?:the|my|a)\s+(?:changes?|fix|refactor\w*)\s+(?:made\s+)?(?:in|from|of|for)\s+)?"
    rf"(?:(?:the\s+)?(?:commit|change|PR|pull\s+request):?\s+)?[`(]?(?:{_HASH}|{_REQUEST})"
)
_BLAME = (
    r"(?:regression|breakage|fallout|slowdown)s?\s+(?:from|in|since|after)"
    r"|(?:(?:regression|bug|issue|problem)\s+(?:\w+\s+)?introduced|caused|broken?|regressed)"
    r"\s+(?:\w+\s+)?(?:in|by|with|since)"
)
BLAMES = rf"(?i)\b(?:{_BLAME}){_NAMED}"  # only a fix says this
IN_PROSE = rf"(?i)\b(?:{_BLAME}|introduced\s+(?:\w+\s+)?(?:in|by|with)|bug\s+(?:from|in)){_NAMED}"
REVERTED = rf"(?i)\bThis reverts (?:commit )?{_HASH}"
REVERTS_IN_PROSE = rf"(?i)\brevert(?:s|ing)?\s+(?:commits?\s+)?{_HASH}"
QUOTES_REVERTED = r'^Revert "(?P<subject>.+)"'
CLOSES = r"(?i)\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):?\s+#(?P<issue>\d+)\b"
# The message of a squashed request lists the reverts inside it too, so its subject must agree.
SAYS_REVERT = r"(?i)^(?:\S+ )?revert"
SAYS_REAPPLY = r"(?i)\brevert\W+revert\b"
