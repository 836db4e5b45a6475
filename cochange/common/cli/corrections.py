"""The options that correct roles and kinds, and that filter commits."""

# Annotations are evaluated here, since cyclopts would look their names up in a subclass's module.
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import cochange as cc

if TYPE_CHECKING:
    from cochange import History

Texts = list[str] | None
Pairs = list[tuple[str, str]] | None


def _option(help: str) -> Parameter:
    return Parameter(help=help, group="Corrections and filters")


def _by_first(pairs: Pairs) -> dict[str, list[str]]:
    grouped: dict[str, list[str]] = {}
    for first, second in pairs or []:
        grouped.setdefault(first, []).append(second)
    return grouped


@dataclass(frozen=True, kw_only=True)
class Corrections:
    """What cochange.toml can say, as options. Each that takes a value is repeatable."""

    config: Annotated[Path | None, _option("A settings file that overrides cochange.toml.")] = None
    no_config: Annotated[bool, _option("Ignore the repository's cochange.toml.")] = False
    set_role: Annotated[Pairs, _option("ROLE PATTERN: give these files that role.")] = None
    set_kind: Annotated[Pairs, _option("KIND REGEX: give these commits that kind.")] = None
    accept: Annotated[Pairs, _option("PATH PATH: these are known to change together.")] = None
    bot: Annotated[Texts, _option("This author is a program.")] = None
    only_kind: Annotated[Texts, _option("Only commits of this kind, such as fix.")] = None
    skip_kind: Annotated[Texts, _option("Leave out this kind of commit, or any chore.")] = None
    only_message: Annotated[Texts, _option("Only commits that this expression finds.")] = None
    skip_message: Annotated[Texts, _option("Leave out commits that this expression finds.")] = None
    only_author: Annotated[Texts, _option("Only this author's commits.")] = None
    skip_author: Annotated[Texts, _option("Leave out this author's commits.")] = None

    def correct(self, history: "History") -> "History":
        """The History with the settings that it was mined with, and these options, applied."""
        history = cc.configure(
            history,
            roles=_by_first(self.set_role),
            kinds=_by_first(self.set_kind),
            accept=self.accept or (),
            bots=self.bot,
        )
        return cc.select(
            history,
            kinds=self.only_kind,
            messages=self.only_message,
            authors=self.only_author,
            skip_kinds=self.skip_kind,
            skip_messages=self.skip_message,
            skip_authors=self.skip_author,
        )
