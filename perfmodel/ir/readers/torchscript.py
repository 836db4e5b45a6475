"""TorchScript graphs, as ``print(module.inlined_graph)`` shows them.

Each line is ``%result : Type = namespace::operator[attributes](%operands) # source``. A loop or a
branch is followed by its blocks. Indentation is not relied on, since pasting often loses it.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from perfmodel.cost.aten.convolutions import CONVOLUTIONS
from perfmodel.cost.aten.names import aten_name, rule_name
from perfmodel.cost.dtypes import dtype_name
from perfmodel.ir.graph import Family, Graph
from perfmodel.ir.readers.reader import GraphReader, holding
from perfmodel.ir.syntax import (
    Block,
    Module,
    SourceLine,
    Statement,
    Type,
    closing,
    integers,
    literal,
    require_shallow,
    size,
    source_file,
    split_list,
)

# FX prints "graph():" too, and then nodes that count their users.
HEADER = re.compile(r"(?:with ([\w:]{1,200}) = )?\bgraph\((?=%[\w.]+ :|\):(?!\s*%.*users=\d))")
_STATEMENT = re.compile(r"(?:^|\s)= ([\w.]+::[\w.]+)(?=[\[(])")
_RESULT = re.compile(r"%[\w.]+ :")
_NAME = re.compile(r"%([\w.]+)")
_BLOCK = re.compile(r"block\d+\(")
_RETURN = re.compile(r"(return|->) \(([^()]*)\)")
_CALL_END = re.compile(r"\]\((?:%[\w.]+(?:, )?)*\)(?=$|,| )")
_SOURCE = re.compile(r" # (.*):(\d{1,9}):\d+$")
_SUBGRAPH = re.compile(
    r"prim::(?:TensorExprGroup|(?:Cuda|oneDNN)?FusionGroup|DifferentiableGraph|FallbackGraph)_\d+"
)
_SCALARS = {
    "int": "int64",
    "SymInt": "int64",
    "float": "float64",
    "bool": "bool",
    "Scalar": None,
    "number": None,
}
_ROUNDED = re.compile(r"\{-?[0.]*(?:\d\.?){6}")  # a tensor's number is printed to six digits
_PRINTED_TENSOR_TYPE = re.compile(r"\[ [A-Z]{3,4}([A-Z]\w*?)Type\{([\d,]*)\} \]$")
_HIDDEN_CALLS = ("CallMethod", "CallFunction")

# Both TorchScript and MLIR's torch dialect have these prim operators.
STRUCTURES = {
    "Constant": "constant",
    "GetAttr": "attribute",
    "If": "if",
    "Loop": "loop",
    "TupleIndex": "item",
    **dict.fromkeys(["ListConstruct", "TupleConstruct"], "pack"),
    **dict.fromkeys(["ListUnpack", "TupleUnpack"], "unpack"),
    **dict.fromkeys(
        ["profile", "profile_ivalue", "unchecked_cast", "unchecked_unwrap_optional", "Guard"],
        "same",
    ),
    **dict.fromkeys(
        ["TypeCheck", "RequiresGradCheck", "TensorExprDynamicGuard", "CudaFusionGuard"], "guard"
    ),
    **dict.fromkeys(
        ["RaiseException", "Print", "SetAttr", "Uninitialized", "Enter", "Exit"], "attribute"
    ),
}


def torch_rule(namespace: str, spelling: str) -> tuple[Family, str]:
    """The family and the rule of an operator in one of PyTorch's namespaces."""
    name = aten_name(spelling)
    if namespace == "prim" and name in STRUCTURES:
        return "control", STRUCTURES[name]
    rule = rule_name(namespace, name)
    return ("aten", rule) if rule else ("unknown", name)


@functools.lru_cache(maxsize=4096)
def _type(text: str) -> Type:
    text = text.strip().removesuffix("?")
    if text.endswith("[]"):
        holds_tensors = "Tensor" in text or "(" in text
        return Type("sequence", None if holds_tensors else _SCALARS.get(text[:-2]) or "int64")
    if text.startswith("("):
        return Type("sequence", items=tuple(map(_type, split_list(text[1:-1]))))
    if text in _SCALARS:
        return Type("scalar", _SCALARS[text])
    if text in ("None", "NoneType"):
        return Type("none")
    head, bracket, rest = text.partition("(")
    dtype = dtype_name(head) if head[:1].isupper() else None
    if dtype is None and head not in ("Tensor", "Dynamic"):
        return Type("other")
    axes = [part for part in split_list(rest[:-1]) if "=" not in part]
    if not bracket or (dtype is None and not axes):
        return Type("tensor", dtype)
    return Type("tensor", dtype, tuple(size(axis.partition(":")[0].rstrip("!")) for axis in axes))


def _declarations(text: str) -> list[tuple[str, Type]]:
    parts = [text] if text.count("%") == 1 else split_list(text)
    pairs = (part.partition(" :") for part in parts)
    return [(name.strip().removeprefix("%"), _type(kind)) for name, _, kind in pairs]


def _constant(statement: Statement, text: str) -> None:
    kind, text = statement.types[0], text.partition("value=")[2].strip()
    if not text:
        statement.types = [kind if kind.form == "other" else Type("none")]
    elif text.startswith('"'):
        statement.constant = text[1:-1]
    elif kind.form == "sequence" and kind.dtype == "int64":
        statement.constant = integers(text)
    elif kind.form == "sequence" and kind.dtype == "float64":
        statement.constant = [
            literal(part, Type("scalar", "float64")) for part in split_list(text.strip("[]"))
        ]
    elif kind.form == "scalar":
        statement.constant = literal(text, kind._replace(dtype=kind.dtype or "float64"))
    elif kind.form == "tensor" and text.startswith("{"):
        dtype = kind.dtype or ("int64" if text[1:-1].lstrip("-").isdecimal() else "float64")
        statement.types = [Type("tensor", dtype, kind.shape or ())]
        statement.constant = literal(text, statement.types[0])
        statement.attributes["rounded"] = "float" in dtype and bool(_ROUNDED.match(text))
    elif kind.form == "tensor" and (found := _PRINTED_TENSOR_TYPE.search(text)):
        statement.types = [Type("tensor", dtype_name(found[1]), tuple(integers(found[2])))]


def _source(text: str) -> SourceLine:
    found = _SOURCE.search(text)
    name = source_file(found[1]) if found else None
    return (name, int(found[2])) if found and name else (None, None)


def _statement(line: str) -> Statement | None:
    found = _STATEMENT.search(line)
    if not found:
        return None
    start, extra = found.end(), ""
    if line[start] == "[":
        end = _CALL_END.search(line, start)
        if not end:
            return None
        start, extra = end.start() + 1, line[start + 1 : end.start()]
    stop = line.find(")", start)
    if stop < 0:
        return None
    operator = found[1]
    declared = _declarations(line[: found.start()]) if found.start() else []
    family, rule = torch_rule(operator.partition("::")[0], operator)
    statement = Statement(
        operator=operator,
        family=family,
        rule=rule,
        results=[name for name, _ in declared],
        types=[kind for _, kind in declared],
        operands=_NAME.findall(line, start, stop),
        source=_source(line[stop:]),
    )
    if statement.rule == "constant" and declared:
        _constant(statement, extra)
    elif statement.rule == "same" and extra.startswith("profiled_type="):
        statement.types = [_type(split_list(extra)[0].partition("=")[2])]
    elif statement.rule == "ConstantChunk":
        statement.rule = "chunk"
    elif _SUBGRAPH.fullmatch(operator):
        statement.family, statement.callees = "control", [operator]
        statement.rule = "fusion" if "Group" in operator else "call"
    elif statement.rule in _HIDDEN_CALLS:
        statement.family = "unknown"
    return statement


def _header(lines: list[str], number: int, start: int) -> tuple[list[tuple[str, Type]], int]:
    """The parameters that open at this place, and the last of the lines that they run over."""
    parts = [lines[number][start:]]
    for later in range(number + 1, len(lines)):
        if parts[-1].endswith("):") or _STATEMENT.search(lines[later]):
            break
        if _RESULT.match(lines[later]):
            parts.append(lines[later])
            number = later
    text = " ".join(parts)
    if "%" not in text:
        return [], number
    end = closing(text, 0)
    return _declarations(text[1:end] if end > 0 else text[1:]), number


def parse_torchscript(text: str) -> list[Module]:
    """One module for each graph in the text, with the subgraphs that follow it."""
    modules: list[Module] = []
    open_blocks: list[Block] = []
    lines = [line.strip() for line in text.split("\n")]
    skip_to = -1
    for number, line in enumerate(lines):
        if number <= skip_to:
            continue
        if "graph(" in line and (found := HEADER.search(line)):
            parameters, skip_to = _header(lines, number, found.end() - 1)
            open_blocks = [Block(found[1] or "graph", parameters)]
            if found[1] and modules:
                modules[-1].functions[found[1]] = open_blocks[0]
            else:
                modules.append(Module("graph", entries=[open_blocks[0]]))
        elif not open_blocks:
            continue
        elif line.startswith("= ") or _RESULT.match(line):
            if statement := _statement(line):
                open_blocks[-1].statements.append(statement)
            else:
                modules[-1].unreadable.append(line)
        elif (found := _BLOCK.match(line)) and open_blocks[-1].statements:
            parameters, skip_to = _header(lines, number, found.end() - 1)
            block = Block("", parameters)
            open_blocks[-1].statements[-1].blocks.append(block)
            open_blocks.append(block)
            require_shallow(len(open_blocks))
        elif found := _RETURN.match(line):
            expected = "return" if len(open_blocks) == 1 else "->"
            if found[1] == expected:
                open_blocks.pop().returns = _NAME.findall(found[2])
    return modules


def _advice_on_operators(graph: Graph) -> Iterator[str]:
    if any(node.rule in _HIDDEN_CALLS for node in graph.nodes):
        yield (
            "The graph calls code that it does not show. "
            "Print the module's inlined_graph, not its graph."
        )


def _advice_on_sizes(graph: Graph) -> Iterator[str]:
    convolutions = [node for node in graph.nodes if node.rule in CONVOLUTIONS]
    weights = [weight for node in convolutions for weight in node.inputs[1:2]]
    if any(weight.shape and None in weight.shape for weight in weights):
        yield (
            "A traced graph does not tell every convolution's window. "
            "The graph of torch.jit.freeze(module) does."
        )


READER = GraphReader(
    name="a TorchScript graph",
    how_to_record="as text, from graph(…) on",
    recognises=holding(HEADER),
    read=lambda file, given: parse_torchscript(file.text()),
    format="torchscript",
    header=HEADER,
    has_untyped_weights=True,
    advice_on_operators=_advice_on_operators,
    advice_on_sizes=_advice_on_sizes,
)
