"""Which names and addresses are one person, and which are no person at all.

Two identities merge only on strong evidence: the same address, the same full name, or the same GitHub login. A name or
an address that many people use is no evidence. Identities that a mailmap gives different names never merge.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from cochange.common.schemas import make_table
from cochange.history import ALIASES, CREDITS, History
from cochange.mining.identity.mailmap import Mailmap

_GENERIC = re.compile(
    r"|root|ubuntu|debian|centos|fedora|admin|administrator|system administrator|user|username|user name|default user"
    r"|ec2 user|ec2 default user|cloud user|azureuser|vagrant|pi|jovyan|docker|vscode|node|runner|builder|build|test"
    r"|test user|dev|developer|unknown|unknown author|no author|no name|anonymous|nobody|none|null|me|you|your name"
    r"|name|first last|firstname lastname|your email|email|example|guest|owner|localhost"
    r"|noreply|no reply|donotreply|devnull"
)
_NOREPLY = re.compile(r"(?:(\d+)\+)?([^@]+)@users\.noreply\.github\.com")
_BOT_NAME = re.compile(
    r"(?i:\[bot\]|[-_ ](?:ro)?bot$|^(?:ro)?bot$|^(?:dependabot|renovate|greenkeeper|github[- ]actions?|pre-commit[- ]ci"
    r"|snyk|imgbot|codecov|mergify|semantic-release|weblate|transifex)\b|^(?:jenkins|travis[- ]ci|gitlab[- ]ci|copilot"
    r"|buildbot|bors|homu|tensorflower gardener|meeseeksmachine)$)|[a-z]Bot$"
)
_BOT_EMAIL = re.compile(
    r"(?i)\[bot\]@|^(?:actions?@github\.com|noreply@anthropic\.com|cursoragent@cursor\.com)$"
)
_CO_AUTHOR = re.compile(r"(?im)^[ \t*>-]*co-authored-by:[ \t]*([^<\n]*)(?:<([^>\n]*)>)?")
_MAY_CREDIT = re.compile(r"-(?i:authored-by:)")
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ð": "d", "þ": "th"}
)
_SHARED_ADDRESS_NAMES = 4


def is_bot(name: str, email: str) -> bool:
    """Whether an identity is a program's."""
    return bool(_BOT_NAME.search(name) or _BOT_EMAIL.search(email))


def co_authors(message: str) -> list[tuple[str, str]]:
    """(name, address) from each Co-authored-by line, wherever it stands. The address may be empty."""
    if not _MAY_CREDIT.search(message):
        return []
    found = (
        (name.strip().strip('"'), email.strip()) for name, email in _CO_AUTHOR.findall(message)
    )
    return [(name, email) for name, email in found if name or email]


@functools.lru_cache(maxsize=2**16)
def folded(name: str) -> str:
    """A name without its case, accents and punctuation, and with "Last, First" turned round."""
    if name.count(",") == 1:
        name = " ".join(reversed(name.split(",")))
    letters = unicodedata.normalize("NFKD", name.casefold()).translate(_PLAIN_LETTERS)
    plain = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
    return " ".join(re.sub(r"[\s!-/:-@\[-`{-~’]", " ", plain).split())


def _is_full(name: str) -> bool:
    unspaced = len(name) > 1 and unicodedata.east_asian_width(name[0]) == "W"
    return not _GENERIC.fullmatch(name) and (
        unspaced or sum(len(word) > 1 for word in name.split()) > 1
    )


class _Identity(NamedTuple):
    label: str  # the person it has been taken for so far
    name: str
    email: str
    commits: int
    pinned: bool  # a mailmap gave it its name


def _evidence(one: _Identity, shared: set[str], logins: set[str]) -> Iterator[tuple[str, str]]:
    name, (local, at, _) = folded(one.name), one.email.partition("@")
    if at and not _GENERIC.fullmatch(folded(local)) and one.email not in shared:
        yield "same address", one.email
    if _is_full(name):
        yield "same full name", name
    if github := _NOREPLY.fullmatch(one.email):
        yield from (("same GitHub login", part) for part in github.groups() if part)
    if (
        (login := one.name.lower()) in logins
        and not login.isdigit()
        and not _GENERIC.fullmatch(name)
    ):
        yield "same GitHub login", login


def _shared_addresses(identities: list[_Identity]) -> set[str]:
    """Addresses, such as a team's or an importer's, that several people with unrelated full names commit under."""
    names = defaultdict(set)
    for one in identities:
        if _is_full(name := folded(one.name)):
            names[one.email].add(name)
    return {
        email
        for email, used in names.items()
        if len(used) >= _SHARED_ADDRESS_NAMES
        and 2 * max(Counter(word for name in used for word in set(name.split())).values())
        <= len(used)
    }


def _group(identities: list[_Identity], *, merge: bool) -> tuple[list[list[int]], dict[int, str]]:
    """The positions of each person's identities, and why each identity joined another."""
    groups = [[position] for position in range(len(identities))]
    reasons: dict[int, str] = {}
    shared = _shared_addresses(identities)
    logins = {github[2] for one in identities if (github := _NOREPLY.fullmatch(one.email))}

    def pins(group: list[int]) -> set[str]:
        return {identities[member].name for member in group if identities[member].pinned}

    certain = [[("", one.label), ("mailmap", f"{one.name}\0{one.email}")] for one in identities]
    for keys, one in zip(certain, identities, strict=True):
        keys += [("mailmap", one.name)] * one.pinned
    likely = [list(_evidence(one, shared, logins)) for one in identities] if merge else []
    for sure, evidence in [(True, certain), (False, likely)]:
        first: dict[tuple[str, str], int] = {}
        for position, keys in enumerate(evidence):
            for key in keys:
                ours, theirs = groups[position], groups[earlier := first.setdefault(key, position)]
                if ours is not theirs and (sure or len(pins(ours) | pins(theirs)) < 2):
                    theirs += ours
                    for member in ours:
                        groups[member] = theirs
                    reasons.setdefault(position, key[0])
                    reasons.setdefault(earlier, key[0])
    return list({id(group): sorted(group) for group in groups}.values()), reasons


def _display_name(members: list[_Identity]) -> str:
    uses: Counter[str] = Counter()
    for one in members:
        uses[one.name] += one.commits
    pinned = {one.name for one in members if one.pinned}
    plain = {name: folded(name) for name in uses}
    best = max(
        sorted(uses),
        key=lambda n: (n in pinned, _is_full(plain[n]), not _GENERIC.fullmatch(plain[n]), uses[n]),
    )
    return best or members[0].email or "unknown"


def identify(history: History, mailmap: Mailmap, *, merge: bool) -> History:
    """The History with each person under one name, and the merges recorded in its ``aliases``."""
    aliases = history.aliases.sort_values(
        ["commits", "name", "email"], ascending=[False, True, True]
    )
    labels, names, emails, commits, earlier = (aliases[column].tolist() for column in ALIASES)
    identities, by_mailmap = [], set()
    for position, (label, name, email) in enumerate(zip(labels, names, emails, strict=True)):
        proper = mailmap.lookup(name, email)
        if proper is None and earlier[position] == "mailmap":
            proper = re.sub(r" <[^<>]*>$", "", label.partition("\0")[0]), ""
        if proper:
            by_mailmap.add(position)
            name, email = proper[0] or name, proper[1] or email
        identities.append(
            _Identity(label, name, email.lower(), commits[position], bool(proper and proper[0]))
        )
    groups, reasons = _group(identities, merge=merge)
    shown = [_display_name([identities[member] for member in group]) for group in groups]
    uses, taken = Counter(shown), Counter[str]()
    person: dict[str, str] = {}
    for group, name in zip(groups, shown, strict=True):
        name += f" <{identities[group[0]].email}>" * (uses[name] > 1)
        taken[name] += 1
        person |= {
            labels[member]: name + f" ({taken[name]})" * (taken[name] > 1) for member in group
        }
    why = [
        "mailmap" if at in by_mailmap else earlier[at] or reasons.get(at, "")
        for at in range(len(labels))
    ]
    aliases = aliases.assign(author=[person[label] for label in labels], reason=why)
    return rename_authors(
        history, person, aliases=make_table(ALIASES, aliases.sort_values("author", kind="stable"))
    )


def rename_authors(history: History, names: dict[str, str], **tables: object) -> History:
    """The History with its authors renamed, and ``tables`` put in. Those who now share a name add up their shares."""

    def renamed(table: str) -> object:
        frame = getattr(history, table)
        codes, labels = frame["author"].factorize()
        return frame.assign(
            author=labels.map(lambda label: names.get(label, label)).astype("str").take(codes)
        )

    credits = (
        make_table(CREDITS, renamed("credits"))
        .groupby(["commit", "author"], as_index=False)["share"]
        .sum()
    )
    return replace(
        history, commits=renamed("commits"), credits=make_table(CREDITS, credits), **tables
    )  # type: ignore[arg-type]


def find_person(history: History, name: str) -> set[str]:
    """The people whom ``name`` names: as the History spells them, or by any of their aliases or addresses."""
    people = {*history.credits["author"].unique(), *history.commits["author"].unique()}
    if name in people:
        return {name}
    plain, address = folded(name.partition("<")[0]), name.rpartition("<")[2].strip(" >").lower()
    rows = list(
        zip(
            *(history.aliases[column].tolist() for column in ("author", "name", "email")),
            strict=True,
        )
    )
    return (
        {person for person, _, email in rows if address and email.lower() == address}
        or {person for person in people if plain and folded(person) == plain}
        or {person for person, alias, _ in rows if plain and folded(alias) == plain}
    ) & people
