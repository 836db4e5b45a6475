"""`primitive_work`: checks the fields, and hands them to the rule for their kind."""

from __future__ import annotations

import re

from perfmodel.logs.primitives.fields import KIND_OF, Primitive, listed_tensors, named_sizes
from perfmodel.logs.primitives.others import other_work
from perfmodel.logs.primitives.products import convolution_work, matmul_work
from perfmodel.logs.work import Work, path_name


def primitive_work(primitive: Primitive, library: str) -> Work | None:
    """The work that the fields describe, or None if they do not hold together."""
    if not re.fullmatch(r"\w+", primitive.name):
        return None
    if not re.fullmatch(r"[\w*:;. +-]*", primitive.problem):
        return None
    tensors = listed_tensors(primitive)
    sizes = named_sizes(primitive.problem)
    kind = KIND_OF.get(primitive.name)
    if kind == "matmul":
        work = matmul_work(primitive, tensors, sizes)
    elif kind == "convolution":
        work = convolution_work(primitive, tensors, sizes)
    else:
        work = other_work(primitive, tensors, sizes)
    if work is None:
        return None
    backward = primitive.propagation if primitive.propagation.startswith("backward") else ""
    return work._replace(
        operator=path_name(primitive.name, backward).replace(" ", "_"),
        implementation=primitive.implementation,
        code_path=path_name(primitive.implementation or primitive.name, backward, work.code_path),
        library=library,
        device="gpu" if "gpu" in primitive.engine else "cpu",
    )
