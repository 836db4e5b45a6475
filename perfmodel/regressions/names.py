"""What a benchmark's name says about its relatives."""

from __future__ import annotations

import re

_PARAMETERS = re.compile(r"(?<=.)[(\[].*", re.DOTALL)
_LAST_PART = re.compile(r"(\.|::)[^.:]*$")


def function_of(benchmark: str) -> str:
    """The name without its parameters, as in ``time_c(10)``, ``test_c[10]`` or ``BM_c/10``."""
    name = _PARAMETERS.sub("", benchmark)
    if "::" in name:  # pytest's names start with a path, whose slashes are no parameters
        return name
    return name.split("/")[0] or name


def class_of(benchmark: str) -> str:
    """The class or module that holds the benchmark; its function, if the name shows neither."""
    function = function_of(benchmark)
    return _LAST_PART.sub("", function) or function
