"""What a reader of IR knows besides what every reader does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from cochange.common.readers import Input, Reader
from perfmodel.cost.values import Value
from perfmodel.ir.graph import Graph
from perfmodel.ir.syntax import Module


def _no_advice(graph: Graph) -> Iterable[str]:
    return ()


def holding(header: re.Pattern[str]) -> Callable[[Input], bool]:
    """Recognises a text with this header anywhere in it, since IR is often part of a log."""
    return lambda file: header.search(file.text()) is not None


@dataclass(frozen=True, kw_only=True)
class GraphReader(Reader[[Mapping[str, Value]], list[Module]]):
    """A reader that is also given the user's sizes for symbols and inputs."""

    format: str  # what `Graph.format` says
    header: re.Pattern[str]  # the start of a program
    has_numbered_rows: bool = False  # lines of the format itself can start with a running number
    has_untyped_weights: bool = False  # the user can give their sizes, like those of inputs
    advice_on_operators: Callable[[Graph], Iterable[str]] = _no_advice  # how to get a better dump
    advice_on_sizes: Callable[[Graph], Iterable[str]] = _no_advice  # asked if sizes are unknown
