import os
import subprocess
import sys

import pytest

from perfmodel.kernels import host


def tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return root


def test_a_parent_group_limits_cpus_and_memory(tmp_path):
    files = {
        "proc/self/cgroup": "0::/pod/job",
        "sys/fs/cgroup/pod/job/cpu.max": "max 100000",
        "sys/fs/cgroup/pod/job/memory.max": "max",
        "sys/fs/cgroup/pod/cpu.max": "150000 100000",
        "sys/fs/cgroup/pod/memory.max": "9000",
        "sys/fs/cgroup/pod/memory.current": "4000",
        "sys/fs/cgroup/pod/memory.stat": "anon 3000\ninactive_file 1000",
    }
    root = tree(tmp_path, files)
    assert (host.cpu_quota(root), host.usable_cpus(root), host.free_memory(root)) == (1.5, 1, 6000)


@pytest.mark.parametrize("quota, expected", [("50000", 0.5), ("-1", None)])
def test_cgroup_v1_as_a_container_sees_it(tmp_path, quota, expected):
    files = {
        "proc/self/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": quota,
        "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": "500",
        "sys/fs/cgroup/memory/memory.usage_in_bytes": "100",
    }
    root = tree(tmp_path, files)
    assert (host.cpu_quota(root), host.free_memory(root)) == (expected, 400)


def test_only_data_caches_count(tmp_path):
    caches = [("1", "Data", "48K"), ("1", "Instruction", "32K"), ("2", "Unified", "2M")]
    files = {
        f"sys/devices/system/cpu/cpu0/cache/index{index}/{name}": text
        for index, cache in enumerate(caches)
        for name, text in zip(["level", "type", "size"], cache, strict=True)
    }
    assert host.cache_sizes(tree(tmp_path, files)) == {"L1": 48 * 1024, "L2": 2 * 2**20}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_affinity_limits_the_threads():
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from perfmodel.kernels.host import usable_cpus; print(usable_cpus())"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60).strip() == "1"
    )
