"""From a reader's blocks to a flat list of nodes: names resolved, calls inlined, loops and branches counted.

Each block is walked by a generator that yields the blocks it enters, so the depth of calls costs no Python stack.
"""

from __future__ import annotations

import itertools
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from cochange.common.errors import CochangeError, counted
from perfmodel.cost.aten.names import is_in_place
from perfmodel.cost.values import Value, number, tensors, times
from perfmodel.ir.graph import Node, listed
from perfmodel.ir.inference import constant, declared, infer, refine
from perfmodel.ir.syntax import Block, Module, Source, Statement, require_shallow
from perfmodel.ir.trips import Counter, Loop

MAX_STATEMENTS = 2_000_000
_ENDLESS = 2**63 - 1  # the trip count that TorchScript gives a while loop
_UNROLLED = (
    64  # a loop over sizes of up to this many trips is run, to learn the shapes that it builds
)
_LIST_CHANGES = (
    "append",
    "extend",
    "insert",
    "pop",
    "clear",
    "_set_item",
    "Delete",
    "reverse",
    "remove",
)

Scope = dict[str, Value]
Walk = Generator[Any, list[Value], list[Value]]


@dataclass(frozen=True)
class _Place:
    """Where a block stands."""

    region: int = 0
    fusion: int | None = None
    source: Source = (None, None)
    depth: int = 0


def _like(value: Value) -> Value:
    """Another value of the same type."""
    return Value(
        value.name,
        value.form,
        value.dtype,
        value.shape,
        None,
        value.items and tuple(map(_like, value.items)),
    )


def _same_shapes(first: Sequence[Value], second: Sequence[Value]) -> bool:
    return [value.shape for value in tensors(first)] == [value.shape for value in tensors(second)]


def _nested(block: Block) -> list[Statement]:
    statements = list(block.statements)
    for statement in statements:
        statements += [inner for region in statement.blocks for inner in region.statements]
    return statements


def _require_small(module: Module, entry: Block) -> None:
    """Refuse recursion, and calls that would multiply the graph beyond the limit, before any of the work is done."""
    sizes: dict[Block, int] = {}
    pending, entered = [entry], set()
    while pending:
        block = pending[-1]
        statements = _nested(block) if block not in sizes else []
        callees = [
            module.functions[name]
            for s in statements
            for name in s.callees
            if name in module.functions
        ]
        if block not in entered:
            entered.add(block)
            if again := [callee for callee in callees if callee in entered and callee not in sizes]:
                raise CochangeError(
                    f"{again[0].name} calls itself, so its cost has no bound. Export it without recursion."
                )
            pending += [callee for callee in callees if callee not in sizes]
        elif (
            sizes.setdefault(pending.pop(), len(statements) + sum(map(sizes.__getitem__, callees)))
            > MAX_STATEMENTS
        ):
            raise CochangeError(
                f"With its calls inlined the graph has over {MAX_STATEMENTS:,} statements, which is the limit. "
                "Choose a smaller function with --entry."
            )


@dataclass
class Flattener:
    """Walks one entry of a module. ``given`` holds the types that the user gave for attributes of a module."""

    module: Module
    given: dict[str, Value]
    nodes: list[Node] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    missing: dict[str, None] = field(default_factory=dict)
    _loops: list[Loop] = field(default_factory=list)
    _branches: list[range] = field(default_factory=list)
    _overwritten: dict[Value, Value] = field(default_factory=dict)
    _rounded: set[Value] = field(default_factory=set)
    _sizes: set[Value] = field(
        default_factory=set
    )  # what XLA code computes from dynamic dimensions
    _extents: dict[Value, tuple[int, int]] = field(
        default_factory=dict
    )  # each tuple's depth, and all that it holds
    _numbers: Any = field(default_factory=lambda: itertools.count(1))
    _walked: int = 0

    def run(self, entry: Block, inputs: list[Value], trips: int | None) -> list[Value]:
        """Fill `nodes`, and give the outputs. ``trips`` stands in for each loop count that the file does not tell."""
        _require_small(self.module, entry)
        stack, outputs = [self._block(entry, inputs, {}, _Place())], None
        while stack:
            try:
                stack.append(stack[-1].send(outputs))  # type: ignore[arg-type]
                outputs = None
            except StopIteration as finished:
                stack.pop()
                outputs = finished.value
        self._count_runs(trips)
        return outputs or []

    def _count_runs(self, assumed: int | None) -> None:
        def multiply(positions: range, factor: int | None) -> None:
            for node in self.nodes[positions.start : positions.stop]:
                node.runs = 0 if 0 in (factor, node.runs) else times(node.runs, factor)

        counter, unknown = Counter(self.nodes) if self._loops else None, 0
        for loop in reversed(self._loops):
            trips = counter.count(loop) if counter else None
            unknown += trips is None
            trips = assumed if trips is None else trips
            multiply(loop.body, trips)
            multiply(loop.condition, None if trips is None else trips + 1)
        branches = [positions for positions in self._branches if positions]
        for positions in branches:
            multiply(positions, None)
        if unknown:
            ending = (
                "so their cost is unknown. Give a count with --trips"
                if assumed is None
                else f"taken as {assumed:,}"
            )
            self.notes.append(f"The trips of {counted(unknown, 'loop')} depend on data, {ending}.")
        if branches:
            self.notes.append(
                f"Data decides at {counted(len(branches), 'branch', 'branches')}, so their cost is unknown."
            )
        if self.missing:
            self.notes.append(f"Used but never defined, or cut off: {listed(list(self.missing))}.")

    def _look_up(self, name: str, scope: Scope) -> Value:
        value = scope.get(name)
        if value is None:
            self.missing[name] = None
            value = scope[name] = Value(name)
        while value in self._overwritten:
            value = scope[name] = self._overwritten[value]
        return value

    def _add(
        self, statement: Statement, args: Sequence[Value], results: Sequence[Value], place: _Place
    ) -> None:
        attributes = statement.attributes
        if self._rounded and not self._rounded.isdisjoint(args):
            attributes = attributes | {"rounded": True}
        node = Node(
            statement.operator,
            statement.family,
            statement.rule,
            tuple(args),
            tuple(results),
            attributes,
        )
        node.source_file, node.source_line = (
            statement.source if statement.source[0] else place.source
        )
        node.region, node.fusion = place.region, place.fusion
        self.nodes.append(node)

    def _block(self, block: Block, arguments: Sequence[Value], scope: Scope, place: _Place) -> Walk:
        self._walked += len(block.statements)
        if self._walked > 2 * MAX_STATEMENTS:
            raise CochangeError(
                "The graph's loops change their shapes at too many levels. Trace it with real inputs."
            )
        for (name, kind), value in zip(block.parameters, arguments, strict=False):
            scope[name] = refine(value, kind)
        for statement in block.statements:
            args = [self._look_up(name, scope) for name in statement.operands]
            if statement.family != "control":
                results = self._operator(statement, args, place)
            elif statement.rule in ("call", "fusion", "while", "loop", "if", "case"):
                results = yield from self._enter(statement, args, scope, place)
            else:
                results = self._structure(statement, args)
            for name, value, kind in zip(statement.results, results, statement.types, strict=False):
                scope[name] = value if statement.family != "control" else refine(value, kind)
            if len(results) < len(statement.results) or not statement.types:
                scope |= {
                    value.name: value
                    for value in declared(statement)[len(results) * bool(statement.types) :]
                }
        if block.returns is None and block not in self.module.entries:
            self.missing[f"the end of {block.name or 'a region'}"] = None
        return [self._look_up(name, scope) for name in block.returns or ()]

    def _operator(self, statement: Statement, args: list[Value], place: _Place) -> list[Value]:
        if (
            statement.family == "aten"
            and statement.rule in _LIST_CHANGES
            and args
            and args[0].form == "sequence"
        ):
            items = args[0].items
            known = (
                statement.rule == "append"
                and items is not None
                and not place.region
                and len(items) < 10_000
            )
            args[0].items = (*(items or ()), *args[1:]) if known else None
            return declared(statement)
        results, is_operator = infer(statement, args)
        if statement.family == "xla" and results and results[0].constant is not None:
            is_operator = is_operator and self._sizes.isdisjoint(args)
            self._sizes.update(() if is_operator else results)
        if is_operator:
            self._add(statement, args, results, place)
            if statement.family == "aten" and args and results and is_in_place(statement.operator):
                self._overwritten[args[0]] = results[0]
        elif (
            results and statement.rule != "__getitem__" and statement.rule not in ("slice", "list")
        ):
            sizes = results[0].items if statement.rule in ("size", "shape") else None
            self._add(replace(statement, family="host"), args, sizes or results, place)
        return results

    def _structure(self, statement: Statement, args: list[Value]) -> list[Value]:
        items = args[0].items if args else None
        match statement.rule:
            case "constant":
                results = constant(statement)
                if statement.attributes.get("rounded"):
                    self._rounded.update(results)
                return results
            case "pack":
                return [self._packed(value, args) for value in declared(statement)]
            case "same":
                return args
            case "guard":  # the types that were profiled are taken to hold
                return [*args[: len(statement.results) - 1], number(True)]
            case "done" if args:
                return [
                    next(
                        (item for item in items or () if _same_shapes([item], declared(statement))),
                        args[0],
                    )
                ]
            case "unpack" if items is not None and len(items) == len(statement.results):
                return list(items)
            case "item" if items:
                index = (statement.attributes.get("index") or [args[-1].integer])[0]
                if index is not None and -len(items) <= index < len(items):
                    return [items[index]]
        results = declared(statement)
        for value in results:
            if value.name in self.given:
                refine(value, self.given.pop(value.name))
        return results

    def _packed(self, value: Value, items: list[Value]) -> Value:
        inner = [self._extents.get(item, (0, 1)) for item in items]
        depth, count = (
            1 + max((depth for depth, _ in inner), default=0),
            1 + sum(count for _, count in inner),
        )
        require_shallow(depth if count <= MAX_STATEMENTS else count)
        value.items, self._extents[value] = tuple(items), (depth, count)
        return value

    def _inside(self, place: _Place) -> _Place:
        require_shallow(place.depth + 1)
        return replace(place, region=next(self._numbers), depth=place.depth + 1)

    def _enter(self, statement: Statement, args: list[Value], scope: Scope, place: _Place) -> Walk:
        blocks = statement.blocks or [self.module.functions.get(name) for name in statement.callees]  # type: ignore[misc]
        needed = 2 if statement.rule == "while" else 1
        if (
            len(blocks) < needed
            or None in blocks
            or (not args and statement.rule in ("if", "case", "loop"))
        ):
            results = declared(statement)
            operator = " ".join(
                [
                    statement.operator,
                    *(name for name in statement.callees if name != statement.operator),
                ]
            )
            self._add(replace(statement, operator=operator, family="unknown"), args, results, place)
            return results
        scopes = [scope if statement.blocks else {} for _ in blocks]
        place = replace(place, source=statement.source) if statement.source[0] else place
        if statement.rule in ("call", "fusion"):
            if statement.rule == "fusion" and place.fusion is None:
                place = replace(place, fusion=next(self._numbers))
            return (yield self._block(blocks[0], args, scopes[0], place))
        if statement.rule == "while":
            return (yield from self._while(statement, blocks, args, scopes, place))
        if statement.rule == "loop":
            return (yield from self._for(statement, blocks[0], args, scope, place))
        return (yield from self._branch(statement, blocks, args, scopes, place))

    def _leave(
        self, statement: Statement, reads: list[Value], like: Sequence[Value], place: _Place
    ) -> list[Value]:
        """End a loop or a branch with a node that takes what enters and leaves it, and gives the results."""
        results = declared(statement)
        for value, known in zip(tensors(results), tensors(like), strict=False):
            refine(value, known)
        self._add(statement, reads, results, place)
        return results

    def _while(
        self,
        statement: Statement,
        blocks: list[Block],
        args: list[Value],
        scopes: list[Scope],
        place: _Place,
    ) -> Walk:
        carried, start = [*map(_like, args)], len(self.nodes)
        test = yield self._block(blocks[0], carried, scopes[0], self._inside(place))
        middle = len(self.nodes)
        updated = yield self._block(blocks[1], carried, scopes[1], self._inside(place))
        spans = range(start, middle), range(middle, len(self.nodes))
        moves = ([*tensors(values)] for values in (args, carried, updated))
        self._loops.append(
            Loop(*spans, statement.attributes.get("trips"), test[0] if test else None, *moves)
        )
        return self._leave(statement, args + test + updated, args, place)

    def _for(
        self, statement: Statement, body: Block, args: list[Value], scope: Scope, place: _Place
    ) -> Walk:
        """TorchScript's loop: at most ``args[0]`` trips, while a condition that starts as ``args[1]`` holds."""
        limit, statements = args[0].integer, _nested(body)
        on_sizes = not any(
            s.blocks or any(kind.form == "tensor" for kind in s.types) for s in statements
        )
        if (
            on_sizes
            and limit is not None
            and limit <= _UNROLLED
            and all(value.constant for value in args[1:2])
        ):
            state = args[1:]
            for trip in range(limit):
                state = yield self._block(body, [number(trip), *state[1:]], scope, place)
                if not state or not state[0].constant:
                    return declared(statement)
            return state[1:]
        start, loops, branches = len(self.nodes), len(self._loops), len(self._branches)
        for inner in statements:  # a list that grows in the loop has no one content
            if inner.rule in _LIST_CHANGES and inner.operands and inner.operands[0] in scope:
                scope[inner.operands[0]].items = None
        carried = [*map(_like, args[2:])]
        updated = yield self._block(body, [number(None), *carried], scope, self._inside(place))
        if not _same_shapes(
            carried, updated[1:]
        ):  # the shapes of the first trip do not hold for the rest
            del self.nodes[start:], self._loops[loops:], self._branches[branches:]
            self._overwritten = {}
            steady = [
                _same_shapes([old], [new]) for old, new in zip(carried, updated[1:], strict=False)
            ]
            carried = [
                _like(old) if keep else Value(form=old.form)
                for old, keep in zip(carried, steady, strict=False)
            ]
            updated = yield self._block(body, [number(None), *carried], scope, self._inside(place))
        counts = (
            limit is not None
            and limit < _ENDLESS
            and all(value.constant for value in args[1:2] + updated[:1])
        )
        self._loops.append(
            Loop(range(0), range(start, len(self.nodes)), max(limit or 0, 0) if counts else None)
        )
        return self._leave(statement, args + updated, carried, place)

    def _branch(
        self,
        statement: Statement,
        blocks: list[Block],
        args: list[Value],
        scopes: list[Scope],
        place: _Place,
    ) -> Walk:
        choice = args[0].integer
        raising = [
            any(inner.operator.endswith("RaiseException") for inner in block.statements)
            for block in blocks
        ]
        if choice is None and raising in (
            [True, False],
            [False, True],
        ):  # a check of arguments, which is taken to pass
            choice = int(raising[1])
        if choice is not None:
            choice = int(not choice) if statement.rule == "if" else choice
            choice = choice if 0 <= choice < len(blocks) else len(blocks) - 1
            return (
                yield self._block(
                    blocks[choice], args[1 + choice : 2 + choice], scopes[choice], place
                )
            )
        outcomes = []
        for position, block in enumerate(blocks):
            start = len(self.nodes)
            outcome = yield self._block(
                block, args[1 + position : 2 + position], scopes[position], self._inside(place)
            )
            self._branches.append(range(start, len(self.nodes)))
            outcomes.append(outcome)
        agreed = outcomes[0] if all(_same_shapes(outcomes[0], other) for other in outcomes) else []
        if not statement.results:
            return []
        return self._leave(
            statement, args + [value for outcome in outcomes for value in outcome], agreed, place
        )
