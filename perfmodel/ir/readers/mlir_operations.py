"""One operation of the torch, StableHLO, MHLO or CHLO dialect, in its own or the generic syntax."""

from __future__ import annotations

import functools
import re
from typing import Any

from perfmodel.cost.dtypes import dtype_name
from perfmodel.ir.graph import Family
from perfmodel.ir.readers.custom_calls import ANNOTATIONS, library_rule
from perfmodel.ir.readers.torchscript import torch_rule
from perfmodel.ir.syntax import (
    STRING,
    Statement,
    Type,
    closing,
    integers,
    literal,
    size,
    split_list,
)

MAX_RESULTS = 100_000
_HEAD = re.compile(r'(?:(%[^=]*?) *= *)?"?([A-Za-z_][\w.$]*)"?')
_VALUE = re.compile(r"%([\w$.\-]+(?:#\d+)?)")
_TORCH_SCALARS = {"int": "int64", "float": "float64", "bool": "bool", "number": None}
_XLA_RULES = {
    "broadcast_in_dim": "broadcast",
    "dynamic_broadcast_in_dim": "dynamic_broadcast",
    "broadcast": "broadcast_leading",
    "dot_general": "dot",
    "dynamic_conv": "convolution",
    "top_k": "topk",
}
_STRUCTURES = {
    **dict.fromkeys(
        ["call", "func.call", "util.call", "stablehlo.composite", "mhlo.composite"], "call"
    ),
    **dict.fromkeys(
        ["arith.constant", "torch.vtensor.literal", "torch.tensor.literal"], "constant"
    ),
    **dict.fromkeys(
        ["torch.copy.to_vtensor", "torch.copy.to_tensor", "torch.tensor_static_info_cast"], "same"
    ),
    **dict.fromkeys(["torch.derefine", "tensor.cast", "sdy.sharding_constraint"], "same"),
    **dict.fromkeys(["torch_c.to_builtin_tensor", "torch_c.from_builtin_tensor"], "same"),
    **dict.fromkeys(
        ["torch.global_slot.get", "torch.runtime.assert", "util.global.load"], "attribute"
    ),
}
_XLA_STRUCTURES = {
    **{name: name for name in ("constant", "while", "if", "case")},
    "tuple": "pack",
    "get_tuple_element": "item",
    "optimization_barrier": "same",
    **dict.fromkeys(["after_all", "create_token"], "attribute"),
}
_SPELLINGS = {  # an attribute's name in the cost rules: its names in MLIR
    "dimensions": "dims dim dimension dimensions broadcast_dimensions permutation",
    "lhs_contracting": "lhs_contracting_dimensions",
    "rhs_contracting": "rhs_contracting_dimensions",
    "lhs_batch": "lhs_batching_dimensions",
    "rhs_batch": "rhs_batching_dimensions",
    "size": "window_dimensions",
    "stride": "stride window_strides",
    "pad": "pad padding",
    "lhs_dilate": "lhs_dilate lhs_dilation base_dilations",
    "rhs_dilate": "rhs_dilate rhs_dilation window_dilations",
    "fft_length": "fft_length length",
    **{key: f"{key} edge_padding_{key}" for key in ("low", "high")},
    "interior": "interior interior_padding",
    **{key: key for key in ("index", "offset_dims", "index_vector_dim", "iota_dimension")},
    "batch_group_count": "batch_group_count",
}
_KEYS = {spelling: key for key, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_ATTRIBUTE = re.compile(
    r"\b(\w+) *= *"
    r"(?:array<i64:?([^<>]*)>|dense<([^<>]*)> *: *tensor<([\dx]*)|(\[[-\d, \[\]]*\]|-?\d+))"
    r"(?: x \[([\d, ]*)\])?"
)


def value_names(text: str) -> list[str]:
    """The values that the text names, with ``%x#0`` as ``x``."""
    return [name.removesuffix("#0") for name in _VALUE.findall(text)]


@functools.lru_cache(maxsize=4096)
def _type(text: str) -> Type:
    head, _, inner = text.strip().partition("<")
    inner = inner.removesuffix(">")
    if head == "tensor":
        found = re.match(r"((?:(?:\d+|[?*])x)*)(.*)", (split_list(inner) or [""])[0])
        assert found
        stored = re.match(r"!quant\.\w+<(\w+)", found[2])
        shape = None if "*" in found[1] else tuple(map(size, found[1].split("x")[:-1]))
        return Type("tensor", dtype_name(stored[1] if stored else found[2]), shape)
    if head in ("!torch.vtensor", "!torch.tensor", "vtensor"):
        axes, dtype, *_ = [*split_list(inner), "*", "unk"]
        shape = None if axes == "*" else tuple(map(size, split_list(axes[1:-1])))
        return Type("tensor", dtype_name(dtype), shape)
    name = head.removeprefix("!torch.")
    if name == "tuple":
        return Type("sequence", items=tuple(map(_type, split_list(inner))))
    if name == "list":
        return Type("sequence", None if "tensor" in inner else "int64")
    if name == "optional":
        split_list(inner)  # refuses nesting beyond the limit
        return _type(inner)
    if name in _TORCH_SCALARS or dtype_name(name):
        return Type("scalar", _TORCH_SCALARS.get(name) or dtype_name(name))
    return Type("none" if name == "none" else "other")


def declarations(text: str) -> list[tuple[str, Type]]:
    """The parameters of a function or a block. One that is cut off is left out."""
    declared = []
    for part in split_list(text):
        found = re.match(r"%([\w$.\-]+) *: *(?:.*torch\.type_bound *= *)?([!\w.]+)(<)?", part)
        if not found or part.count("{") != part.count("}"):
            continue
        end = closing(part, found.end() - 1) + 1 if found[3] else found.end()
        if end:
            declared.append((found[1], _type(part[found.start(2) : end])))
    return declared


def _balanced(text: str) -> bool:
    return sum(map(text.count, "([{<")) == sum(map(text.count, ")]}>")) - text.count("->")


def _signature(text: str) -> tuple[str, str]:
    """The text before and after the last colon that stands outside all brackets."""
    at = len(text)
    for _ in range(20):
        at = text.rfind(":", 0, at)
        if at < 0:
            break
        if _balanced(text[at:]):
            return text[:at], text[at + 1 :].strip()
    return text, ""


@functools.lru_cache(maxsize=4096)
def _result_types(signature: str, count: int) -> tuple[Type, ...]:
    if not count:
        return ()
    _, arrow, given = signature.rpartition("->")
    given = (given if arrow else signature.rpartition(" to ")[2]).strip()
    if given.startswith("("):
        given = given[1 : closing(given, 0)]
    return tuple(map(_type, split_list(given.partition(" attributes")[0])[-count:]))


def _attributes(text: str) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for key, array, dense, extent, plain, second in _ATTRIBUTE.findall(text):
        numbers = integers(array or dense or plain)
        if key in ("contracting_dims", "batching_dims"):
            role = "contracting" if key[0] == "c" else "batch"
            attributes |= {f"lhs_{role}": numbers, f"rhs_{role}": integers(second)}
        elif key in _KEYS:
            if dense and "[" not in dense:  # one number stands for all
                for length in integers(extent.replace("x", " ")):
                    numbers *= min(length, 64)
            attributes[_KEYS[key]] = numbers
    if found := re.search(r"\[([\w, ]+)\] *x *\[([\w, ]+)\] *-> *\[([\w, ]+)\]", text):
        attributes["labels"] = tuple(re.sub("[, ]", "", part) for part in found.groups())
    if found := re.search(r"\b(EQ|NE|LT|LE|GT|GE)\b", text):
        attributes |= {"direction": found[1], "total_order": "TOTALORDER" in text}
    return attributes


def _rule(operator: str) -> tuple[Family, str]:
    dialect, _, name = operator.partition(".")
    if operator in _STRUCTURES:
        return "control", _STRUCTURES[operator]
    if dialect == "torch":
        namespace = name.partition(".")[0]
        if namespace == "constant":
            return "control", "constant"
        return torch_rule(namespace, operator)
    if dialect not in ("stablehlo", "mhlo", "chlo"):
        return "unknown", operator
    if name in _XLA_STRUCTURES:
        return "control", _XLA_STRUCTURES[name]
    if name in _XLA_RULES:
        return "xla", _XLA_RULES[name]
    return "xla", name.removeprefix("broadcast_") if dialect == "chlo" else name


def _constant(statement: Statement, text: str, signature: str) -> None:
    if statement.operator.startswith("torch.constant."):
        kind = statement.operator.rpartition(".")[2]
        statement.types = [_type(f"!torch.{kind}")]
        text = text.partition("value =")[2] or text
        if found := STRING.search(text):
            statement.constant = found[0][1:-1]
        elif statement.types[0].form == "scalar":
            dtype = statement.types[0].dtype or ("float64" if "." in text else "int64")
            statement.constant = literal(text.partition(":")[0], Type("scalar", dtype))
    elif statement.types and (found := re.search(r"\bdense<([^<>]*)>", text)):
        statement.constant = literal(found[1], statement.types[0])
    elif statement.types and statement.types[0].form == "scalar":
        statement.constant = literal(text, statement.types[0])
    elif not signature and text.strip() in ("true", "false"):
        statement.types, statement.constant = [Type("scalar", "bool")], "true" in text


def _xla_details(statement: Statement, text: str) -> None:
    if "=" in text or statement.rule == "compare":
        statement.attributes = _attributes(text)
    if statement.operator.endswith(".dot_general"):
        statement.attributes = {"lhs_contracting": [], "rhs_contracting": []} | statement.attributes
    elif statement.operator.endswith(".dot"):
        statement.attributes = {"lhs_contracting": [-1], "rhs_contracting": [0]}
    elif statement.rule == "broadcast_leading":
        added = len(integers(text.partition("sizes")[2].partition(": tensor")[0]))
        shape = statement.types[0].shape if statement.types else None
        statement.rule = "broadcast"
        statement.attributes = {"dimensions": list(range(added, len(shape or ())))}
    elif statement.rule == "custom_call":
        found = re.search(r'@"?([\w$.\-]+)|call_target_name = "([^"]*)"', text)
        target = found[1] or found[2] if found else ""
        statement.operator = f"{statement.operator} {target}".strip()
        statement.family = (
            "control" if target in ANNOTATIONS or target == "shape_assertion" else "unknown"
        )
        statement.rule = "same" if statement.results else "attribute"
        if rule := library_rule(target):
            statement.family, statement.rule = "xla", rule


def read_operation(text: str) -> Statement | None:
    """The statement of a text without its regions. None if it is cut off or is no operation."""
    head = _HEAD.match(text)
    if not head:
        return None
    operator, rest = head[2], text[head.end() :]
    if operator == "torch.operator" and (found := STRING.search(rest)):
        operator, rest = "torch." + found[0][1:-1].removeprefix("torch."), rest[found.end() :]
    results = []
    for name, count in re.findall(r"%([\w$.\-]+)(?::(\d{1,9}))?", head[1] or ""):
        results += [name, *(f"{name}#{n}" for n in range(1, min(int(count or 1), MAX_RESULTS)))]
    family, rule = _rule(operator)
    bare = STRING.sub('""', rest) if '"' in rest else rest
    if not _balanced(bare) and family != "unknown":
        return None
    pretty_loop = rule == "while" and "cond {" in bare
    if pretty_loop or rule == "if" or " reducer(" in bare:  # the types stand before the regions
        bare = re.split(r" cond \{| reducer\(|(?<=\)) \{ \} else", bare)[0]
    body, signature = _signature(bare)
    if not signature and rule in ("if", "loop"):
        signature = "->" + bare.rpartition("->")[2]
    types = list(_result_types(signature, len(results)))
    statement = Statement(operator, family, rule, results, types, value_names(body))
    if rule == "constant":
        _constant(statement, rest, signature)
    elif pretty_loop:
        names, statement.operands = statement.operands[0::2], statement.operands[1::2]
        statement.attributes["carried"] = list(zip(names, types, strict=False))
    elif rule == "call":
        statement.callees = [
            name.strip('"') for name in re.findall(rf"@([\w$.\-]+|{STRING.pattern})", rest)[-1:]
        ]
    elif rule == "item" and operator.endswith("element"):
        in_brackets = integers(body.rpartition("[")[2])
        statement.attributes["index"] = _attributes(body).get("index") or in_brackets
    elif family == "xla":
        _xla_details(statement, rest)
    if len(statement.types) < len(results):
        if family != "unknown":
            return None
        statement.types = [Type()] * len(results)
    return statement
