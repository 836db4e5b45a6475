"""What a reader tells the rest of the package about its format."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from perfmodel.cost.values import Value
from perfmodel.ir.graph import Graph
from perfmodel.ir.syntax import Module


def _no_advice(graph: Graph) -> Iterable[str]:
    return ()


@dataclass(frozen=True, kw_only=True)
class Reader:
    """One format of IR.

    Attributes
    ----------
    name
        What `Graph.format` says.
    title, first_line
        What a program is called in this format and how it starts, for the message about a file
        that holds none.
    header
        Matches the start of a program. The reader whose header comes first in a text reads it.
    parse
        Takes the text, and the sizes that the user gave for symbols and inputs.
    has_numbered_rows
        Whether lines of the format itself can start with a running number.
    has_untyped_weights
        Whether the user can give the sizes of weights as well as those of inputs.
    advice_on_operators, advice_on_sizes
        Notes on how to get a better dump. The second is asked only when sizes are unknown.
    """

    name: str
    title: str
    first_line: str
    header: re.Pattern[str]
    parse: Callable[[str, Mapping[str, Value]], list[Module]]
    has_numbered_rows: bool = False
    has_untyped_weights: bool = False
    advice_on_operators: Callable[[Graph], Iterable[str]] = _no_advice
    advice_on_sizes: Callable[[Graph], Iterable[str]] = _no_advice
