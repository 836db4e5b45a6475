"""The JSON of hyperfine. Each command is a benchmark, and we take the median of its runs."""

from __future__ import annotations

from collections import Counter

from cochange.common.readers import Input, Reader
from perfmodel.regressions.readers.contents import (
    Contents,
    Run,
    commit_in,
    described,
    documents,
    first_document,
    is_commit_key,
)

_SHARED_PEAK = "are hyperfine's peaks of memory, which carry over from the commands before"


def _recognises(file: Input) -> bool:
    results = first_document(file).get("results")
    return isinstance(results, list) and all(
        isinstance(one, dict) and "command" in one for one in results
    )


def _read(file: Input) -> Contents:
    contents = Contents()
    for document in documents(file):
        seen: Counter[tuple[str, str, str]] = Counter()
        for position, result in enumerate(document["results"]):
            parameters = result.get("parameters") or {}
            run = Run(commit_in(parameters))  # as in --parameter-list commit a,b
            name = result["command"]
            if run.commit:
                name = name.replace(f" (commit = {run.commit})", "").replace(run.commit, "{commit}")
            others = described(parameters, [key for key in parameters if not is_commit_key(key)])
            seen[key := (run.commit, name, others)] += 1
            traits = (others, f"#{seen[key]}" if seen[key] > 1 else "")
            if any(str(code) != "0" for code in result.get("exit_codes", ())):
                contents.add_failure(run, name, traits=traits)
                continue
            contents.add_samples(
                run, name, result.get("times") or [result["median"]], traits=traits
            )
            peaks = result.get("memory_usage_byte")
            if peaks and position:
                contents.left_out[_SHARED_PEAK] += 1
            elif peaks:
                contents.add(run, f"{name}[bytes]", max(peaks), "bytes", traits=traits)
    return contents


READER = Reader(
    name="hyperfine's JSON", recognises=_recognises, read=_read, how_to_record="--export-json FILE"
)
