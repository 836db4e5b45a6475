"""The other libraries' fastest ways to multiply by weights of each type.

A peer is a function of a stack of weights, each n×k. It prepacks them if it can, and returns a
function that takes activations and returns the *pass*: one product with each of the weights.
Some peers do easier work than ours. ONNX Runtime runs a whole pass in one call. And without VNNI,
unsigned activations by signed weights saturate at 16 bits, there and in PyTorch's quantised layers.
ONNX Runtime's exact mode makes the weights unsigned too. The other remedy, ``reduce_range``, is
the only one for those layers: it keeps the kernel and gives up a bit of one operand.
"""

import numpy as np
import onnxruntime
import torch
from gemm_setup import THREADS
from onnx import TensorProto, helper, numpy_helper

SCALE = 0.01
BLOCK = 128  # weights that share a scale in ONNX Runtime's MatMulNBits
torch.set_num_threads(THREADS)


def tensor(array):
    if array.dtype == "bfloat16":
        return torch.from_numpy(array.view("int16")).view(torch.bfloat16)
    return torch.from_numpy(array)


def pass_of(multiply, weights, convert=tensor):
    def for_activations(a):
        x = convert(a)
        return lambda: [multiply(x, w) for w in weights]

    return for_activations


def numpy_matmul(stack):
    return pass_of(lambda x, w: x @ w.T, list(stack), convert=np.asarray)


def torch_linear(stack):
    return pass_of(torch.nn.functional.linear, list(tensor(stack)))


def torch_packed_float16(stack):
    packed = [torch.ops.quantized.linear_prepack_fp16(w.float(), None) for w in tensor(stack)]
    return pass_of(torch.ops.quantized.linear_dynamic_fp16, packed, lambda a: tensor(a).float())


def torch_int_mm(stack):
    return pass_of(torch._int_mm, [w.T for w in tensor(stack)])


def torch_packed_int8(stack):
    quantised = [torch._make_per_tensor_quantized_tensor(w, SCALE, 0) for w in tensor(stack)]
    packed = [torch.ops.quantized.linear_prepack(w, None) for w in quantised]
    return pass_of(
        lambda x, w: torch.ops.quantized.linear(x, w, 1.0, 0),
        packed,
        lambda a: torch._make_per_tensor_quantized_tensor(tensor(a.view("uint8")), SCALE, 0),
    )


def torch_int8_weights(stack):
    scales = torch.full([stack.shape[1]], SCALE, dtype=torch.bfloat16)
    return pass_of(
        lambda x, w: torch._weight_int8pack_mm(x, w, scales),
        list(tensor(stack)),
        lambda a: tensor(a).bfloat16(),
    )


def onnx_pass(operator, constants, *, takes, gives, **attributes):
    """A session with one node for each list of constant inputs."""
    nodes, initializers, outputs = [], [], []
    for number, arrays in enumerate(constants):
        names = [f"w{number}_{index}" for index in range(len(arrays))]
        initializers += map(numpy_helper.from_array, map(np.asarray, arrays), names)
        nodes.append(helper.make_node(operator, ["x", *names], [f"y{number}"], **attributes))
        outputs.append(helper.make_tensor_value_info(f"y{number}", gives, None))
    x = helper.make_tensor_value_info("x", takes, ["m", "k"])
    model = helper.make_model(
        helper.make_graph(nodes, "pass", [x], outputs, initializers),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=10,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)

    def for_activations(a):
        inputs = {"x": a.astype(helper.tensor_dtype_to_np_dtype(takes))}
        return lambda: session.run(None, inputs)

    return for_activations


def transposed(stack):
    return [[w.T.contiguous().numpy()] for w in tensor(stack)]


def onnx_matmul(stack):
    kind = helper.np_dtype_to_tensor_dtype(stack.dtype)
    return onnx_pass("MatMul", transposed(stack), takes=kind, gives=kind)


def onnx_int8(stack):
    weights = transposed(stack)
    return onnx_pass("MatMulInteger", weights, takes=TensorProto.UINT8, gives=TensorProto.INT32)


def onnx_exact_int8(stack):
    """What the option ``session.x64quantprecision`` makes of the weights where sums saturate."""
    zero = np.array(128, "uint8")
    constants = [[w.view("uint8") ^ zero, 0 * zero, zero] for (w,) in transposed(stack)]
    return onnx_pass("MatMulInteger", constants, takes=TensorProto.UINT8, gives=TensorProto.INT32)


def saturates(peer):
    """Whether its int8 product differs from NumPy's, be the activations read signed or not."""
    random = np.random.default_rng(0)
    a, w = random.integers(-128, 128, (32, 64), "int8"), random.integers(96, 128, (64, 64), "int8")
    (result,) = peer(w[None])(a)()
    tolerance = 0
    if getattr(result, "is_quantized", False):  # it is rounded to 8 bits
        result, tolerance = result.dequantize() / SCALE**2, 1 / SCALE**2
    errors = [np.asarray(result) - x.astype(int) @ w.T for x in (a, a.view("uint8"))]
    return min(abs(error).max() for error in errors) > tolerance


def onnx_int8_weights(stack):
    _, n, k = stack.shape
    scales = np.full(n * k // BLOCK, SCALE, "float32")
    return onnx_pass(
        "MatMulNBits",
        [[w.view("uint8").reshape(n, -1, BLOCK), scales] for w in stack],
        takes=TensorProto.FLOAT,
        gives=TensorProto.FLOAT,
        domain="com.microsoft",
        K=k,
        N=n,
        bits=8,
        block_size=BLOCK,
    )


# NumPy has only plain loops for float16 and int8, and ONNX Runtime has no bfloat16 product.
PEERS = {
    "float32": [numpy_matmul, torch_linear, onnx_matmul],
    "bfloat16": [numpy_matmul, torch_linear],
    "float16": [torch_linear, torch_packed_float16, onnx_matmul],
    "int8": [torch_int_mm, torch_packed_int8, onnx_int8, onnx_exact_int8],
    "bfloat16*int8": [torch_int8_weights, onnx_int8_weights],
}
