"""`read_graph`: recognise a file's IR by its content, read it, and choose one of its programs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.process.collector import without_collection
from cochange.common.sources import PREFIX, example_path
from cochange.common.textfiles import read_text
from cochange.common.wording import counted
from perfmodel.cost.values import Value, tensors
from perfmodel.ir.dimensions import Dims, bind_inputs, given_types
from perfmodel.ir.flatten import flatten
from perfmodel.ir.graph import Graph, Signature, listed
from perfmodel.ir.inference import declared
from perfmodel.ir.readers import READERS
from perfmodel.ir.readers.detection import bare_ir, find_reader
from perfmodel.ir.syntax import Block, Module

_QUOTED_CHARACTERS = 120
_LISTED_NAMES = 12


class _Program(NamedTuple):
    """A function that can be costed, with the module that holds what it calls."""

    module: Module
    block: Block

    @property
    def is_whole(self) -> bool:
        return self.block.returns is not None

    @property
    def title(self) -> str:
        module, name = self.module, self.block.name
        if name.startswith("__torch__"):
            name = name.rpartition(".")[2]
        if module.name in ("", name):
            return name
        if module.entries == [self.block]:
            return module.name
        return f"{module.name}.{name}"

    def signature(self) -> Signature:
        constants: list[Value] = []
        for statement in self.block.statements:
            if statement.rule == "constant":
                constants += declared(statement)
        return Signature(
            name=self.title,
            inputs=tuple(kind.value(name) for name, kind in self.block.parameters),
            literals=tuple(tensors(constants)),
            whole=self.is_whole,
        )


def graph_format(text: str) -> str | None:
    """The name of the text's IR, by its first header. None if it holds none."""
    reader = find_reader(text)
    return reader.name if reader else None


def _numbered(titles: Sequence[str]) -> str:
    return listed([f"{number} ({title})" for number, title in enumerate(titles, 1)])


def _choose(programs: list[_Program], entry: int | str | None) -> _Program:
    """The program that ``entry`` names; by default the first whole one, or else the longest."""
    if entry is None:
        whole = [program for program in programs if program.is_whole]
        if whole:
            return whole[0]
        return max(programs, key=lambda program: len(program.block.statements))
    wanted = str(entry).lstrip("@%")
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(programs):
        return programs[int(wanted) - 1]
    for program in programs:
        if wanted in (program.title, program.block.name):
            return program
        if wanted in program.module.functions:
            return _Program(program.module, program.module.functions[wanted])
    choices = _numbered([program.title for program in programs])
    raise CochangeError(
        f"There is no graph {wanted!r} in the file. Give --entry one of: {choices}."
    )


def _describe_fragment(part: Signature) -> str:
    inputs = counted(len(list(tensors(part.inputs))), "tensor input")
    return f"{part.name} ({inputs}, {counted(len(part.literals), 'literal')})"


def _notes_on_what_is_left_out(
    program: _Program, signatures: Sequence[Signature], *, chosen: bool
) -> Iterator[str]:
    if not any(part.whole for part in signatures):
        fragments = listed([_describe_fragment(part) for part in signatures])
        yield (
            "No function in the file is whole, so no total cost exists. "
            f"It holds the start of {fragments}."
        )
    elif not program.is_whole:
        yield f"{program.title} is cut off, so no total cost exists."
    elif len(signatures) > 1 and not chosen:
        yield (
            f"Read only the first whole graph of {len(signatures):,}. "
            f"Choose another with --entry: {_numbered([part.name for part in signatures])}."
        )
    if program.module.faults:
        faults = listed(list(dict.fromkeys(program.module.faults)))
        yield f"The text is damaged, so no total cost exists: {faults}. Save it again."
    unreadable = program.module.unreadable
    if unreadable:
        first = unreadable[0]
        if len(first) > _QUOTED_CHARACTERS:
            first = first[:_QUOTED_CHARACTERS] + "…"
        yield (
            f"Left out {counted(len(unreadable), 'line')} that could not be read, "
            f"so no total cost exists. The first: {first}"
        )


def _text_of(source: str | os.PathLike[str]) -> tuple[str, str]:
    """The source's text, and what to call it in a message."""
    if not isinstance(source, str | os.PathLike):
        raise CochangeError(
            f"Cannot read IR from a {type(source).__name__}. "
            "Give a path, or the IR as text: str(graph)."
        )
    if isinstance(source, str) and "\n" in source:
        return source.replace("\r\n", "\n"), "The text"
    if isinstance(source, str) and source.startswith(PREFIX):
        return read_text(example_path(source, ".ir")), source
    return read_text(source), os.fspath(source)


def _either(choices: Sequence[str]) -> str:
    return f"{', '.join(choices[:-1])} or {choices[-1]}"


def _no_program(label: str) -> CochangeError:
    titles = _either([reader.title for reader in READERS.values()])
    first_lines = _either([reader.first_line for reader in READERS.values()])
    return CochangeError(
        f"{label} holds no {titles}. Save the IR as text, with its first line: {first_lines}"
    )


def _no_such_dimension(name: str, block: Block, inputs: Sequence[Value]) -> CochangeError:
    known = sorted(set(block.symbols.values())) + [value.name for value in tensors(inputs)]
    return CochangeError(
        f"The graph has no input or symbol {name!r} (--dim). "
        f"It has: {listed(known, _LISTED_NAMES)}."
    )


def read_graph(
    source: str | os.PathLike[str],
    *,
    dims: Dims | None = None,
    trips: int | None = None,
    entry: int | str | None = None,
) -> Graph:
    """Read a graph of torch.export, torch.fx or TorchScript, XLA HLO, or torch or StableHLO MLIR.

    Parameters
    ----------
    source
        A file, ``example:NAME``, or the IR itself as a string of several lines.
    dims
        Sizes for dynamic dimensions: one number for every ``?`` in the inputs, or a mapping from a
        symbol to its size (``{"s0": 8}``) or from an input or untyped weight to its shape
        (``{"x": (8, 128)}``, ``{"x": "8x128:f16"}``).
    trips
        The trips of each loop whose count depends on data.
    entry
        Which graph of the file, by name or by number from 1. By default the first that is whole.

    Returns
    -------
    Graph
        The operators in program order, with calls inlined and loops counted.

    Examples
    --------
    >>> import perfmodel as pm
    >>> graph = pm.read_graph("example:recurrent", dims=64)
    >>> graph.format, graph.whole
    ('mlir', True)
    """
    require_at_least(0, trips=trips)
    given = given_types(dims)
    raw, label = _text_of(source)
    text = bare_ir(raw)
    reader = find_reader(text)
    if reader is None:
        raise _no_program(label)
    with without_collection():
        modules = reader.parse(text, given)
        programs = [_Program(module, block) for module in modules for block in module.entries]
        if not programs:
            raise _no_program(label)
        program = _choose(programs, entry)
        program.module.drop_repeats()
        inputs = bind_inputs(program.block, given)
        flat = flatten(program.module, program.block, inputs, given=given, trips=trips)
    if given:  # each size that found its place has been taken out
        raise _no_such_dimension(next(iter(given)), program.block, inputs)
    signatures = tuple(each.signature() for each in programs)
    left_out = _notes_on_what_is_left_out(program, signatures, chosen=entry is not None)
    is_damaged = program.module.unreadable or program.module.faults
    return Graph(
        name=program.title,
        format=reader.name,
        inputs=tuple(inputs),
        outputs=tuple(flat.outputs),
        nodes=tuple(flat.nodes),
        whole=program.is_whole and flat.whole and not is_damaged,
        signatures=signatures,
        notes=(*left_out, *program.module.notes, *flat.notes),
    )
