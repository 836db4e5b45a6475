"""Telling an operator's ``out=`` tensors, which it writes, from the inputs that it reads.

Traces and IR list them after all other arguments. So a tensor at the end is an output if it stands
beyond the last position at which the operator takes a tensor.
"""

from __future__ import annotations

from perfmodel.cost.aten import names as ops
from perfmodel.cost.aten.arguments import Arguments
from perfmodel.cost.values import names

_TAKE_TWO = names("""
    add sub subtract rsub mul multiply div divide true_divide floor_divide floordiv remainder fmod
    pow float_power atan2 arctan2 hypot logaddexp logaddexp2 xlogy special_xlog1py copysign maximum
    minimum fmax fmin max min heaviside nextafter ldexp gcd lcm eq ne lt le gt ge greater
    greater_equal less less_equal not_equal isclose logical_and logical_or logical_xor bitwise_and
    bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift __and__ __or__ __xor__ __lshift__
    __rshift__ clamp_min clamp_max prelu _prelu_kernel complex polar isin mm bmm matmul
    linalg_matmul mv dot vdot inner _int_mm take masked_select index _unsafe_index _masked_softmax
    _softmax_backward_data _log_softmax_backward_data embedding
""")
_TAKE_THREE = names("""
    where lerp addcmul addcdiv clamp clip masked_fill addmm baddbmm addbmm addmv _addmm_activation
    linear index_select gather take_along_dim log_sigmoid_backward mse_loss_backward
    smooth_l1_loss_backward huber_loss_backward quantize_per_tensor quantize_per_channel
""")
_TAKE_FOUR = names("index_add index_copy scatter scatter_add binary_cross_entropy_backward")
_TAKE_ONE = ops.ELEMENTWISE.union(
    ops.REDUCTIONS, ops.SCANS, ops.SORTS, ops.SOFTMAXES, ops.FFTS, names("cat concat stack")
)
_INPUT_POSITIONS = {
    **dict.fromkeys(_TAKE_ONE, 1),
    **{name: 2 for name in ops.ELEMENTWISE if name.endswith("_backward")},
    **dict.fromkeys(_TAKE_TWO, 2),
    **dict.fromkeys(_TAKE_THREE, 3),
    **dict.fromkeys(_TAKE_FOUR, 4),
    "elu_backward": 6,
}


def split_outputs(name: str, args: Arguments) -> tuple[Arguments, Arguments]:
    """The inputs, and the ``out=`` tensors."""
    inputs = _INPUT_POSITIONS.get(name, len(args))
    end = len(args)
    while end > inputs and args[end - 1].form == "tensor":
        end -= 1
    return args[:end], args[end:]
