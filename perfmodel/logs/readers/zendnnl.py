"""ZenDNN 5.2 and later. Only ``[PROF]`` lines have a time; ``[API]`` lines repeat them without.

They come in two styles, ``LOWOHA matmul_direct: M=1, N=2048, …, time=0.9ms`` and
``MatMul operator execute - name,tensor[10,5]:f32:…,time:0.003ms``.

The log has no shape for a binary post-op's operand, which is taken to be as large as the result. A
group or attention line counts only where its timestamps show that it wraps no other call. A
convolution has FLOPs only.
"""

from __future__ import annotations

import re
from math import nan
from typing import NamedTuple

from perfmodel.cost.formulas import Shape, convolution_flops, elements, tensor_bytes, total
from perfmodel.logs.lines import DECIMAL, LineParser, decimal
from perfmodel.logs.products import Fused, grouped_product, known_dtype, operands, product, spelled
from perfmodel.logs.records import Records
from perfmodel.logs.work import Work, path_name
from perfmodel.units import SECONDS_IN

_HEAD = re.compile(rf"\[PROF *\](?:\[[a-z ]*\])?(?:\[({DECIMAL})\])?:? *")
_TIME = re.compile(rf"[=:] ?({DECIMAL}) ?(ms|us|sec)")
_CALL = re.compile(r"LOWOHA |\[GRP_MATMUL\.CALL|[\w ]{0,30}[Oo]perator execute")
_KEY = re.compile(r"\b(\w{1,30}(?:\[0\])?)=(\[[^\]]*\]|-?\d+,\d+(?=[, ]|$)|[^, ]*)")
_TENSOR = re.compile(r"\[(\d{1,18}(?:,\d{1,18})*)\]:(\w+):?(\w*)")
_KINDS = {
    "reorder": "reorder",
    "prepack": "reorder",
    "softmax": "softmax",
    "norm": "normalization",
    "pooling": "pooling",
    "compare": "elementwise",
}
_WRAPPERS = re.compile(r"GRP_MATMUL|group_|sdpa|SDPA")
_SOURCE_DTYPE_KEYS = ("src_dtype", "src_dt", "wei_dtype", "table_dtype", "qkv_dt")
_SIZE_KEY = re.compile(r"[MNK]|batch|\w*(?:_[hwc]|_size|_dim|_len|channels)|num_(?!threads)\w+")
_ZERO = re.compile(r"-?0(?:[.,]0*)?")
_TRANSPOSED_ORDERS = ("ba", "acb")
_UNKNOWN_END = -1.0


class _Tensor(NamedTuple):
    shape: Shape
    dtype: str
    order: str

    @property
    def bytes(self) -> int | None:
        return tensor_bytes(self.shape, self.dtype)


def _sizes(keys: dict[str, str], *names: str) -> Shape:
    return tuple(
        int(keys[name]) if re.fullmatch(r"\d{1,18}", keys.get(name, "")) else None for name in names
    )


def _listed(keys: dict[str, str], name: str) -> list[str]:
    return keys.get(name, "").strip("[]").replace(" ", "").split(",")


def _post_ops(names: list[str], *, dtypes: list[str], result: _Tensor) -> list[Fused]:
    """The log gives no shape for a binary post-op's operand, so it is given the result's."""
    operand_dtypes = (dtype for dtype in dtypes if dtype != "none")
    fused = []
    for name in names:
        if "binary" in name:
            operand = tensor_bytes(result.shape, next(operand_dtypes, result.dtype))
            fused.append(Fused(name.removeprefix("binary_"), operand))
        elif name not in ("", "none"):
            fused.append(Fused(name))
    return fused


def _batched_operands(m: int, n: int, k: int, *, left: int, right: int) -> list[Shape]:
    """The smaller of two batches is repeated, which is a broadcast over a second axis."""
    smaller = min(left, right)
    if 1 < smaller < max(left, right):
        return [(left // smaller, smaller, m, k), (right // smaller, smaller, k, n)]
    return operands(m, n, k, left=left, right=right)


def _direct_matmul(keys: dict[str, str]) -> Work | None:
    m, n, k = _sizes(keys, "M", "N", "K")
    left_count, right_count = _sizes({"Batch_A": "1", "Batch_B": "1"} | keys, "Batch_A", "Batch_B")
    if m is None or n is None or k is None or left_count is None or right_count is None:
        return None
    dtypes = [keys.get(f"{role}_dtype", "") for role in ("input", "weight", "output")]
    result = _Tensor((max(left_count, right_count), m, n), dtypes[2], order="")
    fused = []
    if keys.get("bias") == "true":
        fused.append(Fused("bias", tensor_bytes((n,), keys.get("bias_dtype", result.dtype))))
    if not _ZERO.fullmatch(keys.get("beta", "0")):
        fused.append(Fused("sum", result.bytes))
    fused += _post_ops(
        _listed(keys, "post_op"), dtypes=_listed(keys, "post_op_dtype"), result=result
    )
    left, right = _batched_operands(m, n, k, left=left_count, right=right_count)
    route = path_name(transa=keys.get("transA") == "true", transb=keys.get("transB") == "true")
    return product("matmul", left, right, dtypes, fused)._replace(code_path=route)


def _group_matmul(keys: dict[str, str]) -> Work:
    """The line has each expert's rows, and the first one's N and K, which all are taken to share.

    A chain of products, or one with another fused on, has sizes that the line does not show.
    """
    dtypes = keys.get("dtype", "").split(">")
    n, k = _sizes(keys, "N[0]", "K[0]")
    listed = _listed(keys, "M")
    is_plain = keys.get("fused") == "[none]" and keys.get("sequential_chain") == "0"
    if not (is_plain and len(dtypes) == 3 and all(rows.isdecimal() for rows in listed)):
        return _unsized("group_matmul", dtypes[0], f"M={keys.get('M', '?')}")
    rows = [int(rows) for rows in listed if int(rows)]
    return grouped_product("group_matmul", (sum(rows), k), (len(rows), k, n), dtypes)


def _direct_other(name: str, keys: dict[str, str]) -> Work:
    source = next((keys[key] for key in _SOURCE_DTYPE_KEYS if key in keys), "")
    shape = " ".join(f"{key}={value}" for key, value in keys.items() if _SIZE_KEY.fullmatch(key))
    work = _unsized(name, "" if source.isdigit() else source, shape)
    if name.startswith("conv"):
        batch, ins, outs, groups = _sizes(keys, "batch", "in_c", "out_c", "groups")
        output = _sizes(keys, "out_h", "out_w")
        kernel = _sizes(keys, "filter_h", "filter_w")
        flops = convolution_flops(batch, ins, outs, output, kernel, groups or 1)
        return work._replace(kind="convolution", batch=batch, matrix_flops=flops, flops=flops)
    if name.startswith("reorder") and "dst_dtype" in keys:
        columns = "K" if "K" in keys else "N"
        count = elements(_sizes({"batch": "1"} | keys, "batch", "M", columns))
        moved = total(tensor_bytes((count,), dtype) for dtype in (source, keys["dst_dtype"]))
        return work._replace(flops=0, bytes=moved)
    return work


def _unsized(name: str, dtype: str, shape: str) -> Work:
    kind = next((kind for word, kind in _KINDS.items() if word in name.lower()), "other")
    hides_products = re.search("sdpa|matmul", name.lower())
    return Work(name, kind, known_dtype(dtype), shape, matrix_flops=None if hides_products else 0)


def _operator_matmul(details: str, tensors: list[_Tensor]) -> Work | None:
    """The tensors are the two inputs, perhaps a bias, and the result."""
    if len(tensors) not in (3, 4):
        return None
    left, right, *biases, result = tensors
    fused = [Fused("bias", bias.bytes) for bias in biases]
    if re.search(r",beta:(?!0(?:,(?!\d)|$))", details):
        fused.append(Fused("sum", result.bytes))
    if post_ops := re.search(r"post-op:([\w:]+)", details):
        fused += _post_ops(post_ops[1].split(":"), dtypes=[], result=result)
    dtypes = [left.dtype, right.dtype, result.dtype]
    work = product("matmul", left.shape, right.shape, dtypes, fused)
    if work.m is None:
        return None
    route = path_name(
        transa=left.order in _TRANSPOSED_ORDERS, transb=right.order in _TRANSPOSED_ORDERS
    )
    return work._replace(code_path=route)


def _operator(description: str) -> Work | None:
    """The work of an ``… operator execute`` line."""
    title, _, details = description.partition(" - ")
    tensors = [
        _Tensor(tuple(map(int, sizes.split(","))), dtype, order)
        for sizes, dtype, order in _TENSOR.findall(details)
    ]
    name = title.lower().removesuffix("operator execute").strip().replace(" ", "_")
    if name == "matmul" or (not name and "matmul" in details.lower()):
        return _operator_matmul(details, tensors)
    work = _unsized(
        name=name or details.partition(",")[0],
        dtype=tensors[0].dtype if tensors else "",
        shape=spelled(*(tensor.shape for tensor in tensors)),
    )
    if work.kind == "other" or not tensors:  # a lookup reads only a part of its table
        return work
    return work._replace(bytes=total(tensor.bytes for tensor in tensors))


class Parser(LineParser):
    """Reads ``ZENDNNL_ENABLE_PROFILER=1 ZENDNNL_PROFILE_LOG_LEVEL=4``."""

    marker = re.compile(r"\[PROF *\]")
    hint = "[PROF"
    openings = ("[PROF",)

    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._last_end = _UNKNOWN_END
        self._last_seconds = 0.0
        self._last_was_reorder = False

    def take(self, record: str) -> bool:
        head = _HEAD.match(record)
        assert head is not None
        if not _CALL.match(record, head.end()):
            return head.end() < len(record)
        description, _, rest = record[head.end() :].rpartition("time")
        time = _TIME.match(rest)
        number = self.number(description.partition("weight_address")[0]) if time else None
        if time is None or number is None:
            return False
        seconds = decimal(time[1]) * SECONDS_IN[time[2]]
        end = decimal(head[1]) if head[1] else _UNKNOWN_END
        # If the last call ended while this one ran, this one's time includes it.
        wraps_last = 0 <= self._last_end <= end < self._last_end + seconds
        own_seconds = seconds
        if wraps_last and self._last_was_reorder and "dynamic_quant=true" in description:
            own_seconds = max(seconds - self._last_seconds, 0.0)
        self._last_end = end
        self._last_seconds = seconds
        self._last_was_reorder = description.startswith("LOWOHA reorder")
        if wraps_last and _WRAPPERS.search(description, 0, 40):
            self.note_once(
                "ZenDNN's group and attention lines are not counted where they wrap other calls."
            )
            return True
        return self.add(number, own_seconds, end - own_seconds if head[1] else nan)

    def work(self, description: str, *marks: str) -> Work | None:
        keys = dict(_KEY.findall(description))
        if description.startswith("LOWOHA matmul"):
            work = _direct_matmul(keys)
        elif named := re.match(r"LOWOHA (\w+)", description):
            work = _direct_other(named[1].removesuffix("_direct"), keys)
        elif description.startswith("[GRP"):
            work = _group_matmul(keys)
        else:
            work = _operator(description)
        if work is None:
            return None
        kernel = re.search(r"\bkernel[=:](\w+)", description)
        implementation = kernel[1] if kernel else ""
        return work._replace(
            operator=keys.get("plugin_op") or work.operator,
            implementation=implementation,
            code_path=path_name(implementation or work.operator, work.code_path),
            library="zendnn",
        )
