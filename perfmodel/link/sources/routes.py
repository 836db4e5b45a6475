"""A route: the calls of a log that run through the same code, and the names to search for."""

from __future__ import annotations

import re
from typing import NamedTuple

PRIMITIVE_LIBRARIES = ("onednn", "zendnn")
"""These libraries call an operator by its kind, such as "matmul", unless a framework named it."""

_IDENTIFIER = re.compile(r"_*[A-Za-z]\w{0,200}", re.ASCII)
_OVERLOAD = re.compile(r"\.\w+$")  # the ".Tensor" of "aten::add.Tensor"


class Route(NamedTuple):
    """The columns of a calls table that decide which code a call runs."""

    operator: str
    kind: str
    implementation: str
    dtype: str
    library: str
    device: str

    @property
    def is_primitive(self) -> bool:
        """Whether the operator is a library's word for a kind of work, and no function's name."""
        return (
            self.library in PRIMITIVE_LIBRARIES
            and bool(self.implementation)
            and "::" not in self.operator
        )

    @property
    def namespace(self) -> str | None:
        """The ``aten`` of ``aten::add``."""
        namespace, separator, _ = self.operator.partition("::")
        return namespace if separator else None

    @property
    def implementations(self) -> list[str]:
        """The implementation, then those that it is fused with or runs through: ``a+b`` is two."""
        return [name for name in self.implementation.split("+") if name]

    @property
    def identifiers(self) -> list[str]:
        """The names that a function or class for this route may have."""
        names = []
        if not self.is_primitive:
            names.append(_bare_name(self.operator))
        is_a_label = self.library == "onednn"  # its "ref" or "jit_uni" names no function
        if self.implementation not in PRIMITIVE_LIBRARIES and not is_a_label:
            names.append(self.implementation)
        return [name for name in dict.fromkeys(names) if _IDENTIFIER.fullmatch(name)]


def _bare_name(operator: str) -> str:
    """``add`` for both ``aten::add.Tensor`` and ``torch.add``."""
    if "::" in operator:
        operator = _OVERLOAD.sub("", operator.rpartition("::")[2])
    return operator.rpartition(".")[2]
