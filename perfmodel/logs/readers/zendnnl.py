"""ZenDNN 5.2 and later. Only ``[PROF]`` lines have a time; an ``[API]`` line repeats each without one.

They come in two styles, ``LOWOHA matmul_direct: M=1, N=2048, …, time=0.9ms`` and
``MatMul operator execute - name,tensor[10,5]:f32:…,time:0.003ms``.
"""

from __future__ import annotations

import re

from perfmodel.cost import Shape, convolution_flops, elements, tensor_bytes, total
from perfmodel.logs.lines import NUMBER, LineReader
from perfmodel.logs.products import Fused, known_dtype, operands, product, spelled
from perfmodel.logs.records import Records, Work, path_name
from perfmodel.units import SECONDS_IN

_HEAD = re.compile(rf"\[PROF *\](?:\[[a-z ]*\])?(?:\[({NUMBER})\])?:? *")
_TIME = re.compile(rf"[=:] ?({NUMBER}) ?(ms|us|sec)")
_CALL = re.compile(r"LOWOHA |\[GRP_MATMUL\.CALL|[\w ]{0,30}[Oo]perator execute")
_KEY = re.compile(r"\b(\w{1,30})=(\[[^\]]*\]|[^, ]*)")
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


def _sizes(keys: dict[str, str], *names: str) -> Shape:
    return tuple(
        int(keys[name]) if re.fullmatch(r"\d{1,18}", keys.get(name, "")) else None for name in names
    )


def _post_ops(names: list[str], dtypes: list[str], result: Shape, fallback: str) -> list[Fused]:
    """The log gives no shape for a binary post-op's operand, so it is taken to be as large as the result."""
    listed = iter(dtype for dtype in dtypes if dtype != "none")
    return [
        Fused(
            name.removeprefix("binary_"),
            tensor_bytes(result, next(listed, fallback)) if "binary" in name else 0,
        )
        for name in names
        if name not in ("", "none")
    ]


def _direct_matmul(keys: dict[str, str]) -> Work | None:
    m, n, k, left, right = _sizes(
        {"Batch_A": "1", "Batch_B": "1"} | keys, "M", "N", "K", "Batch_A", "Batch_B"
    )
    if m is None or n is None or k is None or left is None or right is None:
        return None
    dtypes = [keys.get(f"{role}_dtype", "") for role in ("input", "weight", "output")]
    batch = max(left, right)
    fused = []
    if keys.get("bias") == "true":
        fused.append(Fused("bias", tensor_bytes((n,), keys.get("bias_dtype", dtypes[2]))))
    if not re.fullmatch(r"-?0(?:\.0*)?", keys.get("beta", "0")):
        fused.append(Fused("sum", tensor_bytes((batch, m, n), dtypes[2])))
    names, types = (
        keys.get(key, "").strip("[]").replace(" ", "").split(",")
        for key in ("post_op", "post_op_dtype")
    )
    fused += _post_ops(names, types, (batch, m, n), dtypes[2])
    shapes = operands(m, n, k, left, right)
    if (
        1 < min(left, right) < batch
    ):  # the smaller batch is repeated, which is a broadcast over a second axis
        repeats = batch // min(left, right)
        shapes = [
            (repeats if shape[0] == batch else 1, min(left, right), *shape[1:]) for shape in shapes
        ]
    route = path_name(transa=keys.get("transA") == "true", transb=keys.get("transB") == "true")
    return product("matmul", shapes[0], shapes[1], dtypes, fused)._replace(code_path=route)


def _direct_other(name: str, keys: dict[str, str]) -> Work:
    source = next(
        (
            keys[key]
            for key in ("src_dtype", "src_dt", "wei_dtype", "table_dtype", "qkv_dt")
            if key in keys
        ),
        "",
    )
    sized = re.compile(r"[MNK]|batch|\w*(?:_[hwc]|_size|_dim|_len|channels)|num_(?!threads)\w+")
    shape = " ".join(f"{key}={value}" for key, value in keys.items() if sized.fullmatch(key))
    work = _unsized(name, "" if source.isdigit() else source, shape)
    if name.startswith("conv"):
        batch, ins, outs, groups = _sizes(keys, "batch", "in_c", "out_c", "groups")
        output, kernel = _sizes(keys, "out_h", "out_w"), _sizes(keys, "filter_h", "filter_w")
        flops = convolution_flops(batch, ins, outs, output, kernel, groups or 1)
        return work._replace(kind="convolution", batch=batch, matrix_flops=flops, flops=flops)
    if name.startswith("reorder") and "dst_dtype" in keys:
        count = elements(_sizes({"batch": "1"} | keys, "batch", "M", "K" if "K" in keys else "N"))
        return work._replace(
            flops=0, bytes=total(tensor_bytes((count,), t) for t in (source, keys["dst_dtype"]))
        )
    return work


def _unsized(name: str, dtype: str, shape: str) -> Work:
    kind = next((kind for word, kind in _KINDS.items() if word in name.lower()), "other")
    hides_products = re.search("sdpa|matmul", name.lower())
    return Work(name, kind, known_dtype(dtype), shape, matrix_flops=None if hides_products else 0)


def _operator(description: str) -> Work | None:
    title, _, rest = description.partition(" - ")
    found = _TENSOR.findall(rest)
    shapes: list[Shape] = [tuple(map(int, sizes.split(","))) for sizes, _, _ in found]
    dtypes = [dtype for _, dtype, _ in found]
    name = title.lower().removesuffix("operator execute").strip().replace(" ", "_")
    if name == "matmul" or (not name and "matmul" in rest.lower()):
        if len(found) not in (3, 4):
            return None
        fused = [Fused("bias", tensor_bytes(shapes[2], dtypes[2]))] if len(found) == 4 else []
        if re.search(r",beta:(?!0(?:,|$))", rest):
            fused.append(Fused("sum", tensor_bytes(shapes[-1], dtypes[-1])))
        listed = re.search(r"post-op:([\w:]+)", rest)
        fused += _post_ops(listed[1].split(":") if listed else [], [], shapes[-1], dtypes[-1])
        work = product("matmul", shapes[0], shapes[1], [*dtypes[:2], dtypes[-1]], fused)
        transa, transb = (order in ("ba", "acb") for _, _, order in found[:2])
        return (
            work._replace(code_path=path_name(transa=transa, transb=transb))
            if work.m is not None
            else None
        )
    work = _unsized(name or rest.partition(",")[0], dtypes[0] if dtypes else "", spelled(*shapes))
    if work.kind == "other" or not found:  # a lookup reads only a part of its table
        return work
    return work._replace(bytes=total(map(tensor_bytes, shapes, dtypes)))


class ZenDnnL(LineReader):
    """Reads ``ZENDNNL_ENABLE_PROFILER=1 ZENDNNL_PROFILE_LOG_LEVEL=4``."""

    marker = re.compile(r"\[PROF *\]")
    hint = "[PROF"

    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._previous = (
            -1.0,
            0.0,
            False,
        )  # when the last call ended, how long it took, and if it was a reorder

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
        seconds = float(time[1]) * SECONDS_IN[time[2]]
        ended = float(head[1]) if head[1] else -1.0
        before, inner, was_reorder = self._previous
        self._previous = ended, seconds, description.startswith("LOWOHA reorder")
        if 0 <= before <= ended < before + seconds:  # the last call ended while this one ran
            if _WRAPPERS.search(description, 0, 40):
                self.records.note(
                    "ZenDNN's group and attention lines are not counted where they wrap other calls."
                )
                return True
            if was_reorder and "dynamic_quant=true" in description:
                seconds = max(seconds - inner, 0.0)
        return self.add(number, seconds)

    def work(self, description: str, *marks: str) -> Work | None:
        keys = dict(_KEY.findall(description))
        if description.startswith("LOWOHA matmul"):
            work = _direct_matmul(keys)
        elif named := re.match(r"LOWOHA (\w+)", description):
            work = _direct_other(named[1].removesuffix("_direct"), keys)
        elif description.startswith("[GRP"):
            work = _unsized(
                "group_matmul", keys.get("dtype", "").partition(">")[0], f"M={keys.get('M', '?')}"
            )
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
