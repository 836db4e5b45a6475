"""One name for each element type, whoever spelled it: NumPy's, or else that of ml_dtypes."""

import functools
import re

_SPELLINGS = {  # name: (bits, other spellings)
    "bool": (8, "pred i1 b8 boolean"),
    "float64": (64, "f64 f64_r fp64 double"),
    "float32": (32, "f32 f32_r fp32 float single tf32"),
    "float16": (16, "f16 f16_r fp16 half"),
    "bfloat16": (16, "bf16 bf16_r"),
    "complex32": (32, "complexhalf complex<f16> complex<c10::half>"),
    "complex64": (64, "c64 f32_c complexfloat cfloat complex<f32> complex<float>"),
    "complex128": (128, "c128 f64_c complexdouble cdouble complex<f64> complex<double>"),
    "int64": (64, "s64 i64 si64 long longint longlong index"),
    "int32": (32, "s32 i32 i32_r si32 int qint32"),
    "int16": (16, "s16 i16 si16 short shortint"),
    "int8": (8, "s8 i8 i8_r si8 char signedchar qint8"),
    "int4": (4, "s4 i4 si4"),
    "int2": (2, "s2 i2 si2"),
    "uint64": (64, "u64 ui64 unsignedlong longunsignedint"),
    "uint32": (32, "u32 ui32 unsignedint"),
    "uint16": (16, "u16 ui16 unsignedshort shortunsignedint"),
    "uint8": (8, "u8 ui8 byte unsignedchar quint8"),
    "uint4": (4, "u4 ui4 quint4x2"),
    "uint2": (2, "u2 ui2"),
    "float8_e8m0fnu": (8, "e8m0"),
    "float8_e5m2": (8, "bf8 bf8_r"),
    "float8_e4m3fn": (8, "hf8 fp8 f8_r"),
}
_NAMES = {
    other: name for name, (_, others) in _SPELLINGS.items() for other in [name, *others.split()]
}
_SMALL_FLOAT = re.compile(r"(?:float|fp?)([468])_?(e\dm\d[a-z0-9]*)")


@functools.lru_cache(maxsize=1024)
def dtype_name(spelling: str) -> str | None:
    """``f32``, ``Float`` and ``torch.float`` are all ``float32``. None if the type is unknown."""
    key = re.sub(r"^(?:!?torch\.|c10::|at::|np\.|numpy\.)|\s", "", spelling.strip().lower())
    if small := _SMALL_FLOAT.fullmatch(key):
        return f"float{small[1]}_{small[2]}"
    return _NAMES.get(key)


@functools.lru_cache(maxsize=1024)
def dtype_bits(spelling: str | None) -> int | None:
    """The bits that one element takes in memory. None if the type is unknown."""
    name = dtype_name(spelling) if spelling else None
    if name is None:
        return None
    return _SPELLINGS[name][0] if name in _SPELLINGS else int(name[len("float")])


@functools.lru_cache(maxsize=1024)
def is_complex(spelling: str | None) -> bool:
    """Whether an element has a real and an imaginary part."""
    return (dtype_name(spelling or "") or "").startswith("complex")
