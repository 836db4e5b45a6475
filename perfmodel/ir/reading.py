"""`read_graph`: recognise a file's IR by its content, read it, and choose one of its programs."""

from __future__ import annotations

import io
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import note
from cochange.common.process.collector import without_collection
from cochange.common.public import public
from cochange.common.readers import Input, choose, open_input, refusal
from cochange.common.sources import Place, locate
from cochange.common.wording import counted, option
from perfmodel.cost.values import Value, tensors
from perfmodel.ir.dimensions import Dims, bind_inputs, given_types
from perfmodel.ir.flatten import flatten
from perfmodel.ir.graph import Graph, Signature, listed
from perfmodel.ir.inference import declared
from perfmodel.ir.readers import READERS
from perfmodel.ir.readers.detection import bare_ir, readers_by_first_header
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
        f"There is no graph {wanted!r} in the file. Give {option('entry')} one of: {choices}."
    )


def _describe_fragment(part: Signature) -> str:
    inputs = counted(len(list(tensors(part.inputs))), "tensor input")
    return f"{part.name} ({inputs}, {counted(len(part.literals), 'literal')})"


def _note_what_is_left_out(
    program: _Program, signatures: Sequence[Signature], *, chosen: bool
) -> None:
    if not any(part.whole for part in signatures):
        fragments = listed([_describe_fragment(part) for part in signatures])
        note(
            "No function in the file is whole, so no total cost exists. "
            f"It holds the start of {fragments}."
        )
    elif not program.is_whole:
        note(f"{program.title} is cut off, so no total cost exists.")
    elif len(signatures) > 1 and not chosen:
        note(
            f"Read only the first whole graph of {len(signatures):,}. "
            f"Choose another with the option {option('entry')}: "
            f"{_numbered([part.name for part in signatures])}."
        )
    if program.module.faults:
        faults = listed(list(dict.fromkeys(program.module.faults)))
        note(f"The text is damaged, so no total cost exists: {faults}. Save it again.")
    unreadable = program.module.unreadable
    if unreadable:
        first = unreadable[0]
        if len(first) > _QUOTED_CHARACTERS:
            first = first[:_QUOTED_CHARACTERS] + "…"
        note(
            f"Left out {counted(len(unreadable), 'line')} that could not be read, "
            f"so no total cost exists. The first: {first}"
        )
    if program.module.has_bounds:
        note(
            "Dimensions written <=N are costed at N. "
            f"Give the real sizes with the option {option('dims', flag='--dim')}."
        )


def _opened(source: str | os.PathLike[str]) -> AbstractContextManager[Input]:
    if isinstance(source, str) and "\n" in source:
        place = Place(Path(), "The text", "The text")
        return nullcontext(Input(place, io.StringIO(source, newline=None), clean=bare_ir))
    advice = "" if isinstance(source, str | os.PathLike) else "Give the IR as text: str(graph)."
    return open_input(locate(source, example=".ir", advice=advice), clean=bare_ir)


def _no_such_dimension(name: str, block: Block, inputs: Sequence[Value]) -> CochangeError:
    known = sorted(set(block.symbols.values())) + [value.name for value in tensors(inputs)]
    return CochangeError(
        f"The graph has no input or symbol {name!r} ({option('dims', flag='--dim')}). "
        f"It has: {listed(known, _LISTED_NAMES)}."
    )


@public
def read_graph(
    source: Graph | str | os.PathLike[str],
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

    Notes
    -----
    Only torch.export and ``print_readable()`` show shapes. For the other forms of an FX graph, give
    the inputs with ``dims``. A call of a module, such as ``self.fc(x)``, is costed only in
    ``print(traced)``, which lists the common layers with their sizes; they are taken to be in
    inference. The text is parsed and never run.

    A graph has no total if it is cut off, has a line that cannot be read, uses a name that it never
    defines or defines one twice, or has an HLO computation with no root or with two.
    ``graph.contents()`` still lists the inputs and literals of every graph in the file.

    TorchScript's tracing leaves a module's weights untyped, and they are inferred from each
    operator's input and result. That cannot tell the window of a strided convolution (3 and 4 can
    give the same result) or of one with ``padding="same"``. Print the graph of
    ``torch.jit.freeze(module)``, or give the weight with ``dims``.

    Examples
    --------
    >>> import perfmodel as pm
    >>> graph = pm.read_graph("example:recurrent", dims=64)
    >>> graph.format, graph.whole
    ('mlir', True)
    """
    if isinstance(source, Graph):
        if (dims, trips, entry) != (None, None, None):
            raise CochangeError("A Graph is already read. Give dims, trips and entry with its IR.")
        return source
    require_at_least(0, trips=trips)
    given = given_types(dims)
    with _opened(source) as file, without_collection():
        reader = choose(readers_by_first_header(file.text()), file)
        modules = reader.read(file, given) if reader else []
        programs = [_Program(module, block) for module in modules for block in module.entries]
        if reader is None or not programs:
            raise refusal(f"{file.given} holds no IR.", READERS.values())
        program = _choose(programs, entry)
        program.module.drop_repeats()
        inputs = bind_inputs(program.block, given)
        flat = flatten(program.module, program.block, inputs, given=given, trips=trips)
    if given:  # each size that found its place has been taken out
        raise _no_such_dimension(next(iter(given)), program.block, inputs)
    signatures = tuple(each.signature() for each in programs)
    _note_what_is_left_out(program, signatures, chosen=entry is not None)
    is_damaged = program.module.unreadable or program.module.faults
    return Graph(
        name=program.title,
        format=reader.format,
        inputs=tuple(inputs),
        outputs=tuple(flat.outputs),
        nodes=tuple(flat.nodes),
        whole=program.is_whole and flat.whole and not is_damaged,
        signatures=signatures,
    )
