"""The work of a oneDNN primitive, from the fields that describe it.

ZenDNN up to 5.1 prints the same fields.
"""

from perfmodel.logs.primitives.fields import Primitive, without_decimal_commas
from perfmodel.logs.primitives.work import primitive_work

__all__ = ["Primitive", "primitive_work", "without_decimal_commas"]
