"""The results and the node of one statement that enters no block."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from perfmodel.cost.aten.names import is_in_place
from perfmodel.cost.values import Value, names, number, tensors
from perfmodel.ir.flatten.limits import MAX_STATEMENTS
from perfmodel.ir.graph import Node
from perfmodel.ir.inference import constant, declared, infer, refine
from perfmodel.ir.syntax import SourceLine, Statement, require_shallow

LIST_CHANGES = names("append extend insert pop clear _set_item Delete reverse remove")
_LIST_READS = names("__getitem__ slice list")
_MAX_TRACKED_ITEMS = 10_000


@dataclass(frozen=True)
class Place:
    """Where a block stands: in which loop body or branch, in which fusion, and how deep.

    ``source`` is that of the statement that entered it, for statements that name none.
    """

    region: int = 0
    fusion: int | None = None
    source: SourceLine = (None, None)
    depth: int = 0


class _Extent(NamedTuple):
    """How deep a tuple nests, and how many values it holds at all depths, itself included."""

    depth: int = 0
    values: int = 1


def same_shapes(first: Sequence[Value], second: Sequence[Value]) -> bool:
    """Whether the tensors of both have the same shapes, one by one."""
    return [value.shape for value in tensors(first)] == [value.shape for value in tensors(second)]


def _change_list(statement: Statement, args: list[Value], place: Place) -> None:
    """Follow an append outside loops and branches. Any other change leaves the content unknown."""
    changed, items = args[0], args[0].items
    is_plain_append = statement.rule == "append" and not place.region
    if is_plain_append and items is not None and len(items) < _MAX_TRACKED_ITEMS:
        changed.items = (*items, *args[1:])
    else:
        changed.items = None


def _awaited(statement: Statement, started: Value) -> Value:
    """The result of an asynchronous operator, which its start has put in a tuple."""
    for item in started.items or ():
        if same_shapes([item], declared(statement)):
            return item
    return started


class Evaluator:
    """Evaluates statements on types and shapes, and collects their nodes.

    ``overwritten`` leads from a tensor that was updated in place to the value that it then became.
    """

    def __init__(self, given: dict[str, Value]) -> None:
        self.nodes: list[Node] = []
        self.overwritten: dict[Value, Value] = {}
        self._given = given
        self._rounded_constants: set[Value] = set()
        self._dynamic_sizes: set[Value] = set()
        self._extents: dict[Value, _Extent] = {}

    def add_node(
        self, statement: Statement, args: Sequence[Value], results: Sequence[Value], place: Place
    ) -> None:
        """Append the statement's node."""
        attributes = statement.attributes
        if self._rounded_constants and not self._rounded_constants.isdisjoint(args):
            attributes = attributes | {"rounded": True}
        source_file, source_line = statement.source if statement.source[0] else place.source
        node = Node(
            operator=statement.operator,
            family=statement.family,
            rule=statement.rule,
            inputs=tuple(args),
            outputs=tuple(results),
            attributes=attributes,
            source_file=source_file,
            source_line=source_line,
            region=place.region,
            fusion=place.fusion,
        )
        self.nodes.append(node)

    def operator(self, statement: Statement, args: list[Value], place: Place) -> list[Value]:
        """The results of an operator, or of work on sizes and lists."""
        is_aten = statement.family == "aten" and bool(args)
        if is_aten and statement.rule in LIST_CHANGES and args[0].form == "sequence":
            _change_list(statement, args, place)
            return declared(statement)
        results, is_operator = infer(statement, args)
        if statement.family == "xla" and results and results[0].constant is not None:
            # XLA does arithmetic on dynamic dimensions with its ordinary operators.
            is_operator = is_operator and self._dynamic_sizes.isdisjoint(args)
            if not is_operator:
                self._dynamic_sizes.update(results)
        if is_operator:
            self.add_node(statement, args, results, place)
            if is_aten and results and is_in_place(statement.operator):
                self.overwritten[args[0]] = results[0]
        elif results and statement.rule not in _LIST_READS:
            sizes = results[0].items if statement.rule in ("size", "shape") else None
            self.add_node(replace(statement, family="host"), args, sizes or results, place)
        return results

    def structure(self, statement: Statement, args: list[Value]) -> list[Value]:
        """The results of a statement that only states, packs, unpacks or passes on values."""
        items = args[0].items if args else None
        match statement.rule:
            case "constant":
                results = constant(statement)
                if statement.attributes.get("rounded"):
                    self._rounded_constants.update(results)
                return results
            case "pack":
                return [self._packed(value, args) for value in declared(statement)]
            case "same":
                return args
            case "guard":  # the types that were profiled are taken to hold
                return [*args[: len(statement.results) - 1], number(True)]
            case "done" if args:
                return [_awaited(statement, args[0])]
            case "unpack" if items is not None and len(items) == len(statement.results):
                return list(items)
            case "item" if items:
                stated = statement.attributes.get("index")
                index = stated[0] if stated else args[-1].integer
                if index is not None and -len(items) <= index < len(items):
                    return [items[index]]
        results = declared(statement)
        for value in results:
            if value.name in self._given:
                refine(value, self._given.pop(value.name))
        return results

    def _packed(self, value: Value, items: list[Value]) -> Value:
        """Fill a tuple. Tuples of tuples can double with each line, so their extent is limited."""
        inner = [self._extents.get(item, _Extent()) for item in items]
        extent = _Extent(
            depth=1 + max((each.depth for each in inner), default=0),
            values=1 + sum(each.values for each in inner),
        )
        require_shallow(extent.depth if extent.values <= MAX_STATEMENTS else extent.values)
        value.items = tuple(items)
        self._extents[value] = extent
        return value
