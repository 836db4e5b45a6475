"""Where operators lose time against the roofline, and whose code that time sits in.

The public names are listed in ``__init__.pyi``. Each loads on first use, so that a command pays
only for what it runs.
"""

from functools import partial, update_wrapper
from typing import Any

import lazy_loader

from cochange import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def load_ipython_extension(shell: Any) -> None:
    """``%load_ext perfmodel`` brings the cell magic ``%%record``."""
    from perfmodel.recording.magic import record_cell

    magic = update_wrapper(partial(record_cell, shell), record_cell)
    shell.register_magic_function(magic, magic_kind="cell", magic_name="record")
