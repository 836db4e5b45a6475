"""Refusing recursion, and calls that would make the graph too large, before any work is done."""

from __future__ import annotations

from cochange.common.errors import CochangeError
from cochange.common.wording import option
from perfmodel.ir.syntax import Block, Module, Statement

MAX_STATEMENTS = 2_000_000


def nested_statements(block: Block) -> list[Statement]:
    """The block's statements and those of the regions inside them, at any depth."""
    statements = list(block.statements)
    for statement in statements:  # the list grows as it is walked
        for region in statement.blocks:
            statements += region.statements
    return statements


def _callees(module: Module, statements: list[Statement]) -> list[Block]:
    names = (name for statement in statements for name in statement.callees)
    return [module.functions[name] for name in names if name in module.functions]


def require_small(module: Module, entry: Block) -> None:
    """Size each function with its calls inlined, depth first, callees before their caller."""
    sizes: dict[Block, int] = {}
    entered: set[Block] = set()
    pending = [entry]
    while pending:
        block = pending[-1]
        if block in sizes:
            pending.pop()
            continue
        statements = nested_statements(block)
        callees = _callees(module, statements)
        if block not in entered:
            entered.add(block)
            unsized = [callee for callee in callees if callee not in sizes]
            for callee in unsized:
                if callee in entered:
                    raise CochangeError(
                        f"{callee.name} calls itself, so its cost has no bound. "
                        "Export it without recursion."
                    )
            pending += unsized
            continue
        sizes[block] = len(statements) + sum(sizes[callee] for callee in callees)
        if sizes[block] > MAX_STATEMENTS:
            raise CochangeError(
                f"With its calls inlined the graph has over {MAX_STATEMENTS:,} statements, "
                f"which is the limit. Choose a smaller function with the option {option('entry')}."
            )
