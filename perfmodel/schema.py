"""The calls table, in which every timing log ends.

Units are seconds, bytes and FLOPs. An unknown cost is missing.

- ``operator``: The framework's name where the log has one, else the library's.
- ``kind``: ``matmul``, ``convolution``, ``reorder``, ``elementwise``, ``reduction``, … or
  ``other``.
- ``implementation``: The kernel, as the log names it. A GPU kernel keeps its template arguments.
- ``code_path``: The implementation and whatever else marks a route: algorithm, direction,
  ``packed`` weights, ``transa``, ``transb``.
- ``dtype``: Of the first input, in NumPy's spelling.
- ``shape``: Equal for equal work. A product reads ``8x4096:4096x1024``, followed by fused steps
  such as ``+bias +relu``.
- ``batch``, ``m``, ``n``, ``k``: Of the row-major product (m × k) @ (k × n).
- ``matrix_flops``: Products and convolutions alone, 2 for each multiply-add.
- ``flops``: Adds one operation a result element for each fused step.
- ``bytes``: Each input read once and each output written once, with biases and post-op operands.
- ``seconds``: The call's own time. Lines that nest in it or wrap it are not counted.
- ``library``, ``device``: ``zendnn``, ``onednn``, ``mkl``, ``pytorch`` or ``onnxruntime``; ``cpu``
  or ``gpu``.
- ``weight_dtype``: Of a product's or a convolution's second input.

On a GPU, ``start`` is that of the call's first kernel. In a file with several libraries, each
counts it from its own first call.
"""

CALLS = {  # one row for each call, in the order of the log
    "operator": "str",  # the framework's name for it where the log has one, else the library's
    "kind": "str",  # matmul (any matrix product), convolution, reorder, elementwise, reduction, ...
    "implementation": "str",  # as the log names it; "" if it names none
    "code_path": "str",  # the implementation, and whatever else marks a route through the library
    "dtype": "str",  # of the first input, in NumPy's spelling, or bfloat16
    "shape": "str",  # equal for calls that do the same work
    "batch": "Int64",
    "m": "Int64",
    "n": "Int64",
    "k": "Int64",
    "matrix_flops": "Int64",  # matrix products and convolutions alone, 2 for each multiply-add
    "flops": "Int64",
    "bytes": "Int64",  # each input read once and each output written once
    "seconds": "float64",
    "library": "str",  # zendnn, onednn, mkl, pytorch or onnxruntime; "" if a table names none
    "device": "str",  # cpu or gpu: roofs are never shared between devices
}


DETAILS = {  # `read_calls` gives these too, but a table that lacks them is still a calls table
    "weight_dtype": "str",  # of a product's or convolution's second input; else ""
    "start": "float64",  # seconds after the first call began; NaN if the log has no clock
    "phase": "str",  # load, prefill, decode, forward, backward, a name of the user's, ... or ""
    "module": "str",  # with dots, from the outermost: Net_0.Linear_2; "" if unknown
}
