"""`read_graph`: recognise a file's IR by its content, and read it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from cochange.common.errors import CochangeError, counted, require_at_least
from cochange.common.examples import PREFIX, example_path
from cochange.common.process.collector import without_collection
from cochange.common.textfiles import read_text
from perfmodel.cost.values import tensors
from perfmodel.ir.dimensions import Dims, bind_inputs, given_types
from perfmodel.ir.flatten import Flattener
from perfmodel.ir.graph import Graph, Signature, listed
from perfmodel.ir.inference import declared
from perfmodel.ir.readers import hlo, mlir, torchscript
from perfmodel.ir.syntax import Block, Module
from perfmodel.text_cleanup import clean_text

_HEADERS = {"torchscript": torchscript.HEADER, "hlo": hlo.HEADER, "mlir": mlir.HEADER}
_LOGGER = re.compile(  # PYTORCH_JIT_LOG_LEVEL, and the logging of XLA and TensorFlow
    r"^(?:\[(?:DUMP|UPDATE|DEBUG) [\w.]+:\d+\]"
    r"|(?:[IWE]\d{4} [\d:.]+ +\d+|(?:[\d-]+ [\d:.]+: )?[IWE]) [\w./-]+:\d+\]) ?",
    re.MULTILINE,
)
_LISTING_ROW = re.compile(
    r"^\| (?:\| )?(.*?)(?: \|)? \|$", re.MULTILINE
)  # a web page's code listing, as a table
_LINE_NUMBER = re.compile(r"^ *(\d{1,7})(?:[\t:|]| |$)", re.MULTILINE)
_QUOTED_CHARACTERS = 120


def _plain(text: str) -> str:
    """The IR, less what was put around its lines."""
    if text.count("\\n") > 3 + 4 * text.count(
        "\n"
    ):  # a string as a notebook or a JSON log shows it
        text = re.sub(r"""\\([n"'\\])""", lambda found: "\n" if found[1] == "n" else found[1], text)
    text = _LOGGER.sub("", clean_text(text))
    if "\n| " in text:
        text = _LISTING_ROW.sub(r"\1", text)
    numbers = [int(number) for number in _LINE_NUMBER.findall(text, 0, 20_000)]
    if sum(b == a + 1 for a, b in pairwise(numbers)) > 0.9 * text.count("\n", 0, 20_000) - 2 > 0:
        counting = numbers[-1] - numbers[0] >= len(numbers) - 1
        text = (
            _LINE_NUMBER.sub("", text)
            if counting and not text.lstrip().startswith("HloModule")
            else text
        )
    return text


def graph_format(text: str) -> str | None:
    """``"torchscript"``, ``"hlo"`` or ``"mlir"``, by the first header in the text. None if it holds none."""
    for length in (2**14, len(text)):
        found = {
            name: first.start()
            for name, header in _HEADERS.items()
            if (first := header.search(text, 0, length))
        }
        if found:
            return min(found, key=found.__getitem__)
    return None


def _title(module: Module, block: Block) -> str:
    name = block.name.rpartition(".")[2] if block.name.startswith("__torch__") else block.name
    if not module.name or module.name == name:
        return name
    return (
        module.name
        if len(module.entries) == 1 and block in module.entries
        else f"{module.name}.{name}"
    )


def _signature(module: Module, block: Block) -> Signature:
    stated = (value for s in block.statements if s.rule == "constant" for value in declared(s))
    inputs = tuple(kind.value(name) for name, kind in block.parameters)
    return Signature(
        _title(module, block), inputs, tuple(tensors(stated)), block.returns is not None
    )


def _choose(graphs: list[tuple[Module, Block]], entry: int | str | None) -> tuple[Module, Block]:
    if entry is None:
        whole = [pair for pair in graphs if pair[1].returns is not None]
        return whole[0] if whole else max(graphs, key=lambda pair: len(pair[1].statements))
    wanted = str(entry).lstrip("@%")
    if wanted.isdecimal() and len(wanted) < 10 and 1 <= int(wanted) <= len(graphs):
        return graphs[int(wanted) - 1]
    for module, block in graphs:
        if wanted in (_title(module, block), block.name):
            return module, block
        if wanted in module.functions:
            return module, module.functions[wanted]
    choices = listed([f"{number} ({_title(*pair)})" for number, pair in enumerate(graphs, 1)])
    raise CochangeError(
        f"There is no graph {wanted!r} in the file. Give --entry one of: {choices}."
    )


def _shortfalls(
    module: Module, block: Block, signatures: tuple[Signature, ...], *, chosen: bool
) -> Iterator[str]:
    if not any(part.whole for part in signatures):
        held = [
            f"{part.name} ({counted(len([*tensors(part.inputs)]), 'tensor input')}, "
            f"{counted(len(part.literals), 'literal')})"
            for part in signatures
        ]
        yield f"No function in the file is whole, so no total cost exists. It holds the start of {listed(held)}."
    elif block.returns is None:
        yield f"{_title(module, block)} is cut off, so no total cost exists."
    elif len(signatures) > 1 and not chosen:
        choices = listed([f"{number} ({part.name})" for number, part in enumerate(signatures, 1)])
        yield f"Read only the first whole graph of {len(signatures):,}. Choose another with --entry: {choices}."
    if module.unreadable:
        first = module.unreadable[0]
        yield (
            f"Left out {counted(len(module.unreadable), 'line')} that could not be read, so no total cost exists. "
            f"The first: {first[:_QUOTED_CHARACTERS]}{'…' * (len(first) > _QUOTED_CHARACTERS)}"
        )


def _text_of(source: str | os.PathLike[str]) -> tuple[str, str]:
    if not isinstance(source, str | os.PathLike):
        raise CochangeError(
            f"Cannot read IR from a {type(source).__name__}. Give a path, or the IR as text: str(graph)."
        )
    if isinstance(source, str) and "\n" in source:
        return source.replace("\r\n", "\n"), "The text"
    path = (
        example_path(source, ".ir")
        if isinstance(source, str) and source.startswith(PREFIX)
        else source
    )
    return read_text(path), os.fspath(source)


def read_graph(
    source: str | os.PathLike[str],
    *,
    dims: Dims | None = None,
    trips: int | None = None,
    entry: int | str | None = None,
) -> Graph:
    """Read a TorchScript graph, XLA HLO, or MLIR in the torch or StableHLO dialect.

    Parameters
    ----------
    source
        A file, ``example:NAME``, or the IR itself as a string of several lines.
    dims
        Sizes for dynamic dimensions: one number for every ``?`` in the inputs, or a mapping from a symbol to its size
        (``{"s0": 8}``) or from an input or untyped weight to its shape (``{"x": (8, 128)}``, ``{"x": "8x128:f16"}``).
    trips
        The trips of each loop whose count depends on data.
    entry
        Which graph of the file, by name or by number from 1. By default the first that is whole.
    """
    require_at_least(0, trips=trips)
    given = given_types(dims)
    raw, label = _text_of(source)
    text = _plain(raw)
    format = graph_format(text)
    with without_collection():
        if format == "hlo":
            modules = hlo.parse_hlo(text, bounds=not given)
        else:
            modules = (
                mlir.parse_mlir(text) if format == "mlir" else torchscript.parse_torchscript(text)
            )
        graphs = [(module, block) for module in modules for block in module.entries]
        if format is None or not graphs:
            raise CochangeError(
                f"{label} holds no TorchScript graph, HLO module or MLIR function. Save the IR as text, with its first "
                "line: graph(…), HloModule … or func.func …"
            )
        module, block = _choose(graphs, entry)
        inputs = bind_inputs(block, given)
        walk = Flattener(module, given)
        outputs = walk.run(block, inputs, trips)
    if given:
        known = listed(
            [*sorted(set(block.symbols.values())), *(value.name for value in tensors(inputs))], 12
        )
        raise CochangeError(
            f"The graph has no input or symbol {next(iter(given))!r} (--dim). It has: {known}."
        )
    signatures = tuple(_signature(*pair) for pair in graphs)
    notes = (
        *_shortfalls(module, block, signatures, chosen=entry is not None),
        *module.notes,
        *walk.notes,
    )
    whole = block.returns is not None and not module.unreadable and not walk.missing
    return Graph(
        _title(module, block),
        format,
        tuple(inputs),
        tuple(outputs),
        tuple(walk.nodes),
        whole,
        signatures,
        notes,
    )
