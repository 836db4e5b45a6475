"""PyTorch's operators, sorted by how they are costed.

Names have no namespace, overload or in-place underscore.
"""

import functools

from perfmodel.cost.values import names

TO_BOOL = names("""
    eq ne lt le gt ge greater greater_equal less less_equal not_equal isnan isinf isfinite isposinf
    isneginf isclose signbit logical_and logical_or logical_not logical_xor
""")
TO_FLOAT = names("""
    div true_divide divide reciprocal sqrt rsqrt exp exp2 expm1 log log2 log10 log1p sin cos tan
    asin acos atan atan2 arcsin arccos arctan arctan2 sinh cosh tanh asinh acosh atanh sigmoid erf
    erfc erfinv lgamma digamma logit sinc hypot logaddexp logaddexp2 xlogy deg2rad rad2deg copysign
    i0 special_expit special_erf special_erfc special_xlog1py special_entr special_ndtr
    special_ndtri special_erfcx
""")
ELEMENTWISE = TO_BOOL | TO_FLOAT
ELEMENTWISE |= names("""
    add sub subtract rsub mul multiply neg negative abs absolute sign sgn square pow float_power
    floor ceil round trunc fix frac floor_divide floordiv remainder fmod maximum minimum fmax fmin
    clamp clip clamp_min clamp_max where masked_fill lerp addcmul addcdiv nan_to_num heaviside
    nextafter ldexp gcd lcm bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_left_shift
    bitwise_right_shift __and__ __or__ __xor__ __lshift__ __rshift__ relu relu6 leaky_relu prelu
    _prelu_kernel rrelu elu selu celu gelu silu mish softplus softshrink hardshrink hardtanh
    hardsigmoid hardswish threshold log_sigmoid log_sigmoid_forward glu dropout native_dropout
    feature_dropout tril triu quantize_per_tensor quantize_per_channel dequantize threshold_backward
    gelu_backward silu_backward tanh_backward sigmoid_backward elu_backward leaky_relu_backward
    hardtanh_backward hardswish_backward hardsigmoid_backward softplus_backward mish_backward
    log_sigmoid_backward native_dropout_backward logit_backward mse_loss_backward
    smooth_l1_loss_backward huber_loss_backward binary_cross_entropy_backward
""")
ELEMENTWISE |= names("isin complex polar angle conj_physical quantize_per_tensor_dynamic")
ONE_PASS = names("diff histc multinomial")  # one operation for each input, and a shape of their own
VIEWS = names("""
    view view_as reshape reshape_as _reshape_alias _unsafe_view flatten unflatten ravel squeeze
    unsqueeze permute transpose t T mT numpy_T swapaxes swapdims movedim moveaxis expand expand_as
    broadcast_to broadcast_tensors select slice narrow split split_with_sizes unsafe_split
    unsafe_split_with_sizes tensor_split chunk unsafe_chunk unbind as_strided diagonal unfold detach
    alias lift_fresh resolve_conj resolve_neg conj _conj real imag view_as_real view_as_complex
    positive data requires_grad atleast_1d atleast_2d meshgrid _reinterpret_tensor
""")
VIEWS |= {"subscript"}  # x[0, 1:, None], which Python's forms of a graph keep as one operator
ALLOCATIONS = names("""
    empty empty_like empty_strided empty_permuted new_empty new_empty_strided resize resize_as set
    _efficientzerotensor record_stream is_pinned item _local_scalar_dense is_nonzero result_type
    can_cast size stride is_same_size is_floating_point is_complex _nnpack_available
    _use_cudnn_ctc_loss _fused_sdp_choice _has_compatible_shallow_copy_type cudnn_is_acceptable
    _assert_tensor_metadata _assert_scalar _assert_async sym_constrain_range
    sym_constrain_range_for_size
""")
ALLOCATIONS |= names("""
    _empty_affine_quantized _empty_per_channel_affine_quantized qscheme q_scale q_zero_point
    q_per_channel_scales q_per_channel_zero_points q_per_channel_axis is_contiguous numel dim
    promote_types
""")
CASTS = names("""
    to type_as _to_copy convert_element_type _autocast_to_reduced_precision
    _autocast_to_full_precision
""")
COPIES = CASTS | names("""
    clone contiguous copy lift_fresh_copy cat concat concatenate _cat stack hstack vstack repeat
    tile repeat_interleave flip roll pad constant_pad_nd reflection_pad1d reflection_pad2d
    replication_pad1d reflection_pad3d replication_pad3d replication_pad2d pixel_shuffle
    pixel_unshuffle channel_shuffle im2col col2im slice_scatter select_scatter slice_backward
    select_backward upsample_nearest1d upsample_nearest2d upsample_nearest3d
    _upsample_nearest_exact2d upsample_nearest2d_backward to_mkldnn to_dense _to_dense pin_memory
    _pin_memory one_hot diag_embed
""")
COPIES |= names("int_repr _make_per_tensor_quantized_tensor")
PREPACKS = names("""
    prepack _convert_weight_to_int4pack _convert_weight_to_int4pack_for_cpu
    mkldnn_reorder_conv2d_weight mkldnn_reorder_conv3d_weight
""")
FFTS = names("_fft_r2c _fft_c2r _fft_c2c")
EMBEDDING_BAGS = names("embedding_bag _embedding_bag _embedding_bag_forward_only")
LIKE_FILLS = names("zeros_like ones_like full_like fill zero rand_like randn_like")
NEW_FILLS = names("new_zeros new_ones new_full")
FILLS = LIKE_FILLS | NEW_FILLS | names("zeros ones full arange linspace eye scalar_tensor tensor")
RANDOM = names(
    "rand randn randint randperm rand_like randn_like bernoulli uniform normal random exponential"
)
GATHERS = names(
    "embedding index_select gather index _unsafe_index take take_along_dim masked_select"
)
SCATTERS = names("""
    scatter scatter_add scatter_reduce index_put _index_put_impl index_add index_copy index_fill
    masked_scatter embedding_dense_backward embedding_backward
""")
SCATTERS |= names("index_reduce _unsafe_index_put")
REDUCTIONS = {  # name: FLOPs for each input element
    **dict.fromkeys(
        names("sum nansum mean prod max min amax amin argmax argmin any all count_nonzero"), 1
    ),
    **dict.fromkeys(names("norm linalg_vector_norm linalg_norm frobenius_norm aminmax"), 2),
    **dict.fromkeys(names("var std var_mean std_mean logsumexp"), 4),
}
SCANS = names("cumsum cumprod cummax cummin")
SORTS = names("sort argsort topk")
LOSSES = {
    **dict.fromkeys(names("mse_loss l1_loss"), 3),
    **dict.fromkeys(names("smooth_l1_loss huber_loss cross_entropy_loss"), 5),
    **dict.fromkeys(names("binary_cross_entropy binary_cross_entropy_with_logits"), 7),
}
SOFTMAXES = {
    **dict.fromkeys(
        names("softmax _softmax _safe_softmax log_softmax _log_softmax _masked_softmax"), 5
    ),
    **dict.fromkeys(names("_softmax_backward_data _log_softmax_backward_data"), 4),
}
BATCH_NORMS = names("""
    batch_norm native_batch_norm _batch_norm_impl_index _native_batch_norm_legit cudnn_batch_norm
    _native_batch_norm_legit_no_training _native_batch_norm_legit_functional miopen_batch_norm
    instance_norm
""")
NORMALIZATIONS = {
    **dict.fromkeys(
        BATCH_NORMS | names("layer_norm native_layer_norm group_norm native_group_norm"), 7
    ),
    **dict.fromkeys(names("rms_norm _fused_rms_norm"), 4),
    "_fused_rms_norm_backward": 8,
    **dict.fromkeys(
        names("native_layer_norm_backward native_batch_norm_backward native_group_norm_backward"),
        12,
    ),
    **dict.fromkeys(names("cudnn_batch_norm_backward miopen_batch_norm_backward"), 12),
}
WINDOW_POOLS = frozenset(
    f"{name}{rank}d{end}"
    for rank in "123"
    for name, end in [("max_pool", ""), ("max_pool", "_with_indices"), ("avg_pool", "")]
)
ADAPTIVE_POOLS = frozenset(
    f"{name}_pool{rank}d"
    for rank in "123"
    for name in ("adaptive_avg", "_adaptive_avg", "adaptive_max")
)
POOL_GRADIENTS = frozenset(f"{name}_backward" for name in WINDOW_POOLS | ADAPTIVE_POOLS)
INTERPOLATIONS = {
    "upsample_linear1d": 3,
    "upsample_bilinear2d": 7,
    "upsample_trilinear3d": 15,
    "upsample_bicubic2d": 31,
}


_ATEN_NAMESPACES = ("aten", "prim", "prims")
_QUANTIZED = {
    "add": "add add_relu add_scalar add_scalar_relu",
    "mul": "mul mul_relu mul_scalar mul_scalar_relu",
    "cat": "cat cat_relu",
    "batch_norm": "batch_norm batch_norm_relu batch_norm2d batch_norm2d_relu batch_norm3d",
    "quantized_linear": "linear linear_relu linear_dynamic linear_relu_dynamic linear_leaky_relu",
    "quantized_linear_fp16": "linear_dynamic_fp16 linear_relu_dynamic_fp16",
    "prepack": "linear_prepack linear_prepack_fp16 conv1d_prepack conv2d_prepack conv3d_prepack",
    **{name: name for name in names("matmul softmax layer_norm group_norm instance_norm")},
    **{name: name for name in names("sigmoid hardswish leaky_relu elu celu relu6 threshold")},
}
_OTHER_RULES = {
    **{("quantized", name): rule for rule, group in _QUANTIZED.items() for name in group.split()},
    ("quantized_decomposed", "quantize_per_tensor"): "quantize_per_tensor",
    ("quantized_decomposed", "dequantize_per_tensor"): "dequantize",
    ("quantized_decomposed", "dequantize_per_channel"): "dequantize",
    ("aten", "quantized_max_pool2d"): "max_pool2d",
    ("mkldnn", "_linear_pointwise"): "_linear_pointwise",
    ("mkldnn", "_convolution_pointwise"): "_convolution_pointwise",
    ("mkl", "_mkl_linear"): "_mkl_linear",
    ("onednn", "qlinear_pointwise"): "qlinear_pointwise",
}


def rule_name(namespace: str, name: str) -> str | None:
    """The name under which an operator is costed. None for a foreign one, such as a custom op."""
    if (namespace, name) in _OTHER_RULES:
        return _OTHER_RULES[namespace, name]
    if namespace == "quantized" and name.startswith("conv") and "pack" not in name:
        return "quantized_convolution"
    return name if namespace in _ATEN_NAMESPACES else None


@functools.lru_cache(maxsize=4096)
def aten_name(spelling: str) -> str:
    """``aten::add_`` and ``torch.aten.add.Tensor`` are both ``add``."""
    if "::" in spelling:
        name = spelling.split("::")[-1]
    else:
        name = spelling.removeprefix("torch.").split(".", 1)[-1]
    name = name.split(".")[0]
    if name in ("__iand__", "__ior__", "__ixor__"):
        return "__" + name[3:]
    return name if name.endswith("__") else name.removesuffix("_")


def is_in_place(spelling: str) -> bool:
    """Whether the operator overwrites its first argument."""
    name = aten_name(spelling)
    return f"{name}_" in spelling or f"__i{name[2:]}" in spelling
