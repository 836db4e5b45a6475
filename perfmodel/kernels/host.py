"""What this process may use of the machine: CPUs, caches and memory, within affinity and container limits."""

from __future__ import annotations

import functools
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


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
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
    """The folders, of cgroup v1 and v2, whose limits bind this process: its own group and every parent."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        controllers, _, name = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (
                root / "sys/fs/cgroup" / controllers / part for part in [group, *group.parents]
            )


@functools.cache
def cpu_quota(root: Path = _ROOT) -> float | None:
    """How many CPUs' worth of time the container allows. None if it sets no limit."""
    quotas = []
    for group in _control_groups("cpu", root):
        words = _text(group / "cpu.max").split() or [
            _text(group / f"cpu.cfs_{n}_us") for n in ("quota", "period")
        ]
        if len(words) == 2 and all(word.isdigit() and int(word) for word in words):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def usable_cpus(root: Path = _ROOT) -> int:
    """How many threads can run at once without being throttled."""
    process = psutil.Process()
    allowed = (
        len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else psutil.cpu_count() or 1
    )
    return max(1, min(allowed, int(cpu_quota(root) or allowed)))


def free_memory(root: Path = _ROOT) -> int:
    """The bytes that can be allocated without swapping or passing the container's limit."""
    free = [psutil.virtual_memory().available]
    for group in _control_groups("memory", root):
        for limit_file, used_file in (
            ("memory.max", "memory.current"),
            ("memory.limit_in_bytes", "memory.usage_in_bytes"),
        ):
            if (limit := _number(group / limit_file)) is not None:
                stats = dict(
                    line.partition(" ")[::2] for line in _text(group / "memory.stat").splitlines()
                )
                reclaimable = int(stats.get("inactive_file", 0))
                free.append(limit - (_number(group / used_file) or 0) + reclaimable)
    return max(0, min(free))


@functools.cache
def cache_sizes(root: Path = _ROOT) -> dict[str, int]:
    """The bytes of each level of data cache that one core sees. Empty if the system does not tell."""
    sizes = {}
    for folder in sorted((root / "sys/devices/system/cpu/cpu0/cache").glob("index*")):
        size = _text(folder / "size")
        if _text(folder / "type") != "Instruction" and size[:-1].isdigit() and size[-1] in "KM":
            sizes[f"L{_text(folder / 'level')}"] = int(size[:-1]) << (10 if size[-1] == "K" else 20)
    if not sizes:
        told = {
            level: _sysctl(f"hw.{name}cachesize")
            for level, name in [("L1", "l1d"), ("L2", "l2"), ("L3", "l3")]
        }
        sizes = {level: int(size) for level, size in told.items() if size.isdigit()}
    return {
        level: size for level, size in sorted(sizes.items()) if size and level in ASSUMED_CACHES
    }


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
