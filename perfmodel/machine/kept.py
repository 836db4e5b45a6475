"""This machine's roofs, measured once and kept in the cache folder."""

from __future__ import annotations

import re
from pathlib import Path

from cochange.common.cache_folder import cache_folder
from cochange.common.errors import CochangeError
from cochange.common.notes import note
from perfmodel.kernels import host
from perfmodel.kernels.codegen.policy import host_isa, thread_count
from perfmodel.machine.measuring import measure_machine
from perfmodel.machine.reading import read_machine
from perfmodel.machine.roofs import Machine, machine_label

_SECONDS = 10.0


def _path_for(cpu: str, threads: int, isa: str) -> Path:
    """Several machines may share the folder, so the name says what was measured."""
    name = re.sub(r"\W+", "-", f"{machine_label(cpu, threads)} {isa}".lower())
    return cache_folder() / "machines" / f"{name}.json"


def kept_path() -> Path:
    """Where this machine's roofs are kept."""
    return _path_for(host.cpu_name(), thread_count(None), host_isa().name)


def keep(measured: Machine) -> Path | None:
    """Save roofs that were measured here, if the cache folder can be written."""
    path = _path_for(measured.cpu, measured.threads, measured.isa)
    try:
        measured.save(path)
    except CochangeError:
        note(f"Cannot write to {path.parent}, so the roofs were not saved.")
        return None
    return path


def this_machine() -> Machine:
    """The kept roofs. The first use measures them."""
    path = kept_path()
    if path.exists():
        return read_machine(path)
    measured = measure_machine(seconds=_SECONDS)
    if keep(measured):
        note("Measured this machine's roofs, and kept them. `perfmodel machine` measures anew.")
    return measured
