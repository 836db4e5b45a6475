"""Walking a program's blocks: looking up names, and entering calls, loops and branches.

A block is walked by a generator. To enter another block it yields that block's generator, and is
sent back the block's results. `Walker.run` keeps the stack, so deep calls cost no Python stack.
"""

from __future__ import annotations

import itertools
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import NamedTuple

from cochange.common.errors import CochangeError
from perfmodel.cost.values import Value, number, tensors
from perfmodel.ir.flatten.evaluation import LIST_CHANGES, Evaluator, Place, same_shapes
from perfmodel.ir.flatten.limits import MAX_STATEMENTS, nested_statements
from perfmodel.ir.flatten.trips import Loop
from perfmodel.ir.inference import declared, refine
from perfmodel.ir.syntax import Block, Module, Statement, require_shallow

_ENDLESS = 2**63 - 1  # the trip count that TorchScript gives a while loop
_MAX_UNROLLED_TRIPS = 64
_RULES_WITH_BLOCKS = ("call", "fusion", "while", "loop", "if", "case")

Scope = dict[str, Value]
Walk = Generator["Walk", list[Value], list[Value]]


class _Entry(NamedTuple):
    """A statement that is about to enter its blocks, with the scope for each."""

    statement: Statement
    args: list[Value]
    blocks: list[Block]
    scopes: list[Scope]
    place: Place


def _like(value: Value) -> Value:
    """Another value of the same type."""
    items = value.items and tuple(map(_like, value.items))
    return Value(value.name, value.form, value.dtype, value.shape, items=items)


def _all_true(conditions: Sequence[Value]) -> bool:
    return all(condition.constant for condition in conditions)


def _works_on_sizes_only(statements: Sequence[Statement]) -> bool:
    return not any(
        statement.blocks or any(kind.form == "tensor" for kind in statement.types)
        for statement in statements
    )


def _raises(block: Block) -> bool:
    return any(statement.operator.endswith("RaiseException") for statement in block.statements)


def _chosen_side(entry: _Entry) -> int | None:
    """The position of the block that a branch takes. None if data decides."""
    choice = entry.args[0].integer
    if choice is None:
        raising = [_raises(block) for block in entry.blocks]
        if raising not in ([True, False], [False, True]):
            return None
        choice = int(raising[1])  # a check of arguments, which is taken to pass
    if entry.statement.rule == "if":  # the block for true stands first
        choice = 0 if choice else 1
    return choice if 0 <= choice < len(entry.blocks) else len(entry.blocks) - 1


def _bind_results(statement: Statement, results: Sequence[Value], scope: Scope) -> None:
    """Give each result its name. One that could not be worked out has its declared type."""
    is_control = statement.family == "control"
    for name, value, kind in zip(statement.results, results, statement.types, strict=False):
        scope[name] = refine(value, kind) if is_control else value
    bound = len(results) if statement.types else 0
    if bound < len(statement.results):
        for value in declared(statement)[bound:]:
            scope[value.name] = value


class Walker:
    """Walks one entry of a module.

    Afterwards ``loops`` and ``branches`` tell which of the evaluator's nodes lie in a loop or in a
    branch that data decides, and ``missing`` has the names that were used but never defined.
    """

    def __init__(self, module: Module, evaluator: Evaluator) -> None:
        self.loops: list[Loop] = []
        self.branches: list[range] = []
        self.missing: dict[str, None] = {}
        self._module = module
        self._evaluator = evaluator
        self._nodes = evaluator.nodes
        self._numbers = itertools.count(1)  # for regions and fusions
        self._statements_walked = 0

    def run(self, entry: Block, inputs: list[Value]) -> list[Value]:
        """Walk the entry, and give its outputs."""
        stack = [self._block(entry, inputs, {}, Place())]
        results: list[Value] | None = None
        while stack:
            try:
                inner = next(stack[-1]) if results is None else stack[-1].send(results)
            except StopIteration as finished:
                stack.pop()
                results = finished.value
            else:
                stack.append(inner)
                results = None
        return results or []

    def _look_up(self, name: str, scope: Scope) -> Value:
        value = scope.get(name)
        if value is None:
            self.missing[name] = None
            value = scope[name] = Value(name)
        overwritten = self._evaluator.overwritten
        while value in overwritten:
            value = scope[name] = overwritten[value]
        return value

    def _block(self, block: Block, arguments: Sequence[Value], scope: Scope, place: Place) -> Walk:
        self._statements_walked += len(block.statements)
        if self._statements_walked > 2 * MAX_STATEMENTS:
            raise CochangeError(
                "The graph's loops change their shapes at too many levels. "
                "Trace it with real inputs."
            )
        for (name, kind), value in zip(block.parameters, arguments, strict=False):
            scope[name] = refine(value, kind)
        for statement in block.statements:
            args = [self._look_up(name, scope) for name in statement.operands]
            if statement.family != "control":
                results = self._evaluator.operator(statement, args, place)
            elif statement.rule in _RULES_WITH_BLOCKS:
                results = yield from self._enter(statement, args, scope, place)
            else:
                results = self._evaluator.structure(statement, args)
            _bind_results(statement, results, scope)
        if block.returns is None and block not in self._module.entries:
            self.missing[f"the end of {block.name or 'a region'}"] = None
        return [self._look_up(name, scope) for name in block.returns or ()]

    def _blocks_of(self, statement: Statement, args: list[Value]) -> list[Block] | None:
        """The statement's own regions, or the functions that it calls. None if it lacks a part."""
        if not args and statement.rule in ("if", "case", "loop"):
            return None
        functions = self._module.functions
        if statement.blocks:
            blocks = statement.blocks
        elif all(name in functions for name in statement.callees):
            blocks = [functions[name] for name in statement.callees]
        else:
            return None
        needed = 2 if statement.rule == "while" else 1
        return blocks if len(blocks) >= needed else None

    def _enter(self, statement: Statement, args: list[Value], scope: Scope, place: Place) -> Walk:
        blocks = self._blocks_of(statement, args)
        if blocks is None:
            return self._unknown_call(statement, args, place)
        # A region sees the names around it, and a function does not.
        scopes = [scope if statement.blocks else {} for _ in blocks]
        if statement.source[0]:
            place = replace(place, source=statement.source)
        if statement.rule == "fusion" and place.fusion is None:
            place = replace(place, fusion=next(self._numbers))
        if statement.rule in ("call", "fusion"):
            return (yield self._block(blocks[0], args, scopes[0], place))
        entry = _Entry(statement, args, blocks, scopes, place)
        if statement.rule == "while":
            return (yield from self._while(entry))
        if statement.rule == "loop":
            return (yield from self._for(entry))
        return (yield from self._branch(entry))

    def _unknown_call(self, statement: Statement, args: list[Value], place: Place) -> list[Value]:
        results = declared(statement)
        callees = [name for name in statement.callees if name != statement.operator]
        operator = " ".join([statement.operator, *callees])
        unknown = replace(statement, operator=operator, family="unknown")
        self._evaluator.add_node(unknown, args, results, place)
        return results

    def _region(self, entry: _Entry, position: int, arguments: Sequence[Value]) -> Walk:
        """The walk of one of the entry's blocks, as a region of its own."""
        depth = entry.place.depth + 1
        require_shallow(depth)
        place = replace(entry.place, region=next(self._numbers), depth=depth)
        return self._block(entry.blocks[position], arguments, entry.scopes[position], place)

    def _leave(self, entry: _Entry, *, inner: list[Value], like: Sequence[Value]) -> list[Value]:
        """End a loop or a branch with a node that reads its operands and its blocks' results."""
        results = declared(entry.statement)
        for value, known in zip(tensors(results), tensors(like), strict=False):
            refine(value, known)
        self._evaluator.add_node(entry.statement, entry.args + inner, results, entry.place)
        return results

    def _while(self, entry: _Entry) -> Walk:
        """XLA's loop: a condition and a body, which both take the carried values."""
        carried = [_like(value) for value in entry.args]
        start = len(self._nodes)
        test = yield self._region(entry, 0, carried)
        middle = len(self._nodes)
        updated = yield self._region(entry, 1, carried)
        loop = Loop(
            condition=range(start, middle),
            body=range(middle, len(self._nodes)),
            trips=entry.statement.attributes.get("trips"),
            test=test[0] if test else None,
            initial=list(tensors(entry.args)),
            carried=list(tensors(carried)),
            updated=list(tensors(updated)),
        )
        self.loops.append(loop)
        return self._leave(entry, inner=test + updated, like=entry.args)

    def _for(self, entry: _Entry) -> Walk:
        """TorchScript's loop.

        Its operands are the most trips, a condition, and the carried values. Its body takes the
        trip's number and the carried values, and gives the condition and the carried values.
        """
        most_trips, condition = entry.args[0].integer, entry.args[1:2]
        statements = nested_statements(entry.blocks[0])
        if (
            most_trips is not None
            and most_trips <= _MAX_UNROLLED_TRIPS
            and _all_true(condition)
            and _works_on_sizes_only(statements)
        ):
            return (yield from self._unrolled(entry, most_trips))
        scope = entry.scopes[0]
        for inner in statements:  # a list that grows in the loop has no one content
            if inner.rule in LIST_CHANGES and inner.operands and inner.operands[0] in scope:
                scope[inner.operands[0]].items = None

        start, loops, branches = len(self._nodes), len(self.loops), len(self.branches)
        carried = [_like(value) for value in entry.args[2:]]
        updated = yield self._region(entry, 0, [number(None), *carried])
        if not same_shapes(carried, updated[1:]):
            # The shapes of the first trip do not hold for the rest: walk again without them.
            del self._nodes[start:], self.loops[loops:], self.branches[branches:]
            self._evaluator.overwritten.clear()
            carried = [
                _like(old) if same_shapes([old], [new]) else Value(form=old.form)
                for old, new in zip(carried, updated[1:], strict=False)
            ]
            updated = yield self._region(entry, 0, [number(None), *carried])

        trips = None
        if most_trips is not None and most_trips < _ENDLESS and _all_true(condition + updated[:1]):
            trips = max(most_trips, 0)
        body = range(start, len(self._nodes))
        self.loops.append(Loop(condition=range(0), body=body, trips=trips))
        return self._leave(entry, inner=updated, like=carried)

    def _unrolled(self, entry: _Entry, trips: int) -> Walk:
        """Run each trip of a short loop over sizes, to learn the shapes that it builds."""
        state = entry.args[1:]
        for trip in range(trips):
            arguments = [number(trip), *state[1:]]
            state = yield self._block(entry.blocks[0], arguments, entry.scopes[0], entry.place)
            if not state or not state[0].constant:
                return declared(entry.statement)
        return state[1:]

    def _branch(self, entry: _Entry) -> Walk:
        """An if or a case. Its operands are the choice and, in HLO, one for each block."""
        operands = entry.args[1:]
        side = _chosen_side(entry)
        if side is not None:
            block, scope = entry.blocks[side], entry.scopes[side]
            return (yield self._block(block, operands[side : side + 1], scope, entry.place))
        outcomes = []
        for side in range(len(entry.blocks)):
            start = len(self._nodes)
            outcome = yield self._region(entry, side, operands[side : side + 1])
            self.branches.append(range(start, len(self._nodes)))
            outcomes.append(outcome)
        if not entry.statement.results:
            return []
        sides_agree = all(same_shapes(outcomes[0], other) for other in outcomes)
        results = [value for outcome in outcomes for value in outcome]
        return self._leave(entry, inner=results, like=outcomes[0] if sides_agree else [])
