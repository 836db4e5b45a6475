"""Which names and addresses are one person, and which are no person at all.

Two identities merge only on strong evidence: the same address, full name, handle or
GitHub login. A name or an address that many people use is no evidence. Identities that a mailmap
gives different names never merge.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from cochange.common.schemas import make_table
from cochange.history import ALIASES, CREDITS, History
from cochange.mining.identity.mailmap import Mailmap

_GENERIC = re.compile(
    r"|root|ubuntu|debian|centos|fedora|admin|administrator|system administrator|user|username"
    r"|user name|default user|ec2 user|ec2 default user|cloud user|azureuser|vagrant|pi|jovyan"
    r"|docker|vscode|node|runner|builder|build|test|test user|dev|developer|unknown"
    r"|unknown author|no author|no name|anonymous|nobody|none|null|me|you|your name|name"
    r"|first last|firstname lastname|your email|email|example|guest|owner|localhost"
    r"|noreply|no reply|donotreply|devnull"
)
_HANDLE = re.compile(r"(?=\w{6})\w*(?:[a-z][A-Z]|[A-Za-z]\d)\w*")  # no first name looks so
_LOWER_CASE = re.compile(r"[a-z]{5,}")
_NOREPLY = re.compile(r"(?:(\d+)\+)?([^@]+)@users\.noreply\.github\.com")
_BOT_NAME = re.compile(
    r"(?i:\[bot\]|[-_ ](?:ro)?bot$|^(?:ro)?bot$"
    r"|^(?:dependabot|renovate|greenkeeper|github[- ]actions?|pre-commit[- ]ci"
    r"|snyk|imgbot|codecov|mergify|semantic-release|weblate|transifex)\b"
    r"|\brenovate$|\bauto-?fix(?:er)?\b|^(?:copilot|sourcery ai)\b"
    r"|^(?:jenkins|travis[- ]ci|gitlab[- ]ci"
    r"|buildbot|bors|homu|tensorflower gardener|meeseeksmachine)$"
    r"|^automat(?:ed|ic|ion)\b|[-_ ]automation$|\bversion[- ]bump|releaser$|\bservice account$"
    r"|^auto[- ]?(?:release|commit|merge|format|deploy|update|build)\w*$"
    r"|[-_ ](?:builds|buildmaster|build (?:server|agent|service)|pipelines?)$)"
    r"|[a-z]Bot$|^CI$|[a-z][-_ ]CI$"
)
_BOT_EMAIL = re.compile(
    r"(?i)\[bot\]@|-(?:bot|agent)@|^(?:bot|buildbot|automation)@|^actions?@github\.com$"
    r"|^(?:no-?reply|claude|codex)@(?:anthropic|openai)\.com$"
    r"|^(?:cursoragent@cursor|amp@ampcode)\.com$|^\d+\+(?:copilot|claude)@users\.noreply\."
)
_CO_AUTHOR = re.compile(r"(?im)^[ \t*>-]*co-authored-by:[ \t]*([^<\n]*)(?:<([^>\n]*)>)?")
CO_AUTHOR_MARK = "(?i)-authored-by:"  # a message without it need not be searched
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "ð": "d", "þ": "th"}
)
_SHARED_ADDRESS_NAMES = 4
_RARE = 5  # times fewer commits
_MOST_SLIPS = 10  # commits; more under one name and address are a habit


def is_bot(name: str, email: str) -> bool:
    """Whether an identity is a program's."""
    return bool(_BOT_NAME.search(name) or _BOT_EMAIL.search(email))


def co_authors(message: str) -> list[tuple[str, str]]:
    """(name, address) from each Co-authored-by line, wherever it is. The address may be empty."""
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
    """Whether a folded name has two words, or is in a script that writes full names as one."""
    if _GENERIC.fullmatch(name):
        return False
    is_unspaced = len(name) > 1 and unicodedata.east_asian_width(name[0]) == "W"
    return is_unspaced or sum(len(word) > 1 for word in name.split()) > 1


class _Identity(NamedTuple):
    label: str  # the person it has been taken for so far
    name: str
    email: str
    commits: int
    pinned: bool  # a mailmap gave it its name


_Clue = tuple[str, str]  # a reason to merge, and the value that two identities must share


def _certain_clues(one: _Identity) -> list[_Clue]:
    clues = [("", one.label), ("mailmap", f"{one.name}\0{one.email}")]
    if one.pinned:
        clues.append(("mailmap", one.name))
    return clues


def _is_handle(one: _Identity) -> bool:
    """Whether a name looks like no first name, or is in lower case and part of its address."""
    is_in_address = _LOWER_CASE.fullmatch(one.name) and one.name in one.email
    return bool(is_in_address or _HANDLE.fullmatch(one.name))


def _likely_clues(one: _Identity, shared: set[str], logins: set[str]) -> Iterator[_Clue]:
    name = folded(one.name)
    mailbox, at_sign, _ = one.email.partition("@")
    is_own = one.email not in shared and not _BOT_NAME.search(one.name)  # a bot may borrow one
    if at_sign and is_own and not _GENERIC.fullmatch(folded(mailbox)):
        yield "same address", one.email
    if _is_full(name):
        yield "same full name", name
        yield "same handle", name.replace(" ", "")
    elif _is_handle(one) and not _GENERIC.fullmatch(name.rstrip("0123456789 ")):
        yield "same handle", name
    if github := _NOREPLY.fullmatch(one.email):
        yield from (("same GitHub login", part) for part in github.groups() if part)
    login = one.name.lower()
    if login in logins and not login.isdigit() and not _GENERIC.fullmatch(name):
        yield "same GitHub login", login


def _shared_addresses(identities: list[_Identity]) -> set[str]:
    """Addresses, such as a team's, that several people with unrelated full names commit under."""
    names_by_address = defaultdict(set)
    for one in identities:
        name = folded(one.name)
        if _is_full(name):
            names_by_address[one.email].add(name)
    return {
        address
        for address, names in names_by_address.items()
        if len(names) >= _SHARED_ADDRESS_NAMES and _are_unrelated(names)
    }


def _borrowed(identities: list[_Identity]) -> set[_Identity]:
    """Those that pair someone's full name with the address of another, as a squash can do.

    The name mostly has another address, the pairing is rare, and the two names share no word.
    """
    main_user: dict[str, _Identity] = {}
    main_address: dict[str, str] = {}
    for one in sorted(identities, key=lambda one: -one.commits):
        if _is_full(name := folded(one.name)):
            main_user.setdefault(one.email, one)
            main_address.setdefault(name, one.email)
    return {
        one
        for one in identities
        if main_address.get(name := folded(one.name), one.email) != one.email
        and one.commits <= min(_MOST_SLIPS, main_user[one.email].commits / _RARE)
        and set(name.split()).isdisjoint(folded(main_user[one.email].name).split())
    }


def _logins(identities: list[_Identity]) -> set[str]:
    return {github[2] for one in identities if (github := _NOREPLY.fullmatch(one.email))}


def _are_unrelated(names: set[str]) -> bool:
    """Whether no word is in more than half of the names."""
    words = Counter(word for name in names for word in set(name.split()))
    return 2 * max(words.values()) <= len(names)


def _group(identities: list[_Identity], *, merge: bool) -> tuple[list[list[int]], dict[int, str]]:
    """The positions of each person's identities, and why each identity joined another."""
    group_of = [[position] for position in range(len(identities))]
    reasons: dict[int, str] = {}

    def pinned_names(group: list[int]) -> set[str]:
        return {identities[member].name for member in group if identities[member].pinned}

    def join_by(clues_by_position: Iterable[Iterable[_Clue]], *, certain: bool) -> None:
        first_with: dict[_Clue, int] = {}
        for position, clues in enumerate(clues_by_position):
            for reason, value in clues:
                earlier = first_with.setdefault((reason, value), position)
                ours, theirs = group_of[position], group_of[earlier]
                if ours is theirs:
                    continue
                if not certain and len(pinned_names(ours) | pinned_names(theirs)) > 1:
                    continue
                theirs += ours
                for member in ours:
                    group_of[member] = theirs
                reasons.setdefault(position, reason)
                reasons.setdefault(earlier, reason)

    join_by(map(_certain_clues, identities), certain=True)
    if merge:
        shared, logins = _shared_addresses(identities), _logins(identities)
        borrowed = _borrowed(identities)
        own = (one._replace(email="") if one in borrowed else one for one in identities)
        join_by((_likely_clues(one, shared, logins) for one in own), certain=False)
    distinct = {id(group): group for group in group_of}
    return [sorted(group) for group in distinct.values()], reasons


def _display_name(members: list[_Identity]) -> str:
    """The mailmap's name, or else a full one, or else a personal one; the most used of those."""
    uses: Counter[str] = Counter()
    for one in members:
        uses[one.name] += one.commits
    pinned = {one.name for one in members if one.pinned}

    def merit(name: str) -> tuple[bool, bool, bool, int]:
        plain = folded(name)
        return name in pinned, _is_full(plain), not _GENERIC.fullmatch(plain), uses[name]

    return max(sorted(uses), key=merit) or members[0].email or "unknown"


def _names_by_label(people: list[list[_Identity]]) -> dict[str, str]:
    """Each identity's person. Namesakes are told apart by their address, and then by a number.

    One who has nearly all of their commits keeps the plain name.
    """
    names = [_display_name(members) for members in people]
    sizes = [sum(one.commits for one in members) for members in people]
    namesakes, commits = Counter(names), Counter[str]()
    for name, size in zip(names, sizes, strict=True):
        commits[name] += size
    taken: Counter[str] = Counter()
    person = {}
    for members, name, size in zip(people, names, sizes, strict=True):
        if namesakes[name] > 1 and size <= _RARE * max(commits[name] - size, 1):
            name += f" <{members[0].email}>"
        taken[name] += 1
        if taken[name] > 1:
            name += f" ({taken[name]})"
        for one in members:
            person[one.label] = name
    return person


def _identities(aliases: pd.DataFrame, mailmap: Mailmap) -> tuple[list[_Identity], list[str]]:
    """Each alias with the mailmap applied, and the reason for its person that is known so far."""
    identities, reasons = [], []
    columns = [aliases[column].tolist() for column in ALIASES]
    for label, name, email, commits, reason in zip(*columns, strict=True):
        proper = mailmap.lookup(name, email)
        if proper is None and reason == "mailmap":  # the name that an earlier mailmap gave stays
            untagged = label.partition("\0")[0]
            proper = re.sub(r" <[^<>]*>$", "", untagged), ""
        proper_name, proper_email = proper or ("", "")
        identities.append(
            _Identity(
                label=label,
                name=proper_name or name,
                email=(proper_email or email).lower().replace(" at ", "@"),
                commits=commits,
                pinned=bool(proper_name),
            )
        )
        reasons.append("mailmap" if proper else reason)
    return identities, reasons


def identify(history: History, mailmap: Mailmap, *, merge: bool) -> History:
    """The History with each person under one name, and the merges recorded in its ``aliases``."""
    aliases = history.aliases.sort_values(
        ["commits", "name", "email"], ascending=[False, True, True]
    )
    identities, known_reasons = _identities(aliases, mailmap)
    groups, new_reasons = _group(identities, merge=merge)
    person = _names_by_label([[identities[member] for member in group] for group in groups])
    aliases = aliases.assign(
        author=[person[one.label] for one in identities],
        reason=[known or new_reasons.get(at, "") for at, known in enumerate(known_reasons)],
    )
    aliases = make_table(ALIASES, aliases.sort_values("author", kind="stable"))
    return rename_authors(history, person, aliases=aliases)


def rename_authors(
    history: History, names: dict[str, str], *, aliases: pd.DataFrame | None = None
) -> History:
    """The History with its authors renamed, and with these ``aliases`` if any are given.

    Those who now share a name add up their shares of a commit.
    """

    def renamed(table: pd.DataFrame) -> pd.DataFrame:
        codes, labels = table["author"].factorize()
        new_labels = labels.map(lambda label: names.get(label, label)).astype("str")
        return table.assign(author=new_labels.take(codes))

    credits = make_table(CREDITS, renamed(history.credits))
    credits = credits.groupby(["commit", "author"], as_index=False)["share"].sum()
    return replace(
        history,
        commits=renamed(history.commits),
        credits=make_table(CREDITS, credits),
        reviews=renamed(history.reviews).drop_duplicates(ignore_index=True),
        aliases=history.aliases if aliases is None else aliases,
    )


def recognize(aliases: pd.DataFrame, mentions: Iterable[tuple[str, str]]) -> list[str | None]:
    """The person whom each (name, address) stands for, by the clues that merge aliases.

    A mention joins no two people, since a mistyped one pairs one's name with another's address:
    if its clues point to several people, or to nobody, it gives None.
    """
    identities, _ = _identities(aliases, Mailmap())
    shared, logins = _shared_addresses(identities), _logins(identities)
    people_with = defaultdict(set)
    for one in identities:
        for spelling in (one, one._replace(name=one.label)):  # the label may be a mailmap's name
            for clue in _likely_clues(spelling, shared, logins):
                people_with[clue].add(one.label)

    @functools.cache
    def person(name: str, email: str) -> str | None:
        clues = _likely_clues(_Identity("", name, email.lower(), 0, False), shared, logins)
        people = {label for clue in clues for label in people_with.get(clue, ())}
        return people.pop() if len(people) == 1 else None

    return [person(*mention) for mention in mentions]


def find_person(history: History, name: str) -> set[str]:
    """The people whom ``name`` names: as the History spells them, or by an alias or an address."""
    authors = pd.concat([history.credits["author"], history.commits["author"]])
    people = set(authors.unique().tolist())
    if name in people:
        return {name}
    plain = folded(name.partition("<")[0])
    address = name.rpartition("<")[2].strip(" >").lower()
    aliases = history.aliases[["author", "name", "email"]].to_numpy().tolist()
    found = {person for person, _, email in aliases if address and email.lower() == address}
    if not found and plain:
        found = {person for person in people if folded(person) == plain}
    if not found and plain:
        found = {person for person, alias, _ in aliases if folded(alias) == plain}
    return found & people
