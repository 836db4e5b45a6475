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


def kept_path(threads: int | None = None) -> Path:
    """Several machines may share the folder, so the name says what was measured."""
    label = machine_label(host.cpu_name(), thread_count(threads))
    name = re.sub(r"\W+", "-", f"{label} {host_isa().name}".lower())
    return cache_folder() / "machines" / f"{name}.json"


def keep(measured: Machine) -> Path | None:
    """Save roofs that were measured here, if the cache folder can be written."""
    path = kept_path(measured.threads)
    try:
        measured.save(path)
    except CochangeError:
        note(f"Cannot write to {path.parent}, so the roofs were not saved.")
        return None
    return path


def this_machine() -> Machine:
    """The kept roofs. The first use measures them."""
    if kept_path().exists():
        return read_machine(kept_path())
    measured = measure_machine(seconds=_SECONDS)
    if keep(measured):
        note("Measured this machine's roofs, and kept them. `perfmodel machine` measures anew.")
    return measured
