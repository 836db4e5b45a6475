"""Writing small synthetic benchmark results, and looking at what was read from them."""

import json

import pytest

COMMITS = ["a1" * 20, "0b" * 20, "c3" * 20]
A = COMMITS[0]


def values(results):
    """The first value of each benchmark that has one."""
    firsts = results.dropna(subset="value").drop_duplicates("benchmark")
    return pytest.approx(dict(zip(firsts["benchmark"], firsts["value"], strict=True)))


def failures(results):
    return results["benchmark"][results["failed"]].tolist()


def notes(results):
    return " ".join(results.attrs["notes"])


def data_js(tool, *runs):
    entries = [
        {
            "commit": {"id": commit},
            "tool": tool,
            "benches": [
                dict(zip(("name", "value", "unit", "extra"), row, strict=False)) for row in rows
            ],
        }
        for commit, rows in zip(COMMITS, runs, strict=False)
    ]
    return f"window.BENCHMARK_DATA = {json.dumps({'entries': {'Suite': entries}})}"


def google(program, nanoseconds):
    row = {"name": "BM_a", "run_name": "BM_a", "real_time": nanoseconds}
    return {"context": {"executable": program}, "benchmarks": [row]}
