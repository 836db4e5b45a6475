"""Fused kernels against NumPy and jax.jit, and the time to cost a graph against its size."""

from __future__ import annotations

import importlib.util
import operator
import statistics
import time
from functools import partial
from pathlib import Path

import numpy as np
from turns import in_turns, verdict

import perfmodel as pm

EQUATION_OF_STATE = (
    Path(__file__).resolve().parents[2] / "shared" / "outside" / "equation-of-state.torchscript.txt"
)


def interpreter(graph, xp):
    """The graph's operators one by one in NumPy or JAX. A temporary goes after its last use."""
    rules = {
        "add": lambda x, y, alpha: x + (y if alpha == 1 else alpha * y),
        "sub": lambda x, y, alpha: x - (y if alpha == 1 else alpha * y),
        "mul": operator.mul,
        "div": operator.truediv,
        "pow": operator.pow,
        "reciprocal": xp.reciprocal,
        "log": xp.log,
        "sqrt": xp.sqrt,
    }
    last = {value: node for node in graph.nodes for value in node.inputs}

    def run(*arrays):
        held = dict(zip(graph.inputs, arrays, strict=True))
        for node in graph.nodes:
            held[node.outputs[0]] = rules[node.rule](
                *(held.get(value, value.constant) for value in node.inputs)
            )
            for value in node.inputs:
                if last[value] is node:
                    held.pop(value, None)
        return held[graph.outputs[0]]

    return run


def median_seconds(contenders, repeats):
    """Each one's median time for a call. A turn is several, so waking threads does not count."""

    def turn(name):
        for _ in range(repeats[name]):
            contenders[name]()

    turns = {name: partial(turn, name) for name in contenders}
    seconds = in_turns(turns, rounds=7, pause=0.1)
    return {name: statistics.median(times) / repeats[name] for name, times in seconds.items()}


def equation_of_state() -> None:
    if not EQUATION_OF_STATE.exists():
        print("equation of state: skipped, as ../shared/outside is not here")
        return
    graph = pm.read_graph(EQUATION_OF_STATE)
    random = np.random.default_rng(0)
    ranges = [(0.01, 10), (-12, 20), (0, 1000)]
    arrays = [
        random.uniform(*bounds, value.shape)
        for bounds, value in zip(ranges, graph.inputs, strict=True)
    ]
    contenders = {
        "fused": partial(pm.compile_graph(graph), *arrays),
        "numpy": partial(interpreter(graph, np), *arrays),
    }
    if importlib.util.find_spec("jax"):
        import jax

        jax.config.update("jax_enable_x64", True)
        jitted, on_device = jax.jit(interpreter(graph, jax.numpy)), jax.device_put(arrays)
        contenders["jax"] = lambda: jitted(*on_device).block_until_ready()
    expected = contenders["numpy"]()
    for run in contenders.values():
        np.testing.assert_allclose(run(), expected, rtol=1e-7, atol=1e-7)
    seconds = median_seconds(contenders, {"fused": 10, "jax": 10, "numpy": 1})
    print(
        "equation of state, 204×204×26:",
        ", ".join(f"{name} {1e3 * s:.1f} ms" for name, s in seconds.items()),
    )
    verdict(
        "fused kernel, times as fast as NumPy", seconds["numpy"] / seconds["fused"], at_least=25
    )
    if "jax" in seconds:
        verdict(
            "fused kernel, times as fast as jax.jit",
            seconds["jax"] / seconds["fused"],
            at_least=1.5,
        )


def chain(format: str, length: int) -> str:
    """A synthetic graph in which each operator reads the one before it."""
    head, line, tail = {
        "torchscript": (
            "graph(%v0 : Float(64, 8)):",
            "%v{1} : Float(64, 8) = aten::mul(%v{0}, %v0)",
            "return (%v{0})",
        ),
        "hlo": (
            "HloModule m\nENTRY e {\nv0 = f32[64,8] parameter(0)",
            "v{1} = f32[64,8] multiply(v{0}, v0)",
            "}}",
        ),
        "mlir": (
            "func.func @main(%v0: tensor<64x8xf32>) {",
            "%v{1} = stablehlo.multiply %v{0}, %v0 : tensor<64x8xf32>",
            "return %v{0} : tensor<64x8xf32>\n}}",
        ),
    }[format]
    return "\n".join([head, *(line.format(n, n + 1) for n in range(length)), tail.format(length)])


def scaling() -> None:
    for format in ("torchscript", "hlo", "mlir"):
        texts = {str(length): chain(format, length) for length in (10_000, 100_000)}
        times = in_turns(
            {name: partial(pm.cost_graph, text) for name, text in texts.items()}, rounds=2
        )
        small, large = map(min, times.values())
        print(f"{format}: 100,000 operators read and costed in {large:.2f} s")
        verdict(
            f"{format}, time for each operator at 100,000 against 10,000",
            large / small / 10,
            at_most=1.5,
        )


if __name__ == "__main__":
    start = time.perf_counter()
    pm.compile_graph("example:options")
    print(f"first compile_graph, with imports: {time.perf_counter() - start:.2f} s")
    equation_of_state()
    scaling()
