"""The names of unfinished output, and the removal of what a killed run left behind.

Unfinished output is named ``.MACHINE-PROCESS-RANDOM.partial``, so a later run can tell whether its
writer is still alive. Of another machine's, such as on a shared disk, only the age is known.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import time
import uuid
import zlib
from contextlib import suppress
from pathlib import Path

_NAME = re.compile(
    r"\.(?:(?P<machine>[0-9a-f]{8})-(?P<process>[0-9]{1,9})-)?[0-9a-f]{12}\.partial(?:\.[^.]*)?"
)
_SECONDS_UNTIL_ABANDONED = 7 * 24 * 3600


def partial_beside(path: Path) -> Path:
    """A new name in the same folder and with the same suffix, for ``path`` while it is written."""
    writer = f"{_this_machine()}-{os.getpid()}"
    return path.with_name(f".{writer}-{uuid.uuid4().hex[:12]}.partial{path.suffix}")


def is_partial(name: str) -> bool:
    """Whether `partial_beside` made this name."""
    return _NAME.fullmatch(name) is not None


def remove_leftovers(folder: Path) -> None:
    """Remove the unfinished output in ``folder`` that nobody will finish. It never fails."""
    try:
        names = os.listdir(folder)
    except OSError:
        return
    for name in filter(is_partial, names):
        path = folder / name
        with suppress(OSError):
            if not _is_abandoned(path):
                continue
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def _is_abandoned(path: Path) -> bool:
    writer = _NAME.fullmatch(path.name)
    if writer and writer["machine"] == _this_machine():
        if int(writer["process"]) == os.getpid():
            return False
        import psutil

        return not psutil.pid_exists(int(writer["process"]))
    return time.time() - path.lstat().st_mtime > _SECONDS_UNTIL_ABANDONED


def _this_machine() -> str:
    """What processes have in common if they see each other's ids. Containers do not."""
    identity = platform.node()
    with suppress(OSError):
        identity += os.readlink("/proc/self/ns/pid")
    return f"{zlib.crc32(identity.encode(errors='replace')):08x}"
