"""The CPUs, caches and memory that this process may use, within affinity and container limits."""

from __future__ import annotations

import functools
import os
import platform
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

ASSUMED_CACHES = {"L1": 32 * 2**10, "L2": 512 * 2**10, "L3": 32 * 2**20}
"""Stand-ins where the system does not tell its cache sizes."""

_ROOT = Path("/")
_MEMORY_FILES = (  # the limit and the use, in cgroup v2 and v1
    ("memory.max", "memory.current"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes"),
)
_SIZE_UNITS = {"K": 2**10, "M": 2**20}
_MACOS_CACHES = {"L1": "hw.l1dcachesize", "L2": "hw.l2cachesize", "L3": "hw.l3cachesize"}


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""


def _number(path: Path) -> int | None:
    text = _text(path)
    return int(text) if text.isdigit() else None


def _sysctl(name: str) -> str:
    if sys.platform == "darwin":
        with suppress(OSError, subprocess.SubprocessError):
            return subprocess.run(
                ["sysctl", "-n", name], capture_output=True, text=True, timeout=5
            ).stdout.strip()
    return ""


def _control_groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of cgroup v1 and v2 whose limits bind this process: its own and every parent."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        controllers, _, name = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            for part in [group, *group.parents]:
                yield root / "sys/fs/cgroup" / controllers / part


@functools.cache
def cpu_quota(root: Path = _ROOT) -> float | None:
    """How many CPUs' worth of time the container allows. None if it sets no limit."""
    quotas = []
    for group in _control_groups("cpu", root):
        words = _text(group / "cpu.max").split()
        if not words:  # cgroup v1
            words = [_text(group / "cpu.cfs_quota_us"), _text(group / "cpu.cfs_period_us")]
        if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def usable_cpus(root: Path = _ROOT) -> int:
    """How many threads can run at once without being throttled."""
    process = psutil.Process()
    if hasattr(process, "cpu_affinity"):
        allowed = len(process.cpu_affinity())
    else:
        allowed = psutil.cpu_count() or 1
    return max(1, min(allowed, int(cpu_quota(root) or allowed)))


def free_memory(root: Path = _ROOT) -> int:
    """The bytes that can be allocated without swapping or passing the container's limit."""
    free = [psutil.virtual_memory().available]
    for group in _control_groups("memory", root):
        for limit_file, used_file in _MEMORY_FILES:
            limit = _number(group / limit_file)
            if limit is not None:
                used = _number(group / used_file) or 0
                free.append(limit - used + _reclaimable_bytes(group))
    return max(0, min(free))


def _reclaimable_bytes(group: Path) -> int:
    for line in _text(group / "memory.stat").splitlines():
        name, _, value = line.partition(" ")
        if name == "inactive_file":
            return int(value)
    return 0


@functools.cache
def cache_sizes(root: Path = _ROOT) -> dict[str, int]:
    """The bytes of each level of data cache that one core sees, as far as the system tells."""
    sizes = _linux_cache_sizes(root) or _macos_cache_sizes()
    return {level: sizes[level] for level in ASSUMED_CACHES if sizes.get(level)}


def _linux_cache_sizes(root: Path) -> dict[str, int]:
    sizes = {}
    for folder in sorted((root / "sys/devices/system/cpu/cpu0/cache").glob("index*")):
        size = _text(folder / "size")
        digits, unit = size[:-1], size[-1:]
        if _text(folder / "type") != "Instruction" and digits.isdigit() and unit in _SIZE_UNITS:
            sizes["L" + _text(folder / "level")] = int(digits) * _SIZE_UNITS[unit]
    return sizes


def _macos_cache_sizes() -> dict[str, int]:
    told = {level: _sysctl(name) for level, name in _MACOS_CACHES.items()}
    return {level: int(size) for level, size in told.items() if size.isdigit()}


def cache_size(level: str) -> int:
    """The bytes of one level of cache, or its stand-in."""
    return cache_sizes().get(level, ASSUMED_CACHES[level])


def cpu_name() -> str:
    """The processor, as its maker names it."""
    for line in _text(_ROOT / "proc/cpuinfo").splitlines():
        if line.startswith("model name"):
            return " ".join(line.partition(":")[2].split())
    return (
        _sysctl("machdep.cpu.brand_string")
        or platform.processor()
        or platform.machine()
        or "unknown CPU"
    )
