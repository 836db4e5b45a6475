"""The positions and defaults of arguments.

FX prints a call as it was made, and the rules for shapes and costs take every argument by position.
"""

from __future__ import annotations

import ast
import functools

from perfmodel.cost.values import names

_OPTIONS = "dtype=None, layout=None, device=None, pin_memory=None"
_WINDOW = "kernel_size, stride=[], padding=0"
_SIGNATURES = {
    "add sub rsub": "input, other, alpha=1",
    "div": "input, other, rounding_mode=None",
    "addcmul addcdiv": "input, tensor1, tensor2, value=1",
    "clamp clip": "input, min=None, max=None",
    "gelu": "input, approximate='none'",
    "leaky_relu": "input, negative_slope=0.01",
    "elu": "input, alpha=1, scale=1, input_scale=1",
    "hardtanh": "input, min_val=-1, max_val=1",
    "softplus": "input, beta=1, threshold=20",
    "dropout": "input, p=0.5, training=True",
    "glu": "input, dim=-1",
    "linear": "input, weight, bias=None",
    "einsum": "equation, tensors, path=None",
    "scaled_dot_product_attention": "query, key, value, attn_mask=None, dropout_p=0, is_causal=0",
    "_scaled_dot_product_flash_attention _scaled_dot_product_flash_attention_for_cpu": (
        "query, key, value, dropout_p=0, is_causal=0"
    ),
    "addmm baddbmm addbmm addmv": "input, mat1, mat2, beta=1, alpha=1",
    "conv1d conv2d conv3d": "input, weight, bias=None, stride=1, padding=0, dilation=1, groups=1",
    "conv_transpose1d conv_transpose2d conv_transpose3d": (
        "input, weight, bias=None, stride=1, padding=0, output_padding=0, groups=1, dilation=1"
    ),
    "max_pool1d max_pool2d max_pool3d max_pool2d_with_indices max_pool3d_with_indices": (
        f"input, {_WINDOW}, dilation=1, ceil_mode=False"
    ),
    "avg_pool1d avg_pool2d avg_pool3d": f"input, {_WINDOW}, ceil_mode=False",
    "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d": "input, output_size",
    "layer_norm rms_norm": "input, normalized_shape, weight=None, bias=None",
    "softmax log_softmax": "input, dim=-1, dtype=None",
    "sum mean prod nansum": "input, dim=None, keepdim=False, dtype=None",
    "amax amin argmax argmin any all logsumexp": "input, dim=None, keepdim=False",
    "var std var_mean std_mean": "input, dim=None, correction=None, keepdim=False",
    "norm linalg_vector_norm": "input, ord=2, dim=None, keepdim=False",
    "cumsum cumprod": "input, dim, dtype=None",
    "sort argsort": "input, dim=-1, descending=False",
    "diff": "input, n=1, dim=-1, prepend=None, append=None",
    "histc": "input, bins=100",
    "topk": "input, k, dim=-1",
    "cat concat concatenate stack": "tensors, dim=0",
    "chunk": "input, chunks, dim=0",
    "split split_with_sizes": "input, split_size, dim=0",
    "unbind": "input, dim=0",
    "unsqueeze": "input, dim",
    "flatten": "input, start_dim=0, end_dim=-1",
    "slice": "input, dim=0, start=None, end=None, step=1",
    "transpose": "input, dim0, dim1",
    "gather index_select": "input, dim, index",
    "index_put": "input, indices, values, accumulate=False",
    "_to_copy zeros_like ones_like empty_like": "input, dtype=None",
    "full_like": "input, fill_value, dtype=None",
    "zeros ones empty rand randn": "size, dtype=None",
    "new_zeros new_ones": "input, size, dtype=None",
    "full": "size, fill_value, dtype=None",
    "scalar_tensor": "s, dtype=None",
    "arange": f"*, {_OPTIONS}",
}
_SIGNATURE_OF = {name: text for group, text in _SIGNATURES.items() for name in group.split()}
# The position from which sizes or operands can be given one by one, in place of a list.
_LISTS_FROM = {
    **dict.fromkeys(names("view reshape permute expand repeat new_zeros new_ones einsum"), 1),
    **dict.fromkeys(names("zeros ones empty rand randn"), 0),
}
_SYNONYMS = {"axis": "dim", "keepdims": "keepdim", "train": "training"}


@functools.cache
def _parameters(name: str) -> list[tuple[str, ast.expr | None]]:
    """Each parameter's name and default."""
    parameters: list[tuple[str, ast.expr | None]] = []
    for parameter in filter(None, _SIGNATURE_OF.get(name, "").removeprefix("*").split(", ")):
        key, _, default = parameter.partition("=")
        parameters.append((key, ast.parse(default, mode="eval").body if default else None))
    return parameters


def gathered(name: str, args: list[ast.expr], *, is_list: bool) -> list[ast.expr]:
    """``x.view(2, 3)`` as ``x.view([2, 3])``. ``is_list`` tells if the last argument is one."""
    start = _LISTS_FROM.get(name)
    if start is None or (is_list and len(args) == start + 1) or len(args) <= start:
        return args
    return [*args[:start], ast.List(args[start:], ast.Load())]


def positional(name: str, args: list[ast.expr], keywords: dict[str, ast.expr]) -> list[ast.expr]:
    """All arguments by position. Of keywords that no signature names, the variables are kept."""
    keywords = {_SYNONYMS.get(key, key): value for key, value in keywords.items()}
    follows_any = _SIGNATURE_OF.get(name, "").startswith("*")
    filled = list(args)
    for key, default in _parameters(name)[0 if follows_any else len(args) :]:
        value = keywords.pop(key, default)
        if key == "stride" and isinstance(value, ast.Constant) and value.value is None:
            value = default
        filled.append(value or ast.Constant(None))
    if name in ("max", "min", "squeeze", "size") and "dim" in keywords:
        filled.append(keywords.pop("dim"))
    if name in ("max", "min") and len(filled) == 2 and not isinstance(filled[1], ast.Name):
        filled.append(keywords.pop("keepdim", ast.Constant(False)))
    return filled + [value for value in keywords.values() if isinstance(value, ast.Name)]
