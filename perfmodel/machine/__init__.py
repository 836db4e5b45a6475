"""A machine's measured roofs, and the times that they predict. Only measuring loads numba."""

from perfmodel.machine.profile import Machine
from perfmodel.machine.reading import read_machine

__all__ = ["Machine", "read_machine"]
