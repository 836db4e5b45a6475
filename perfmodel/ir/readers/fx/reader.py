"""The functions in a printed FX graph, line by line."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from perfmodel.cost.values import Value
from perfmodel.ir.dimensions import EVERY
from perfmodel.ir.graph import Graph
from perfmodel.ir.readers.fx import listing
from perfmodel.ir.readers.fx.annotations import axes_of, type_of
from perfmodel.ir.readers.fx.layers import Layers
from perfmodel.ir.readers.fx.lowering import HIDDEN_LAYER, Assignment, Lowering, Setting
from perfmodel.ir.readers.reader import GraphReader, holding
from perfmodel.ir.syntax import Block, Module, SourceLine, Type, source_file

# What tells generated code from a person's: types in quotes, and the freeing of names.
_GENERATED = r': "\w+[\[(]|;  \w+ = (?:\w+ = )*None|fx_pytree'
HEADER = re.compile(
    rf"\bdef forward\(self\b(?:[^\n]*\n){{0,30}}?[^\n]*?(?:{_GENERATED})"
    rf"|\bgraph\(\):\s*{listing.NODE}"
)
# TORCH_LOGS puts the path of a file before the outermost class.
_CLASS = re.compile(r"( *)(?:\S+ )?class (\S+)\(torch\.nn\.Module\):")
_START = re.compile(r"def forward\(.*\)(?: -> .*)?:$|graph\(\):$")
_SOURCE = re.compile(r"# File: (.*?):(\d{1,9})\b")
_STATEMENT = re.compile(r"%?\w+(?:, \w+)*,?(?: ?: | [-+*/]?= |\[.*\] = )|return\b")
_MAX_LINE = 10**7


@dataclass
class _Function:
    """A function as it is printed. ``path`` names its class and those around that."""

    path: list[str]
    parameters: dict[str, str] = field(default_factory=dict)  # each one's annotation
    assignments: list[Assignment] = field(default_factory=list)
    returns: list[str] | None = None
    unreadable: list[str] = field(default_factory=list)
    source: SourceLine = (None, None)

    def read(self, line: str) -> None:
        """Take a line of the body. Other output in between is passed over."""
        if found := _SOURCE.match(line):
            name = source_file(found[1])
            self.source = (name, int(found[2]) if name else None)
        elif line.startswith("# No stacktrace"):
            self.source = (None, None)
        elif _STATEMENT.match(line) and not self._take(_parsed(listing.as_code(line))):
            self.unreadable.append(line)

    def _assign(self, name: str, value: ast.expr, annotation: ast.expr | None = None) -> None:
        self.assignments.append(Assignment(name, _text(annotation), value, self.source))

    def _take(self, statements: list[ast.stmt]) -> bool:
        """What follows the first statement of a line only frees names."""
        match statements:
            case [ast.AnnAssign(ast.Name(name), annotation, None), *_]:
                self.parameters[name] = _text(annotation)
            case [ast.AnnAssign(ast.Name(name), annotation, ast.expr() as value), *_]:
                self._assign(name, value, annotation)
            case [ast.Assign([ast.Name(name)], value), *_]:
                self._assign(name, value)
            case [ast.Assign([ast.Tuple(inputs)], ast.Call()), *_]:  # the inputs, flattened
                names = [each.id for each in inputs if isinstance(each, ast.Name)]
                self.parameters = {name: self.parameters.get(name, "") for name in names}
            case [ast.AugAssign(ast.Name(old), sign, right), ast.Assign([ast.Name(name)]), *_]:
                self._assign(name, ast.BinOp(ast.Name(old), sign, right))
            case [
                ast.AugAssign(ast.Name(old), sign, right),
                ast.AnnAssign(ast.Name(name)) as new,
                *_,
            ]:
                self._assign(name, ast.BinOp(ast.Name(old), sign, right), new.annotation)
            case [ast.Assign([ast.Subscript(target)], value), ast.Assign([ast.Name(name), *_]), *_]:
                self._assign(name, ast.Call(ast.Name("setitem"), [target, value], []))
            case [ast.Return(ast.expr() as value), *_]:
                used = (node.id for node in ast.walk(value) if isinstance(node, ast.Name))
                self.returns = [name for name in used if name not in ("self", "pytree", "torch")]
            case _:
                return False
        return True


def _text(annotation: ast.expr | None) -> str:
    return str(annotation.value) if isinstance(annotation, ast.Constant) else ""


def _parsed(code: str) -> list[ast.stmt]:
    try:
        return ast.parse(code).body if len(code) < _MAX_LINE else []
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _start(line: str, path: list[str]) -> _Function:
    function = _Function(path)
    if line.startswith("def"):
        match _parsed(f"{line} pass"):
            case [ast.FunctionDef(args=signature)]:
                function.parameters = {arg.arg: _text(arg.annotation) for arg in signature.args[1:]}
            case _:
                function.unreadable.append(line)
    return function


def _functions(text: str, layers: Layers) -> Iterator[_Function]:
    classes: list[tuple[int, str]] = []  # the indent and name of each one that is open
    function = None
    is_after_class = False
    for raw in text.split("\n"):
        line = raw.strip()
        if found := _CLASS.match(raw):
            classes = [outer for outer in classes if outer[0] < len(found[1])]
            classes.append((len(found[1]), found[2]))
            is_after_class = True
        elif found := _START.search(line):
            path = [name for _, name in classes] if is_after_class else ["graph"]
            function, is_after_class = _start(found[0], path), False
            yield function
        elif function and function.returns is None:
            function.read(line)
        else:
            layers.read(raw)


def _symbols(function: _Function) -> dict[tuple[str, int], str]:
    """The axes of the inputs whose size is a plain symbol."""
    return {
        (name, axis): size
        for name, annotation in function.parameters.items()
        for axis, size in enumerate(axes_of(annotation) or ())
        if size.isidentifier()
    }


def _sizes(function: _Function, given: Mapping[str, Value]) -> dict[str, int]:
    """Each symbol's size: given by name, by the shape of an input that has it, or for all."""
    sizes = {}
    for (name, axis), symbol in _symbols(function).items():
        shape = given[name].shape if name in given else None
        if symbol in given:
            size = given[symbol].size
        elif shape and axis < len(shape):
            size = shape[axis]
        else:
            size = given[EVERY].size if EVERY in given and symbol not in sizes else None
        if size is not None:
            sizes[symbol] = size
    return sizes


def _block(function: _Function, setting: Setting) -> Block:
    block = Block(function.path[-1], returns=function.returns, symbols=_symbols(function))
    for name, annotation in function.parameters.items():
        block.parameters.append((name, type_of(annotation, setting.symbols) or Type()))
    lowering = Lowering(block, function.assignments, setting)
    for assignment in function.assignments:
        lowering.add(assignment)
    return block


def parse_fx(text: str, given: Mapping[str, Value]) -> list[Module]:
    """One module for each graph, with the subgraphs that are printed inside its class."""
    layers = Layers()
    dtypes = (value.dtype for value in given.values() if "float" in (value.dtype or ""))
    weight_dtype = next(dtypes, None) or "float32"
    modules: list[Module] = []
    sizes: dict[str, int] = {}
    for function in list(_functions(text, layers)):
        is_entry = len(function.path) == 1 or not modules
        if is_entry:
            sizes = _sizes(function, given)
        path = ".".join(function.path)
        block = _block(function, Setting(sizes, layers.by_path, weight_dtype, path))
        if is_entry:
            modules.append(Module(block.name, entries=[block]))
        modules[-1].functions[path] = block
        modules[-1].unreadable += function.unreadable
    return modules


def _advice_on_operators(graph: Graph) -> Iterator[str]:
    if any(node.rule == HIDDEN_LAYER for node in graph.nodes):
        yield (
            "The graph calls modules whose operators it does not show. "
            "Print torch.export.export(model, inputs), which has them all."
        )


def _advice_on_sizes(graph: Graph) -> Iterator[str]:
    if any(value.form == "tensor" and value.shape is None for value in graph.inputs):
        yield "This way of printing shows no shapes. print(torch.export.export(…)) does."


READER = GraphReader(
    name="an FX graph",
    how_to_record="as text, from def forward(…) on",
    recognises=holding(HEADER),
    read=lambda file, given: parse_fx(file.text(), given),
    format="fx",
    header=HEADER,
    has_untyped_weights=True,
    advice_on_operators=_advice_on_operators,
    advice_on_sizes=_advice_on_sizes,
)
