"""Record which source files each operator really runs, and write data/studies/sources.truth.csv.

    python benchmarks/source_truth.py FOLDER onednn=CLONE#REV numpy=CLONE#REV pytorch=CLONE#REV

It needs Linux's perf, readelf and PyTorch. Recordings are kept in FOLDER, and made only if missing.

Each call of source_workloads.py runs under perf. A sampled function's file comes from the
library's symbol table, or from the definition of its symbol; Python's functions are traced. What
more than a third of a library's calls run is plumbing, and does not count. For oneDNN, only the
primitives' ``execute`` methods count.
"""

import bisect
import functools
import json
import os
import posixpath
import re
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

import pandas as pd

import cochange as cc
import perfmodel as pm
from cochange.common.sources import data_folder
from cochange.common.tables import write_table
from perfmodel.link.profiled.symbols import Symbol, find_definitions, name_parts
from perfmodel.profiles.frames import plain_name

TRUTH = data_folder() / "studies" / "sources.truth.csv"
WORKLOADS = Path(__file__).with_name("source_workloads.py")
BINARIES = {"numpy": "/numpy/", "pytorch": "libtorch_cpu", "onednn": "libtorch_cpu"}
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
PLUMBING = 1 / 3
ROUTE = ["operator", "kind", "implementation", "dtype"]


def output_of(*command, **variables):
    environment = os.environ | ONE_THREAD | variables
    return subprocess.check_output([str(part) for part in command], env=environment, text=True)


def sampled_calls(folder, library):
    """Each call's name, Python files, and samples by (symbol, binary)."""
    data, spans = folder / f"{library}.data", folder / f"{library}.json"
    if not spans.exists():
        options = ["-q", "-N", "-k", "CLOCK_MONOTONIC", "-e", "cpu-clock:u", "-F", 10_000]
        program = [sys.executable, WORKLOADS, library, 0.25, spans]
        output_of("perf", "record", *options, "-o", data, *program)
    calls = [call | {"samples": Counter()} for call in json.loads(spans.read_text())]
    starts = [call["start"] for call in calls]
    text = output_of("perf", "script", "-i", data, "-F", "time,ip,sym,dso", "--no-demangle")
    for time, symbol, binary in re.findall(r"([\d.]+): +\w+ (\S+) \((.*)\)", text):
        call = calls[bisect.bisect(starts, float(time)) - 1]
        if call["start"] <= float(time) <= call["end"] and BINARIES[library] in binary:
            call["samples"][symbol, binary] += 1
    return calls


def source_name(compiled):
    """A file's name without its endings. PyTorch builds cpu/A.cpp as A.cpp.AVX2.cpp and others."""
    stem = compiled.partition(".")[0]
    return f"cpu/{stem}" if ".cpp." in compiled else stem


@functools.cache
def compiled_from(binary):
    """The name of the file that each function was compiled from, where the symbol table tells.

    It lists local functions under their file. Any other function is of the same file as the local
    ones on both sides of it, if they agree.
    """
    functions, file = [], ""
    for line in output_of("readelf", "-sW", binary).splitlines():
        fields = line.split()
        if len(fields) >= 7 and fields[3] == "FILE":
            file = source_name(fields[7]) if len(fields) > 7 else ""
        elif len(fields) == 8 and fields[3] == "FUNC":
            functions.append(
                (int(fields[1], 16), fields[7], file if fields[4] == "LOCAL" else None)
            )
    table = pd.DataFrame(sorted(functions, key=lambda row: row[0]), columns=["at", "name", "file"])
    files = table["file"].replace("", None)
    table["file"] = files.ffill().where(files.ffill() == files.bfill())
    known = table.dropna().drop_duplicates(["name", "file"]).drop_duplicates("name", keep=False)
    return dict(zip(known["name"], known["file"], strict=True))


def files_of_symbols(history, symbols):
    """The repository's file for each (symbol, binary) that has just one."""
    names = {key: Symbol(plain_name(key[0]), "") for key in symbols}
    definitions = find_definitions(history, set(names.values()))
    by_stem = defaultdict(list)
    for path in history.files.loc[history.files["alive"], "path"]:
        if re.search(r"\.(?:c|cpp|cc)(?:\.src)?$", path):
            stem = posixpath.basename(path).partition(".")[0]
            by_stem[f"cpu/{stem}" if "/native/cpu/" in path else stem].append(path)
    stems = {key: compiled_from(key[1]).get(key[0], "") for key in symbols}
    wanted = {path for stem in stems.values() for path in by_stem[stem]}
    structured = structured_kernels(history)
    contents = dict(cc.read_files(history, wanted.__contains__))

    found = {}
    for key, name in names.items():
        defined = {definition.path for definition in definitions.get(name, [])}
        defined |= structured.get(name.function, set())
        compiled = by_stem[stems[key]]
        if len(compiled) > 1:  # the table has no folders: take the file that has the name
            words = [part.removeprefix("structured_") for part in name_parts(name.function)[-2:]]
            compiled = [path for path in compiled if mentions(contents[path], words)]
            compiled = [path for path in compiled if not re.search("cuda|mps|xpu|vulkan", path)]
        for paths in (defined & set(compiled), compiled, defined):
            if len(paths) == 1:
                found[key] = next(iter(paths))
                break
    return found


def structured_kernels(history):
    """The files that define each of the symbols that PyTorch's TORCH_IMPL_FUNC makes."""
    files = defaultdict(set)
    for path, content in cc.read_files(history, re.compile(r".*/native/\w+\.cpp$").match):
        for name in re.findall(rb"TORCH_IMPL_FUNC\((\w+)", content):
            files[f"at::native::structured_{name.decode()}::impl"].add(path)
    return files


def mentions(content, words):
    telling = [word for word in words if word not in ("impl", "meta", "native")]
    return all(re.search(rf"\b{re.escape(word)}\b".encode(), content or b"") for word in telling)


def operator_rows(folder, library, history):
    calls = sampled_calls(folder, library)
    calls_with = Counter(key for call in calls for key in call["samples"])
    own = {key for key, count in calls_with.items() if count <= PLUMBING * len(calls)}
    file_of = files_of_symbols(history, own)
    for call in calls:
        samples = Counter()
        for key, count in call["samples"].items():
            if key in file_of:
                samples[file_of[key]] += count
        python = [path.partition("site-packages/")[2] for path in call["python"]]
        files = [path for path, _ in samples.most_common()]
        files += [path for path in python if path.startswith(f"{library}/")]
        dtype = "float64" if library == "numpy" else "float32"
        yield {"operator": call["name"], "dtype": dtype, "files": files}


def routes_by_call(folder):
    """The routes in oneDNN's own log of each call."""
    log = folder / "onednn.log"
    if not log.exists():
        program = [sys.executable, WORKLOADS, "onednn", 0, folder / "unused.json"]
        log.write_text(output_of(*program, ONEDNN_VERBOSE="1"))
    routes = {}
    for part in log.read_text().split("\ncall: ")[1:]:
        name, _, lines = part.partition("\n")
        if name and ",exec," in lines:
            (folder / "part.log").write_text(lines)
            routes[name] = set(map(tuple, pm.read_calls(folder / "part.log")[ROUTE].to_numpy()))
    return routes


def primitive_rows(folder, history):
    calls, routes = sampled_calls(folder, "onednn"), routes_by_call(folder)
    names = {key: plain_name(key[0]) for call in calls for key in call["samples"]}
    executes = re.compile(r"dnnl::impl::cpu::.*::execute")
    names = {key: Symbol(name, "") for key, name in names.items() if executes.match(name)}
    definitions = find_definitions(history, set(names.values()))
    files = defaultdict(Counter)
    for call in calls:
        for route in routes.get(call["name"], []):
            files[route].update({})
            for key, count in call["samples"].items():
                if key in names and ("reorder" in key[0]) == (route[0] == "reorder"):
                    paths = {definition.path for definition in definitions.get(names[key], [])}
                    files[route].update(dict.fromkeys(sorted(paths), count))
    for route, samples in sorted(files.items()):
        paths = [path for path, _ in samples.most_common()]
        yield dict(zip(ROUTE, route, strict=True)) | {"files": paths}


def main(folder, *sources):
    rows = []
    for library, _, source in (text.partition("=") for text in sources):
        history = cc.mine(source)
        if library == "onednn":
            found = primitive_rows(Path(folder), history)
        else:
            found = operator_rows(Path(folder), library, history)
        rows += [row | {"library": library, "files": " ".join(row["files"])} for row in found]
    table = pd.DataFrame(rows).reindex(columns=["library", *ROUTE, "files"])
    print(f"Left out {(table['files'] == '').sum()} operators for which no file was found.")
    table = table[table["files"] != ""]
    if TRUTH.exists():  # keep the libraries that were not recorded again
        earlier = pd.read_csv(TRUTH)
        table = pd.concat([earlier[~earlier["library"].isin(table["library"])], table])
    write_table(table.sort_values("library", kind="stable"), TRUTH)


if __name__ == "__main__":
    main(*sys.argv[1:])
