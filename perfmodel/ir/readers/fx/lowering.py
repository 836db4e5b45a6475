"""From the assignments of one printed function to statements of PyTorch's operators."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from perfmodel.cost.aten.names import aten_name, rule_name
from perfmodel.cost.aten.shapes import gives_pieces
from perfmodel.cost.values import names
from perfmodel.ir.readers.fx import signatures
from perfmodel.ir.readers.fx.annotations import size_of, symbolic_expression, type_of
from perfmodel.ir.readers.fx.arguments import Arguments, dotted, dtype_number
from perfmodel.ir.readers.fx.layers import Layer
from perfmodel.ir.syntax import Block, SourceLine, Statement, Type

_SIGNS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "div",
    ast.Pow: "pow",
    ast.FloorDiv: "floordiv",
    ast.Mod: "remainder",
    ast.MatMult: "matmul",
    ast.BitAnd: "__and__",
    ast.BitOr: "__or__",
    ast.BitXor: "__xor__",
    ast.LShift: "__lshift__",
    ast.RShift: "__rshift__",
    ast.USub: "neg",
    ast.UAdd: "positive",
    ast.Invert: "bitwise_not",
    ast.Not: "__not__",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
_ALIASES = {  # Python's name: the operator's
    "truediv": "div",
    "mod": "remainder",
    "invert": "bitwise_not",
    "and": "__and__",
    "or": "__or__",
    "iadd": "add",
    "imul": "mul",
    "cross_entropy": "cross_entropy_loss",
    "ndim": "dim",
    "sym_numel": "numel",
}
_CASTS = names("float double half bfloat16 long int bool")
_GIVE_NUMBERS = names("sym_size dim numel item _local_scalar_dense len")
_GIVE_TUPLES = names("sort topk var_mean std_mean aminmax max min convolution_backward lstm gru")
_TUPLE_PREFIXES = ("native_", "_native_", "_scaled_dot_product_", "_embedding_bag", "adaptive_max")
_CHECKS = ("_guards_fn", "_assert", "_check", "sym_constrain", "_set_grad_enabled", "_log_api")
_WRAPPERS = names("""
    wrap wrap_with_set_grad_enabled wrap_with_autocast tag_activation_checkpoint invoke_subgraph
""")
_MAX_RESULTS = 100_000
HIDDEN_LAYER = "call_module"


class Assignment(NamedTuple):
    """``name: "annotation" = value``."""

    name: str
    annotation: str
    value: ast.expr
    source: SourceLine


class Setting(NamedTuple):
    """What a function's lines refer to: sizes, modules, and the prefix of its subgraphs' names."""

    symbols: Mapping[str, int]
    layers: Mapping[str, Layer]
    weight_dtype: str
    path: str


def _constant(value: object) -> ast.expr:
    return ast.parse(repr(value), mode="eval").body


class Lowering:
    """Adds each assignment's statements to a block."""

    def __init__(self, block: Block, assignments: Sequence[Assignment], setting: Setting) -> None:
        self._values = Arguments(block)
        self._setting = setting
        self._subgraphs: dict[str, str] = {}
        self._tuples: set[str] = set()
        # An operator with several results has no annotation: the items taken from it have.
        self._items: dict[str, dict[int, str]] = defaultdict(dict)
        for assignment in assignments:
            match assignment.value:
                case ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=int(index))):
                    self._items[name][min(index, _MAX_RESULTS)] = assignment.annotation

    def _type(self, annotation: str) -> Type | None:
        return type_of(annotation, self._setting.symbols)

    def _pass_on(self, line: Assignment, rule: str, operands: list[str], kind: Type) -> None:
        self._values.add(Statement(rule, "control", rule, [line.name], [kind], operands))

    def _alias(self, line: Assignment, name: str) -> None:
        kind = self._type(line.annotation) or Type(self._values.forms.get(name, "tensor"))
        self._pass_on(line, "same", [name], kind)

    def _results(self, line: Assignment, kind: Type | None) -> tuple[list[str], list[Type]]:
        """The names and types of the results. A ``kind`` of None stands for a tuple."""
        if kind is not None:
            return [line.name], [kind]
        self._tuples.add(line.name)
        items = self._items.get(line.name, {})
        types = [
            self._type(items.get(index, "")) or Type("tensor" if index in {0, *items} else "none")
            for index in range(max(items, default=0) + 1)
        ]
        return [line.name, *(f"{line.name}#{index}" for index in range(1, len(types)))], types

    def _guessed_type(self, line: Assignment, rule: str, args: list[ast.expr]) -> Type | None:
        """The form of a result that has no annotation. None for a tuple."""
        forms = [self._values.form(arg) for arg in args]
        if rule in ("size", "shape"):
            return Type("sequence" if len(args) == 1 else "scalar", "int64")
        if gives_pieces(rule):
            return Type("sequence")
        if rule in _GIVE_NUMBERS:
            return Type("scalar", "int64")
        if rule in _SIGNS.values() and "tensor" not in forms:
            return Type("sequence", "int64") if "sequence" in forms else Type("scalar")
        items = self._items.get(line.name)
        is_known_tuple = rule in _GIVE_TUPLES or rule.endswith("_with_indices")
        if items and (is_known_tuple or rule.startswith(_TUPLE_PREFIXES) or any(items.values())):
            return None
        return Type()

    def _operator(
        self, line: Assignment, spelling: str, rule: str | None, args: list[ast.expr]
    ) -> None:
        """``rule`` is None for what is not one of PyTorch's operators."""
        kind = self._type(line.annotation) or self._guessed_type(line, rule or "", args)
        results, types = self._results(line, kind)
        statement = Statement(
            operator=spelling,
            family="aten" if rule else "unknown",
            rule=rule or (HIDDEN_LAYER if spelling.startswith("self.") else spelling),
            results=results,
            types=types,
            operands=[self._values.name_of(arg) for arg in args],
            source=line.source,
        )
        self._values.add(statement)

    def _function(
        self, line: Assignment, spelling: str, args: list[ast.expr], keywords: dict[str, ast.expr]
    ) -> None:
        """A call of ``namespace.name``, of an operator or of its Python form."""
        namespace, name = spelling.partition(".")[0], aten_name(spelling)
        if namespace not in ("torch", "functional", "Tensor", "operator"):
            rule = rule_name(namespace, name)
        else:
            rule = _ALIASES.get(name, name)
            is_list = bool(args) and self._values.form(args[-1]) == "sequence"
            args = signatures.gathered(rule, args, is_list=is_list)
        if rule in _CASTS:
            rule, args = "to", [*args[:1], ast.parse(f"torch.{rule}", mode="eval").body]
        if rule == "to":  # only a type, or a tensor that has one, matters
            options = [*args[1:], *keywords.values()]
            types = [x for x in options if dtype_number(x) is not None or isinstance(x, ast.Name)]
            args, keywords = [*args[:1], *types, ast.Constant(None)][:2], {}
        elif spelling == "functional.embedding":
            args = args[1::-1]
        self._operator(line, spelling, rule, signatures.positional(rule or "", args, keywords))

    def _layer(self, line: Assignment, layer: Layer, args: list[ast.expr]) -> None:
        types = [Type("tensor", self._setting.weight_dtype, shape) for shape in layer.weights]
        weights: list[ast.expr] = [ast.Name(self._values.made("attribute", t, [])) for t in types]
        if layer.operator == "embedding":
            args = [*weights, *args]
        elif layer.operator == "layer_norm":
            args = [*args, ast.Constant(None), *weights]
        else:
            args = [*args, *weights]
        options = {key: _constant(value) for key, value in layer.options.items()}
        options.pop("bias", None)
        args = signatures.positional(layer.operator, args, options)
        self._operator(line, f"nn.{layer.title}", layer.operator, args)

    def _subgraph_call(
        self, line: Assignment, function: str, args: Sequence[ast.expr], suffix: str = ""
    ) -> Statement:
        results, types = self._results(line, None)
        return Statement(
            operator="call",
            family="control",
            rule="call",
            results=[name + suffix for name in results],
            types=types,
            operands=[arg.id for arg in args if isinstance(arg, ast.Name)],
            source=line.source,
            callees=[f"{self._setting.path}.{self._subgraphs[function]}"],
        )

    def _higher_order(self, line: Assignment, name: str, args: list[ast.expr]) -> None:
        """A wrapper runs its subgraph on the arguments after it, and ``cond`` one of two."""
        named = [arg.id if isinstance(arg, ast.Name) else "" for arg in args]
        functions = [each for each in named if each in self._subgraphs]
        if name in _WRAPPERS and len(functions) == 1:
            operands = args[named.index(functions[0]) + 1 :]
            self._values.add(self._subgraph_call(line, functions[0], operands))
        elif name == "cond" and len(functions) == 2 and isinstance(args[-1], ast.Tuple | ast.List):
            calls = [self._subgraph_call(line, f, args[-1].elts, f".{f}") for f in functions]
            results, types = self._results(line, None)
            branch = Statement("cond", "control", "if", results, types, [], source=line.source)
            branch.operands = [self._values.name_of(args[0])]
            branch.blocks = [Block(statements=[call], returns=call.results) for call in calls]
            self._values.add(branch)
        else:
            self._operator(line, f"higher_order.{name}", None, args)

    def _call(self, line: Assignment, call: ast.Call) -> None:
        path = dotted(call.func) or "?"
        owner, _, name = path.rpartition(".")
        args, keywords = list(call.args), {str(each.arg): each.value for each in call.keywords}
        if any(part.startswith(_CHECKS) for part in path.split(".")[1:]):
            self._pass_on(line, "attribute", [], Type("none"))
        elif owner == "torch.ops.higher_order":
            self._higher_order(line, name, args)
        elif path.startswith("torch.ops."):
            self._function(line, path.removeprefix("torch.ops."), args, keywords)
        elif path.startswith("self.") and path[len("self.") :] in self._setting.layers:
            self._layer(line, self._setting.layers[path.removeprefix("self.")], args)
        elif owner in ("torch.nn.functional", "torch._C._nn"):
            self._function(line, f"functional.{name}", args, keywords)
        elif owner in ("torch", "operator", "_operator", "math"):
            namespace = "torch" if owner == "torch" else "operator"
            self._function(line, f"{namespace}.{name}", args, keywords)
        elif owner.isidentifier() and owner != "self":
            self._function(line, f"Tensor.{name}", [ast.Name(owner), *args], keywords)
        else:
            self._operator(line, path, None, [*args, *keywords.values()])

    def _subscript(self, line: Assignment, name: str, index: ast.expr) -> None:
        if name in self._tuples and isinstance(index, ast.Constant):
            self._alias(line, f"{name}#{index.value!r}" if index.value else name)
        elif self._values.forms.get(name) == "sequence":
            owner = ast.Name(name)
            if isinstance(index, ast.Call):  # a slice of a list
                kind, rule, args = Type("sequence", "int64"), "slice", [owner, *index.args]
            else:
                holds_tensors = name in self._values.tensor_lists
                kind = Type() if holds_tensors else Type("scalar", "int64")
                rule, args = "__getitem__", [owner, index]
            operands = [self._values.name_of(arg) for arg in args]
            types = [self._type(line.annotation) or kind]
            self._values.add(Statement("getitem", "aten", rule, [line.name], types, operands))
        else:
            indices = index.elts if isinstance(index, ast.Tuple) else [index]
            picks = any(self._values.form(each) in ("tensor", "sequence") for each in indices)
            args = [ast.Name(name), ast.List(indices)]
            self._operator(line, "operator.getitem", "index" if picks else "subscript", args)

    def _attribute(self, line: Assignment, path: str) -> None:
        owner, _, name = path.rpartition(".")
        if path.startswith("self."):  # a weight or a subgraph
            self._subgraphs[line.name] = path.removeprefix("self.")
            self._pass_on(line, "attribute", [], self._type(line.annotation) or Type())
        elif name in ("dtype", "device"):
            self._pass_on(line, "attribute", [], Type("other"))
        else:
            self._function(line, f"Tensor.{name}", [ast.Name(owner)], {})

    def add(self, line: Assignment) -> None:
        """Add the statements of one line."""
        size = size_of(symbolic_expression(line.annotation) or "?", self._setting.symbols)
        if size is not None:
            self._alias(line, self._values.name_of(ast.Constant(size)))
            return
        match line.value:
            case ast.Name(id=name):
                self._alias(line, name)
            case ast.Subscript(value=ast.Name(id=name), slice=index):
                self._subscript(line, name, index)
            case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
                self._function(line, f"operator.{_SIGNS.get(type(sign))}", [left, right], {})
            case ast.UnaryOp(sign, operand):
                self._function(line, f"operator.{_SIGNS.get(type(sign))}", [operand], {})
            case value if path := dotted(value):
                self._attribute(line, path)
            case ast.Call() as call:
                self._call(line, call)
            case value:
                self._alias(line, self._values.name_of(value))
