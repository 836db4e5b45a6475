"""The custom calls that HLO and StableHLO have in common."""

import re

# These hand their operand on unchanged.
ANNOTATIONS = frozenset(
    {
        "Sharding",
        "LayoutConstraint",
        "annotate_device_placement",
        "xla.sdy.FuncResultSharding",
        "MoveToDevice",
    }
)
_LAPACK = re.compile(r"lapack_[sd](\w+)_ffi")
_LAPACK_RULES = {"potrf": "cholesky", "getrf": "lu", "trsm": "triangular_solve"}
_RULES = {"TopK": "topk", "mhlo.topk": "topk", "mhlo.erf": "erf", "mhlo.tan": "tan"}


def library_rule(target: str) -> str | None:
    """The cost rule of a custom call that needs none of its attributes."""
    if routine := _LAPACK.fullmatch(target):
        return _LAPACK_RULES.get(routine[1])
    return _RULES.get(target)
