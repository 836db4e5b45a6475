"""The cell magic ``%%record``, which ``%load_ext perfmodel`` brings."""

from __future__ import annotations

from functools import partial, update_wrapper
from typing import Any

from cochange.common.errors import CochangeError
from cochange.common.notes import collected

_FINDINGS_SHOWN = 3


def load_ipython_extension(shell: Any) -> None:
    """Bring the cell magic ``%%record``. IPython calls this on ``%load_ext perfmodel``.

    Parameters
    ----------
    shell
        The running IPython.

    Examples
    --------
    >>> from IPython.core.interactiveshell import InteractiveShell
    >>> shell = InteractiveShell()
    >>> shell.run_line_magic("load_ext", "perfmodel")
    >>> shell.find_cell_magic("record") is not None
    True
    """
    magic = update_wrapper(partial(_record_cell, shell), _record_cell)
    shell.register_magic_function(magic, magic_kind="cell", magic_name="record")


def _record_cell(shell: Any, line: str, cell: str) -> None:
    """Record the cell and print its findings. ``%%record NAME`` also keeps the calls as NAME."""
    from perfmodel.findings.prose import in_prose
    from perfmodel.recording.record import record
    from perfmodel.roofline import fit_roofline

    name = line.strip()
    if name and not name.isidentifier():
        raise CochangeError(f"%%record takes only a name for the calls, not {name!r}.")
    code = compile(shell.transform_cell(cell), "<recorded cell>", "exec")
    calls = record(exec, code, shell.user_ns)
    if name:
        shell.user_ns[name] = calls
    with collected():  # the recording's notes have been shown, and the fit's are for `fit_roofline`
        print(in_prose(calls, fit_roofline(calls, resamples=0), top=_FINDINGS_SHOWN))
