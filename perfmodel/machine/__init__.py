"""A machine's measured roofs, and the times that they predict. Only measuring loads numba."""

from perfmodel.machine.reading import read_machine
from perfmodel.machine.roofs import Machine

__all__ = ["Machine", "read_machine"]
