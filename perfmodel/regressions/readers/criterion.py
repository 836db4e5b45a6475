"""Rust: Criterion's folder, cargo-criterion's JSON, and what ``cargo bench`` prints."""

from __future__ import annotations

import re
from collections import Counter
from pathlib import Path

from cochange.common.readers import Input, Reader, parse_json
from cochange.common.textfiles import read_text
from perfmodel.regressions.hashes import is_hash
from perfmodel.regressions.readers.contents import Contents, Run, documents
from perfmodel.text_cleanup import clean_text

_ABOUT = "benchmark.json"
_DATA = ("sample.json", "estimates.json")
_LIBTEST = re.compile(r"bench: +([\d,.]+) (\S+) \(\+/- [\d,.]+\)")
_CRITERION = re.compile(r"(?:^| )time: +\[[\d.]+ \S+ ([\d.]+) (\S+) [\d.]+ \S+\]", re.MULTILINE)
_TEST = re.compile(r"test (.+?) +\.\.\. ?(FAILED)?")
_PROGRAM = re.compile(r"\s*Running .*?([\w-]+)-[0-9a-f]{16}")


def baselines_in(folder: Path, subfolders: list[str]) -> list[Path] | None:
    """The files that stand for one benchmark's folder, if this is one.

    Those are the baselines that are named for commits, or else the newest run. The others are
    copies of it, or of an unknown commit.
    """
    if folder.name == "report" and "criterion" in folder.parts:
        return []
    saved = [name for name in sorted(subfolders) if (folder / name / _DATA[1]).is_file()]
    saved = [name for name in saved if (folder / name / _ABOUT).is_file()]
    chosen = [name for name in saved if is_hash(name)] or [name for name in saved if name == "new"]
    return [folder / name / _ABOUT for name in chosen or saved] or None


def data_beside(path: Path) -> list[Path]:
    return [path.with_name(name) for name in _DATA] if path.name == _ABOUT else []


def _per_iteration(totals: list[float], iterations: list[float]) -> list[float]:
    return [total / count for total, count in zip(totals, iterations, strict=True)]


def _read_folder(file: Input) -> Contents:
    sample, estimates = (file.path.with_name(name) for name in _DATA)
    if sample.is_file():
        measured = parse_json(read_text(sample))
        values = _per_iteration(measured["times"], measured["iters"])
    else:
        values = [parse_json(read_text(estimates))["median"]["point_estimate"]]
    contents = Contents()
    contents.add_samples(Run(), file.document["full_id"], values, "ns")
    return contents


def _read_messages(file: Input) -> Contents:
    contents = Contents()
    for one in documents(file):
        if one.get("reason") == "benchmark-complete":
            values = _per_iteration(one["measured_values"], one["iteration_count"])
            contents.add_samples(Run(), one["id"], values, one["unit"])
    return contents


def _read_output(file: Input) -> Contents:
    contents = Contents()
    seen: Counter[tuple[str, str]] = Counter()
    program = test = above = ""  # a name may stand some lines above its result
    for line in clean_text(file.text()).splitlines():
        if running := _PROGRAM.match(line):
            program = running[1]
        if started := _TEST.match(line.lstrip()):
            test = started[1]
            if started[2]:
                contents.add_failure(Run(), test, traits=(program,))
        if found := _LIBTEST.search(line):
            name = test
        elif found := _CRITERION.search(line):
            name = line[: found.start()].strip() or above
        if found and name:
            seen[program, name] += 1
            traits = (program, f"#{seen[program, name]}" if seen[program, name] > 1 else "")
            contents.add(Run(), name, float(found[1].replace(",", "")), found[2], traits=traits)
        if line.strip() and not line.lstrip().startswith("Benchmarking "):
            above = line.strip()
    return contents


def _is_output(file: Input) -> bool:
    return bool(_LIBTEST.search(file.head) or _CRITERION.search(file.head))


FOLDER_READER = Reader(
    name="Criterion's target/criterion",
    recognises=lambda file: {"full_id", "directory_name"} <= file.document.keys(),
    read=_read_folder,
)
MESSAGE_READER = Reader(
    name="cargo-criterion's JSON",
    recognises=lambda file: "reason" in file.document and '"benchmark-complete"' in file.head,
    read=_read_messages,
)
OUTPUT_READER = Reader(name="what cargo bench prints", recognises=_is_output, read=_read_output)
