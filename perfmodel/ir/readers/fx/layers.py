"""Calls of ``torch.nn`` modules, as the operators that they run.

``print(traced)`` lists the modules with their sizes above the code. Without that list a call such
as ``self.fc(x)`` could be anything, and stays unknown.
"""

from __future__ import annotations

import ast
import re
from typing import Any, NamedTuple

from perfmodel.cost.values import MISFIT

_ENTRY = re.compile(r"( +)\(([\w.]+)\): (\w+)\((.*)")
_FUNCTIONS = {
    **{name: name.lower() for name in ["ReLU", "ReLU6", "GELU", "SiLU", "ELU", "SELU", "Mish"]},
    **{name: name.lower() for name in ["Sigmoid", "Tanh", "Hardswish", "Hardsigmoid", "Hardtanh"]},
    **{name: name.lower() for name in ["Softplus", "Softmax", "Flatten"]},
    "LeakyReLU": "leaky_relu",
    "LogSoftmax": "log_softmax",
    **dict.fromkeys(["Identity", "Dropout", "Dropout2d"], "alias"),  # as in inference
    **{f"MaxPool{rank}d": f"max_pool{rank}d" for rank in "123"},
    **{f"AvgPool{rank}d": f"avg_pool{rank}d" for rank in "123"},
    **{f"AdaptiveAvgPool{rank}d": f"adaptive_avg_pool{rank}d" for rank in "123"},
}


class Layer(NamedTuple):
    """A module's class, the operator that it runs, the shapes of its weights, and its options."""

    title: str
    operator: str
    weights: list[tuple[int, ...]]
    options: dict[str, Any]


def _convolution(title: str, channels: list[int], options: dict[str, Any]) -> Layer:
    ins, outs = channels
    groups, window = options.get("groups", 1), options["kernel_size"]
    if "Transpose" in title:
        operator, weight = f"conv_transpose{title[-2:]}", (ins, outs // groups, *window)
    else:
        operator, weight = f"conv{title[-2:]}", (outs, ins // groups, *window)
    return Layer(
        title, operator, [weight, (outs,)] if options.get("bias", True) else [weight], options
    )


def _layer(title: str, args: list[Any], options: dict[str, Any]) -> Layer:
    if title == "Linear":
        weight = (options["out_features"], options["in_features"])
        return Layer(title, "linear", [weight, weight[:1]] if options["bias"] else [weight], {})
    if re.fullmatch(r"Conv(?:Transpose)?[123]d", title):
        return _convolution(title, args, options)
    if re.fullmatch(r"BatchNorm[123]d", title):  # a scale, a shift, a mean and a variance
        return Layer(title, "batch_norm", [(args[0],) for _ in range(4)], {})
    if title == "LayerNorm":
        weights = [args[0], args[0]] if options.get("elementwise_affine") else []
        return Layer(title, "layer_norm", weights, {})
    if title == "Embedding":
        return Layer(title, "embedding", [tuple(args)], {})
    return Layer(title, _FUNCTIONS[title], [], options)


def _parsed(title: str, arguments: str) -> Layer | None:
    try:
        call = ast.parse(f"layer({arguments}", mode="eval").body
        if not isinstance(call, ast.Call):
            return None
        args = [ast.literal_eval(arg) for arg in call.args]
        options = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
        layer = _layer(title, args, options)
        sizes = [size for shape in layer.weights for size in shape]
        return layer if all(isinstance(size, int) for size in sizes) else None
    except (*MISFIT, SyntaxError, RecursionError, MemoryError):
        return None


class Layers:
    """The modules that a text has listed so far, by their dotted paths."""

    def __init__(self) -> None:
        self.by_path: dict[str, Layer] = {}
        self._open: list[tuple[int, str]] = []  # the indent and name of each enclosing module

    def read(self, line: str) -> None:
        """Take a line, if it lists a module."""
        found = _ENTRY.match(line)
        if not found:
            return
        indent, name, title, arguments = found.groups()
        self._open = [outer for outer in self._open if outer[0] < len(indent)]
        self._open.append((len(indent), name))
        if layer := _parsed(title, arguments):
            self.by_path[".".join(name for _, name in self._open)] = layer
