"""`compile_graph`: an elementwise graph as one parallel, vectorised kernel."""

from __future__ import annotations

import math
import os
import timeit
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cochange.common.errors import CochangeError, counted, require_at_least, warn
from cochange.common.summaries import facts_html, facts_text
from perfmodel.cost.values import Value
from perfmodel.ir.graph import Graph, listed
from perfmodel.ir.reading import read_graph
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import thread_count
from perfmodel.kernels.fused.codegen import ON_FLOATS, ON_INTEGERS, compile_program, lane_count
from perfmodel.kernels.fused.driver import run_blocks
from perfmodel.kernels.fused.lowering import DTYPES, Leaf, Lowering, Output, held_as, parameters
from perfmodel.kernels.fused.program import run_with_numpy

_STEPS_FOR_A_THREAD = 200_000  # elements × steps: less is done before another thread has started


class _Compiled:
    """The kernel for one choice of input types."""

    def __init__(self, graph: Graph, dtypes: Sequence[str]) -> None:
        lowering = Lowering(graph, dtypes)
        self.program, self.leaves, self.outputs = (
            lowering.program,
            lowering.leaves,
            lowering.outputs,
        )
        for step in self.program.steps:
            if step.function in (ON_INTEGERS if step.dtype.startswith("float") else ON_FLOATS):
                raise CochangeError(
                    f"Cannot compile {step.function} on {step.dtype}. Check the graph's types."
                )
        self.lanes = lane_count(self.program)
        self._function: Any = None

    @property
    def address(self) -> int:
        """Where the machine code is. It is made on first use."""
        self._function = self._function or compile_program(self.program)
        return self._function.address


def _placed(leaf: Leaf, array: np.ndarray) -> np.ndarray:
    """A view of the array whose axes lie where the graph's broadcasts and transpositions put them."""
    if leaf.axes is None:
        return array
    view = array[(None,) * (len(leaf.axes) - array.ndim) + (...,)]
    if view.ndim > len(leaf.axes) or any(
        a is None and n != 1 for a, n in zip(leaf.axes, view.shape, strict=True)
    ):
        raise CochangeError(
            f"The graph moves the axes of {leaf.value.name}, so it needs those of {leaf.value.describe()}, at any "
            f"length but where that is 1. Its shape is {array.shape}."
        )
    places = [axis for axis in leaf.axes if axis is not None]
    view = view.squeeze(tuple(position for position, axis in enumerate(leaf.axes) if axis is None))
    view = view.transpose(np.argsort(places))
    return view[tuple(slice(None) if axis in places else None for axis in range(min(places), 0))]


class Kernel:
    """A compiled graph. Call it with the graph's inputs in order; it gives an array, or a tuple of several."""

    def __init__(self, graph: Graph, threads: int | None) -> None:
        self._graph, self._threads, self._parameters = graph, threads, parameters(graph)
        self._by_dtypes: dict[tuple[str, ...], _Compiled] = {}
        compiled = self._compiled(tuple(value.dtype or "float64" for value in self._parameters))
        if all(value.dtype for value in self._parameters):
            _ = compiled.address

    def _compiled(self, dtypes: tuple[str, ...]) -> _Compiled:
        return self._by_dtypes.get(dtypes) or self._by_dtypes.setdefault(
            dtypes, _Compiled(self._graph, dtypes)
        )

    def _prepared(
        self, given: Sequence[ArrayLike]
    ) -> tuple[_Compiled, list[np.ndarray], list[tuple[int, ...]]]:
        """The code for these arguments, the arrays that it reads, and the shape of each output."""
        if len(given) != len(self._parameters):
            raise CochangeError(
                f"The kernel takes {counted(len(self._parameters), 'input')} ({self._inputs()}), not {len(given)}."
            )
        arrays, dtypes = [], []
        for value, argument in zip(self._parameters, given, strict=True):
            array = np.asarray(argument)
            found = array.dtype.name
            dtype = value.dtype or found
            loses = ("float" in found and "float" not in dtype) or (dtype == "bool" != found)
            if found not in DTYPES or loses or np.ma.is_masked(argument):
                raise CochangeError(
                    f"Input {value.name} takes plain {value.dtype or 'real numbers'}, not {found}. Convert it first."
                )
            converted = array.astype(held_as(dtype) if dtype in DTYPES else found, copy=False)
            if "int" in dtype and found != dtype and not np.array_equal(converted, array):
                raise CochangeError(
                    f"Input {value.name} holds numbers that its type, {dtype}, cannot. Check the order."
                )
            arrays.append(converted)
            dtypes.append(dtype)
        compiled = self._compiled(tuple(dtypes))
        read = [
            _placed(leaf, arrays[leaf.source] if isinstance(leaf.source, int) else leaf.source)
            for leaf in compiled.leaves
        ]
        try:
            shapes = [
                np.broadcast_shapes(o.least_shape, *(read[n].shape for n in o.leaves))
                for o in compiled.outputs
            ]
        except ValueError:
            raise CochangeError(
                f"Inputs of shapes {', '.join(str(array.shape) for array in arrays)} do not broadcast in this graph, "
                f"which was made for {self._inputs()}. Check their order."
            ) from None
        return compiled, read, shapes

    def __call__(self, *inputs: ArrayLike) -> Any:
        """Run the fused kernel."""
        compiled, read, shapes = self._prepared(inputs)
        results: dict[int, np.ndarray] = {}
        for shape in dict.fromkeys(shapes):  # one pass, unless the outputs differ in shape
            wanted = [position for position, other in enumerate(shapes) if other == shape]
            needed = {number for position in wanted for number in compiled.outputs[position].leaves}
            arrays = [
                array if number in needed else np.zeros((), array.dtype)
                for number, array in enumerate(read)
            ]
            made = [_empty(shape, held_as(output.dtype)) for output in compiled.outputs]
            if made[0].size:
                work = made[0].size * len(compiled.program.steps)
                threads = min(thread_count(self._threads), 1 + work // _STEPS_FOR_A_THREAD)
                run_blocks(compiled.address, compiled.lanes, arrays, made, threads)
            results |= {position: made[position] for position in wanted}
        return _returned([results[position] for position in range(len(shapes))], compiled.outputs)

    def unfused(self, *inputs: ArrayLike) -> Any:
        """The same graph with one NumPy call for each operator, to compare results and times with."""
        compiled, read, shapes = self._prepared(inputs)
        results = [
            array
            if array.shape == shape and array.ndim and not any(array is a for a in read)
            else np.array(np.broadcast_to(array, shape))
            for array, shape in zip(run_with_numpy(compiled.program, read), shapes, strict=True)
        ]
        return _returned(results, compiled.outputs)

    def measure(self, *inputs: ArrayLike, repeats: int = 5) -> dict[str, float]:
        """The shortest of ``repeats`` runs, in seconds, ``"unfused"`` and ``"fused"``. By default on random inputs."""
        require_at_least(1, repeats=repeats)
        arrays = inputs or [_random_like(value) for value in self._parameters]
        runs: dict[str, Any] = {"unfused": self.unfused, "fused": self}
        return {
            name: min(timeit.repeat(partial(run, *arrays), number=1, repeat=repeats + 1))
            for name, run in runs.items()
        }

    def _inputs(self) -> str:
        return listed([f"{value.name}: {value.describe()}" for value in self._parameters], 12)

    def _facts(self) -> list[tuple[str, str]]:
        compiled = next(iter(self._by_dtypes.values()))
        steps = sum(step.function not in ("input", "constant") for step in compiled.program.steps)
        return [
            ("Inputs", self._inputs()),
            ("Loop", f"{counted(steps, 'step')} on {compiled.lanes} elements at once"),
            ("Threads", str(thread_count(self._threads))),
        ]

    def __repr__(self) -> str:
        return facts_text(f"Kernel of {self._graph.name}", self._facts())

    def _repr_html_(self) -> str:
        return facts_html(f"Kernel of {self._graph.name}", self._facts())

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (
            self._graph,
            self._threads,
        )  # machine code does not travel: another process compiles its own


def _random_like(value: Value) -> np.ndarray:
    """Numbers between 1 and 2, of the input's type and shape."""
    if value.form == "tensor" and value.size is None:
        raise CochangeError(
            f"The size of {value.name} is unknown. Give inputs, or read the graph with dims."
        )
    numbers = np.random.default_rng(0).uniform(1, 2, value.shape or ())  # type: ignore[arg-type]
    return np.asarray(numbers).astype(held_as(value.dtype or "float64"))


def _empty(shape: tuple[int, ...], dtype: str) -> np.ndarray:
    """Aligned, so that no vector store straddles two cache lines."""
    return aligned_bytes(math.prod(shape) * np.dtype(dtype).itemsize).view(dtype).reshape(shape)


def _returned(arrays: Sequence[np.ndarray], outputs: Sequence[Output]) -> Any:
    typed = [
        a.astype(np.float16) if o.dtype == "float16" else a
        for a, o in zip(arrays, outputs, strict=True)
    ]
    return typed[0] if len(typed) == 1 else tuple(typed)


def compile_graph(graph: Graph | str | os.PathLike[str], *, threads: int | None = None) -> Kernel:
    """Compile an elementwise graph into one kernel that reads each input once and writes only the results.

    The kernel takes the graph's inputs in order, of any shapes that broadcast, and converts them to the graph's types.
    An operator that is not elementwise is refused by name.

    Parameters
    ----------
    graph
        From `read_graph`, or a source for it.
    threads
        At most this many. By default, all that the process may use.
    """
    thread_count(threads)
    graph = graph if isinstance(graph, Graph) else read_graph(graph)
    kernel = Kernel(graph, threads)
    if any(node.attributes.get("rounded") for node in graph.nodes):
        warn(
            "TorchScript prints a traced constant to six digits, so results may differ from PyTorch's from the sixth "
            "digit on. A graph from torch.jit.script keeps every digit."
        )
    return kernel
