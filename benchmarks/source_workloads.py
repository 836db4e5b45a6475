"""The operators whose sources are searched for in benchmarks/sources.py, as small calls.

    python benchmarks/source_workloads.py LIBRARY SECONDS OUTPUT

runs each of a library's calls for a while, and writes when each ran. The inputs are small, so that
the functions on the way to a kernel get samples too, and not only its inner loop.
"""

import json
import sys
import time

import numpy as np

NUMPY_UNARY = """absolute negative sqrt square exp log sin cos tanh arctan log1p floor rint sign
isnan isfinite reciprocal cbrt spacing sort argsort argmax argmin nonzero cumsum sum mean var std
median unique diff histogram nansum nan_to_num flip tril trace gradient count_nonzero prod
linalg.norm linalg.det linalg.inv linalg.eigvalsh fft.fft"""
NUMPY_BINARY = """add subtract multiply divide maximum minimum less equal power hypot arctan2
copysign remainder floor_divide logical_and matmul dot outer kron isin isclose vdot append"""
NUMPY_VECTORS = "correlate convolve searchsorted polyval"

TORCH_UNARY = """abs neg sqrt exp log sin tanh sigmoid erf floor reciprocal relu gelu silu mish elu
hardswish leaky_relu softplus sum mean prod amax argmax std var nonzero sort tril trace clone
linalg_inv_ex linalg_vector_norm histc median"""
TORCH_BINARY = "add sub mul div maximum atan2 eq lt mm dot mse_loss smooth_l1_loss"


def numpy_calls():
    random = np.random.default_rng(0)
    a, b = random.uniform(0.1, 2, (2, 16, 16))

    def call(name, *inputs):
        function = np
        for part in name.split("."):
            function = getattr(function, part)
        return f"numpy.{name}", lambda: function(*inputs)

    yield from (call(name, a) for name in NUMPY_UNARY.split())
    yield from (call(name, a, b) for name in NUMPY_BINARY.split())
    yield from (call(name, a[0], b[0]) for name in NUMPY_VECTORS.split())
    yield call("where", a > 1, a, b)
    yield call("clip", a, 0.5, 1.5)
    yield call("take", a, np.arange(99))
    yield call("concatenate", [a, b])
    yield call("einsum", "ij,ij", a, b)
    yield call("interp", a, np.sort(b[0]), b[1])
    yield call("bincount", np.arange(200) % 9)
    yield call("pad", a, 2)
    yield call("repeat", a, 2)


def pytorch_calls():
    import torch

    a, b = torch.rand(2, 16, 16) + 0.1
    image, index = torch.rand(1, 4, 8, 8), torch.randint(16, (16, 16))

    def call(name, *inputs):
        function = getattr(torch.ops.aten, name)
        return f"aten::{name}", lambda: function(*inputs)

    yield from (call(name, a) for name in TORCH_UNARY.split())
    for name in TORCH_BINARY.split():
        yield call(name, a[0], b[0]) if name == "dot" else call(name, a, b)
    yield call("addmm", a, a, b)
    yield call("bmm", a[None], b[None])
    yield call("addcmul", a, a, b)
    yield call("lerp", a, b, 0.3)
    yield call("pow", a, 2.5)
    yield call("clamp", a, 0.2, 0.8)
    yield call("where", a > 1, a, b)
    yield call("_softmax", a, 1, False)
    yield call("_log_softmax", a, 1, False)
    yield call("cumsum", a, 1)
    yield call("topk", a, 3)
    yield call("cat", [a, b])
    yield call("flip", a, [0])
    yield call("roll", a, [1])
    yield call("gather", a, 1, index)
    yield call("scatter_add", a, 1, index, b)
    yield call("index_select", a, 0, index[0])
    yield call("index", a, [index])
    yield call("embedding", a, index)
    yield call("masked_fill_", a.clone(), a > 1, 0)
    yield call("copy_", a.clone(), b.T)
    yield call("fill_", a.clone(), 1)
    yield call("uniform_", a.clone())
    yield call("native_layer_norm", a, [16], None, None, 1e-5)
    yield call("native_batch_norm", image, None, None, None, None, True, 0.1, 1e-5)
    yield call("native_group_norm", image, None, None, 1, 4, 64, 2, 1e-5)
    yield call("native_dropout", a, 0.5, True)
    yield call("max_pool2d_with_indices", image, [2, 2])
    yield call("avg_pool2d", image, [2, 2])
    yield call("upsample_nearest2d", image, [16, 16])
    yield call("reflection_pad2d", image, [1, 1, 1, 1])
    yield call("pixel_shuffle", image, 2)
    yield call("im2col", image, [2, 2], [1, 1], [0, 0], [1, 1])
    yield call("nll_loss_forward", a, index[0], None, 1, -100)
    yield call("threshold_backward", a, b, 0)
    yield call("gelu_backward", a, b)


def onednn_calls():
    """Through PyTorch, which holds oneDNN. Its log then tells which primitives each call ran."""
    import torch
    from torch.nn import functional

    def blocked(*shape):
        return torch.rand(*shape).to_mkldnn()

    def with_gradient(name, function, *inputs):
        inputs = [tensor.clone().requires_grad_() for tensor in inputs]
        result = function(*inputs)
        gradient = result.detach().clone()
        yield name, lambda: function(*inputs)
        yield f"{name} backward", lambda: torch.autograd.grad(result, inputs, gradient, True)

    def convolution(groups):
        return lambda x, w: torch.mkldnn_convolution(x, w, None, [0, 0], [1, 1], [1, 1], groups)

    x, rows = blocked(2, 16, 6, 6), blocked(8, 16)
    plain = x.to_dense()
    last = plain.contiguous(memory_format=torch.channels_last)
    for layout, image in {"": plain, " channels last": last}.items():
        for name, groups, size in [("3x3", 1, 3), ("1x1", 1, 1), ("dw", 16, 3), ("groups", 8, 3)]:
            weights = torch.rand(16, 16 // groups, size, size)
            yield from with_gradient(f"conv {name}{layout}", convolution(groups), image, weights)
    yield from with_gradient("deconv", functional.conv_transpose2d, plain, torch.rand(16, 16, 3, 3))
    yield from with_gradient("max pool", lambda x: functional.max_pool2d(x, 2), x)
    yield from with_gradient("relu", torch.relu, x)
    yield from with_gradient("prelu", torch.prelu, x, torch.rand(16))
    yield from with_gradient("linear", torch.ops.aten.mkldnn_linear, rows, torch.rand(16, 16))
    ones = torch.ones(16)
    yield from with_gradient(
        "batch norm", lambda x: functional.batch_norm(x, ones, ones, ones, ones, True), x
    )
    lstm = torch.nn.LSTM(8, 8)
    yield from with_gradient("lstm", lambda steps: lstm(steps)[0], torch.rand(3, 2, 8))
    yield "softmax", lambda: torch.softmax(rows, 1)
    yield "add", lambda: x + x
    yield "mul", lambda: x * x
    with torch.no_grad():
        yield "layer norm", lambda: torch.ops.aten.mkldnn_layer_norm(rows, [16], ones, ones, 1e-5)
    whole = torch.ones(32, 32, dtype=torch.int8)
    yield "int8 matmul", lambda: torch._int_mm(whole, whole)
    square = torch.rand(16, 16)
    fused = torch.ops.mkldnn._linear_pointwise
    yield "fused linear", lambda: fused(square, square, None, "relu", [], "")


def python_files(run):
    """The files of the Python functions that one call runs."""
    files = set()
    sys.setprofile(lambda frame, event, _: event == "call" and files.add(frame.f_code.co_filename))
    run()
    sys.setprofile(None)
    return sorted(files)


def main(library, seconds, output):
    calls = {"numpy": numpy_calls, "pytorch": pytorch_calls, "onednn": onednn_calls}[library]
    spans = []
    for name, run in calls():
        print(f"\ncall: {name}", flush=True)
        try:
            run()
        except (RuntimeError, AttributeError) as error:  # this build or processor lacks it
            print(f"Skipped {name}: {str(error)[:80]}", file=sys.stderr)
            continue
        files = python_files(run)
        print("\ncall: ", flush=True)
        start, until = time.monotonic(), time.process_time() + float(seconds)
        while time.process_time() < until:
            for _ in range(20):
                run()
        spans.append({"name": name, "start": start, "end": time.monotonic(), "python": files})
    with open(output, "w") as file:
        json.dump(spans, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
