"""`compile_graph`: an elementwise graph as one parallel, vectorised kernel."""

from __future__ import annotations

import math
import os
import timeit
from collections.abc import Callable, Sequence
from functools import cached_property, partial

import numpy as np
from numba.core.ccallback import CFunc
from numpy.typing import ArrayLike

from cochange.common.errors import CochangeError, require_at_least
from cochange.common.notes import warn
from cochange.common.public import public
from cochange.common.summaries import facts_html, facts_text
from cochange.common.wording import counted
from perfmodel.cost.values import Value
from perfmodel.ir.graph import Graph, listed
from perfmodel.ir.reading import read_graph
from perfmodel.kernels.codegen.native import aligned_bytes
from perfmodel.kernels.codegen.policy import thread_count
from perfmodel.kernels.fused.codegen import compile_program, is_defined, lane_count
from perfmodel.kernels.fused.driver import run_blocks
from perfmodel.kernels.fused.lowering import DTYPES, Leaf, Lowering, Output, held_as, parameters
from perfmodel.kernels.fused.program import run_with_numpy

_STEPS_FOR_A_THREAD = 200_000  # elements × steps: less is done before another thread has started

Shape = tuple[int, ...]
Results = np.ndarray | tuple[np.ndarray, ...]


class _Compiled:
    """The kernel for one choice of input types."""

    def __init__(self, graph: Graph, dtypes: Sequence[str]) -> None:
        lowering = Lowering(graph, dtypes)
        self.program = lowering.program
        self.leaves = lowering.leaves
        self.outputs = lowering.outputs
        for step in self.program.steps:
            if not is_defined(step):
                raise CochangeError(
                    f"Cannot compile {step.function} on {step.dtype}. Check the graph's types."
                )
        self.lanes = lane_count(self.program)

    @cached_property
    def function(self) -> CFunc:
        """The machine code, which is made on first use."""
        return compile_program(self.program)


def _placed(leaf: Leaf, inputs: Sequence[np.ndarray]) -> np.ndarray:
    """A view of the leaf's array, with its axes where the graph's moves put them."""
    array = inputs[leaf.source] if isinstance(leaf.source, int) else leaf.source
    if leaf.axes is None:
        return array
    view = np.expand_dims(array, tuple(range(len(leaf.axes) - array.ndim)))
    unplaced = tuple(position for position, axis in enumerate(leaf.axes) if axis is None)
    if view.ndim > len(leaf.axes) or any(view.shape[position] != 1 for position in unplaced):
        raise CochangeError(
            f"The graph moves the axes of {leaf.value.name}, so it needs those of "
            f"{leaf.value.describe()}, at any length but where that is 1. "
            f"Its shape is {array.shape}."
        )
    places = [axis for axis in leaf.axes if axis is not None]
    view = view.squeeze(unplaced).transpose(np.argsort(places))
    index = [slice(None) if axis in places else np.newaxis for axis in range(min(places), 0)]
    return view[tuple(index)]


def _converted(parameter: Value, argument: ArrayLike) -> tuple[np.ndarray, str]:
    """The argument as the kernel holds it, and the type that it has in the graph."""
    array = np.asarray(argument)
    found = array.dtype.name
    dtype = parameter.dtype or found
    loses_fractions = "float" in found and "float" not in dtype
    loses_magnitudes = dtype == "bool" and found != "bool"
    if found not in DTYPES or loses_fractions or loses_magnitudes or np.ma.is_masked(argument):
        raise CochangeError(
            f"Input {parameter.name} takes plain {parameter.dtype or 'real numbers'}, "
            f"not {found}. Convert it first."
        )
    converted = array.astype(held_as(dtype) if dtype in DTYPES else found, copy=False)
    if "int" in dtype and found != dtype and not np.array_equal(converted, array):
        raise CochangeError(
            f"Input {parameter.name} holds numbers that its type, {dtype}, cannot. Check the order."
        )
    return converted, dtype


class Kernel:
    """A compiled graph. Call it with the graph's inputs in order, for an array or a tuple."""

    def __init__(self, graph: Graph, threads: int | None, notes: tuple[str, ...] = ()) -> None:
        self.notes = notes
        self._graph = graph
        self._threads = threads
        self._parameters = parameters(graph)
        self._by_dtypes: dict[tuple[str, ...], _Compiled] = {}
        compiled = self._compiled(tuple(value.dtype or "float64" for value in self._parameters))
        if all(value.dtype for value in self._parameters):
            _ = compiled.function  # the types are final, so the first call need not wait

    def with_notes(self, notes: tuple[str, ...]) -> Kernel:
        """This kernel, which from now on carries these notes."""
        self.notes = notes
        return self

    def _compiled(self, dtypes: tuple[str, ...]) -> _Compiled:
        if dtypes not in self._by_dtypes:
            self._by_dtypes.setdefault(dtypes, _Compiled(self._graph, dtypes))  # threads may race
        return self._by_dtypes[dtypes]

    def _prepared(
        self, given: Sequence[ArrayLike]
    ) -> tuple[_Compiled, list[np.ndarray], list[Shape]]:
        """The code for these arguments, the arrays that it reads, and the shape of each output."""
        if len(given) != len(self._parameters):
            wanted = counted(len(self._parameters), "input")
            raise CochangeError(f"The kernel takes {wanted} ({self._inputs()}), not {len(given)}.")
        arguments = list(map(_converted, self._parameters, given))
        arrays = [array for array, _ in arguments]
        compiled = self._compiled(tuple(dtype for _, dtype in arguments))
        read = [_placed(leaf, arrays) for leaf in compiled.leaves]
        try:
            shapes = [
                np.broadcast_shapes(output.least_shape, *(read[n].shape for n in output.leaves))
                for output in compiled.outputs
            ]
        except ValueError:
            given_shapes = ", ".join(str(array.shape) for array in arrays)
            raise CochangeError(
                f"Inputs of shapes {given_shapes} do not broadcast in this graph, "
                f"which was made for {self._inputs()}. Check their order."
            ) from None
        return compiled, read, shapes

    def __call__(self, *inputs: ArrayLike) -> Results:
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
            made = self._one_pass(compiled, arrays, shape)
            results |= {position: made[position] for position in wanted}
        return _returned([results[position] for position in range(len(shapes))], compiled.outputs)

    def _one_pass(
        self, compiled: _Compiled, arrays: list[np.ndarray], shape: Shape
    ) -> list[np.ndarray]:
        made = [_empty(shape, held_as(output.dtype)) for output in compiled.outputs]
        if made[0].size:
            work = made[0].size * len(compiled.program.steps)
            threads = min(thread_count(self._threads), 1 + work // _STEPS_FOR_A_THREAD)
            run_blocks(compiled.function.address, compiled.lanes, arrays, made, threads)
        return made

    def unfused(self, *inputs: ArrayLike) -> Results:
        """The same graph with one NumPy call for each operator, to compare results and times."""
        compiled, read, shapes = self._prepared(inputs)
        results = []
        for array, shape in zip(run_with_numpy(compiled.program, read), shapes, strict=True):
            is_an_input = any(array is given for given in read)
            if is_an_input or array.shape != shape or not array.ndim:
                array = np.array(np.broadcast_to(array, shape))
            results.append(array)
        return _returned(results, compiled.outputs)

    def measure(self, *inputs: ArrayLike, repeats: int = 5) -> dict[str, float]:
        """The shortest of ``repeats`` runs, in seconds, ``"unfused"`` and ``"fused"``.

        Without inputs, random ones are used.
        """
        require_at_least(1, repeats=repeats)
        arrays = inputs or [_random_like(value) for value in self._parameters]
        runs: dict[str, Callable[..., Results]] = {"unfused": self.unfused, "fused": self}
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
            *(("Note", note) for note in self.notes),
        ]

    def __repr__(self) -> str:
        return facts_text(f"Kernel of {self._graph.name}", self._facts())

    def _repr_html_(self) -> str:
        return facts_html(f"Kernel of {self._graph.name}", self._facts())

    def __reduce__(self) -> tuple[type[Kernel], tuple[Graph, int | None, tuple[str, ...]]]:
        """Machine code does not travel: another process compiles its own."""
        return Kernel, (self._graph, self._threads, self.notes)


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


def _returned(arrays: Sequence[np.ndarray], outputs: Sequence[Output]) -> Results:
    typed = [
        array.astype(np.float16) if output.dtype == "float16" else array
        for array, output in zip(arrays, outputs, strict=True)
    ]
    return typed[0] if len(typed) == 1 else tuple(typed)


@public
def compile_graph(graph: Graph | str | os.PathLike[str], *, threads: int | None = None) -> Kernel:
    """Compile an elementwise graph into one kernel.

    It reads each input once and writes only the results. The kernel takes the graph's inputs in
    order, of any shapes that broadcast, and converts them to the graph's types. An operator that is
    not elementwise is refused by name.

    Parameters
    ----------
    graph
        From `read_graph`, or a source for it.
    threads
        At most this many. By default, all that the process may use.

    Returns
    -------
    Kernel
        Call it with the inputs, for an array or a tuple of them. ``unfused`` runs the same graph
        with NumPy, and ``measure`` times both, in seconds.

    Notes
    -----
    It compiles arithmetic, comparisons, ``where``, casts, bit operations, the usual functions and
    activations, broadcasts, transpositions, and reshapes that add or drop axes of length 1; on
    floats, integers and booleans. Anything else is refused by name. So is a weight whose values the
    file does not hold, and a use of a tensor's size as a number.

    An input whose axes the graph moves must keep its rank, and none is written to. bfloat16 comes
    back as float32. Whole powers up to 8 become multiplications, and integer division by 0 gives
    -1, as in XLA. A traced TorchScript graph prints constants to six digits. Rarer functions, such
    as ``tan``, ``atan2`` and float64 ``pow``, call the C library for each element and are several
    times slower. A constant array may have about 2 million characters of text.

    Examples
    --------
    >>> import perfmodel as pm
    >>> text = "graph(%x : Double(2)):\\n  %y : Double(2) = aten::mul(%x, %x)\\n  return (%y)"
    >>> pm.compile_graph(text)([2.0, 3.0]).tolist()
    [4.0, 9.0]
    """
    thread_count(threads)
    graph = read_graph(graph)
    kernel = Kernel(graph, threads)
    if any(node.attributes.get("rounded") for node in graph.nodes):
        warn(
            "TorchScript prints a traced constant to six digits, so results may differ from "
            "PyTorch's from the sixth digit on. A graph from torch.jit.script keeps every digit."
        )
    return kernel
