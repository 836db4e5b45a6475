"""The calls table, in which every timing log ends.

Units are seconds, bytes and FLOPs. An unknown cost is missing.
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
