"""Each format against its own tool's report, and against random stacks that are written in it."""

import gzip
import json
import marshal
import random
from collections import Counter

import numpy as np
import pytest

import cochange as cc
import perfmodel as pm
from cochange import CochangeError
from perfmodel.profiles.frames import native_frame


def by_function(profile, column="share"):
    return pm.link_profile(profile).groupby("function")[column].sum()


@pytest.mark.parametrize(
    ("name", "size", "function", "share"),
    [
        ("austin.txt", "500 ms in 50 samples", "solve", 1),
        ("pid-no-time.txt", "100 samples", "solve", 0.8),
        ("all-cpus.txt", "1.21 s in 120 samples", "solve", 0.25),
        ("thread-name.txt.gz", "20 s in 20,000 samples", "solve", 0.5),
        ("names.folded", "200 samples", "render", 0.4),
        ("names.folded", "200 samples", "db::Cursor::operator bool", 0.3),
        ("java.txt", "30 ms in 3 samples", "shop.Cart.total", 1),
        ("flat-address.txt", "200 ms in 100 samples", "solve", 0.6),
        ("flat-fields.txt", "40 ms in 4 samples", "solve", 1),
        ("pyinstrument.json", "1.5 s", "solve", 2 / 3),
        ("one-sample.txt", "10.1 ms in 1 sample", "solve", 1),
        ("task-events.txt", "30 ms in 3 samples", "solve", 1),
        ("period-before.folded", "1,616,161,600 units", "solve", 0.75),
    ],
)
def test_synthetic_files_that_are_easy_to_misread(recordings, name, size, function, share):
    profile = pm.read_profile(recordings / "synthetic" / name)
    assert profile.size == size
    assert by_function(profile)[function] == pytest.approx(share)
    assert not [note for note in profile.notes if "cut off" in note or "Left out" in note]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("diff.folded", "two counts"),
        ("other-profile.json", "Give a cProfile file"),
        ("period-before.folded", "may be periods"),
    ],
)
def test_what_has_two_readings_is_refused(recordings, name, message):
    with pytest.raises(CochangeError, match=message):
        pm.read_profile(recordings / "synthetic" / name, rate=99)


def test_a_profile_that_pyinstrument_has_pruned_is_refused(recordings, tmp_path):
    document = json.loads((recordings / "synthetic" / "pyinstrument.json").read_text())
    del document["profiles"][0]["events"][3:5]  # a callee
    (tmp_path / "pruned.json").write_text(json.dumps(document))
    with pytest.raises(CochangeError, match="--show-all"):
        pm.read_profile(tmp_path / "pruned.json")


def test_periods_are_not_tested_as_samples(recordings, read):
    files = [recordings / "synthetic" / f"period-{run}.folded" for run in ("before", "after")]
    assert set(pm.compare_profiles(*files)["change"]) == {"unclear"}
    rest = "".join(f"main;f{number} 10101010\n" for number in range(20))
    before, after = (read(f"{rest}main;solve {10101010 * samples}\n") for samples in (20, 200))
    assert pm.compare_profiles(before, after).loc[0, "change"] == "slower"


def test_different_units_are_neither_added_nor_compared(recordings):
    files = [recordings / "count.callgrind", recordings / "python.folded"]
    with pytest.raises(CochangeError, match="instructions, samples"):
        pm.read_profile(files)
    with pytest.raises(CochangeError, match="instructions and the other samples"):
        pm.compare_profiles(*files)


def test_pprof_is_what_pprof_top_gave(recordings):
    table = pm.link_profile(recordings / "go.pprof").set_index("function")
    rows = table.loc[["main.fib", "main.(*Grid).Sweep", "main.mix", "sort.Ints"]]
    assert list(rows["self_seconds"]) == pytest.approx([0.29, 0.17, 0.08, 0])
    assert list(rows["total_seconds"]) == pytest.approx([0.29, 0.26, 0.09, 0.05])
    assert table["samples"].sum() == 60


def test_callgrind_is_what_callgrind_annotate_gave(recordings):
    profile = pm.read_profile(recordings / "count.callgrind")
    assert profile.size == "19,367 instructions"
    own = by_function(profile) * profile.weight
    assert list(own[["sweep", "fib", "even", "odd"]]) == pytest.approx([8012, 7435, 1959, 1950])
    total = by_function(profile, "total_share") * profile.weight
    assert list(total[["(below main)", "even"]]) == pytest.approx([19367, 3909])
    assert pm.link_profile(profile, by="line").loc[0, ["function", "line"]].tolist() == [
        "sweep",
        11,
    ]


def test_node_counts_its_hits_and_keeps_anonymous_functions_apart(recordings):
    nodes = json.loads((recordings / "node.cpuprofile").read_text())["nodes"]
    hits = sum(node["hitCount"] for node in nodes if node["callFrame"]["functionName"] == "fib")
    table = pm.link_profile(recordings / "node.cpuprofile")
    ours = table[table["path"] == "/srv/demo/app.js"].set_index("line")
    assert (ours.loc[5, "function"], ours.loc[5, "samples"]) == ("fib", pytest.approx(hits, abs=1))
    assert list(ours.loc[[9, 10], "function"]) == ["(anonymous)"] * 2
    assert "idle" in table.attrs["notes"][0]


def test_go_and_node_frames_find_their_files_and_libraries_stay_outside(recordings, repo, read):
    files = {path.name: path.read_text() for path in (recordings / "others").iterdir()}
    repo.commit(files=files | {"proc.go": "package main\n" * 999, "lib/index.js": "let a;\n"})
    history = cc.mine(repo)
    for name, paths in [("go.pprof", {"main.go"}), ("node.cpuprofile", {"app.js"})]:
        found = set(pm.link_profile(recordings / name, history)["path"])
        assert found - {"(outside)", "(unknown)"} == paths
    library = read("x;f (/app/node_modules/left-pad/lib/index.js:1) 3\n")
    assert set(pm.link_profile(library, history)["path"]) == {"(outside)"}


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("a::B::operator unsigned long() const", "a::B::operator unsigned long"),
        ("a::B::operator std::vector<int>() const", "a::B::operator std::vector"),
        ("operator new[](unsigned long)", "operator new[]"),
        ("void a::{unnamed type#1}::f<int>(int)", "a::{unnamed type#1}::f"),
        ("<alloc::boxed::Box<T> as gc::Trace>::trace::mark", "alloc::boxed::Box::trace::mark"),
        ("<&mut [T] as core::fmt::Debug>::fmt", "[T]::fmt"),
        ("Ljava/util/List;::<init>", "java.util.List.<init>"),
        ("JS:*fib /srv/app.js:5:13", "fib"),
        ("LazyCompile:~ /srv/app.js:9", "(anonymous:9)"),
    ],
)
def test_different_functions_keep_different_names(symbol, name):
    assert native_frame(symbol).function == name


def test_inlined_java_methods_are_frames(read):
    profile = read("java 1 1.000000: 9 cpu-clock: \n\t 4f La/B;::f->La/C;::g (/tmp/perf-1.map)\n\n")
    assert by_function(profile).to_dict() == {"a.B.f": 0, "a.C.g": 1}


def test_cprofile_keeps_imports_under_the_program(read):
    run, importer = (
        ("~", 0, "<built-in method builtins.exec>"),
        ("<frozen importlib._x>", 1, "load"),
    )
    main, library = ("main.py", 1, "<module>"), ("library.py", 1, "<module>")
    stats = {
        run: (1, 2, 0, 10, {importer: (1, 1, 0, 7)}),
        main: (1, 1, 3, 10, {run: (1, 1, 3, 10)}),
        importer: (1, 1, 0, 7, {main: (1, 1, 0, 7)}),
        library: (1, 1, 7, 7, {run: (1, 1, 7, 7)}),
    }
    profile = read(marshal.dumps(stats))
    (batch,) = profile.batches()
    assert dict(zip(batch.weights, batch.depths, strict=True)) == {3: 2, 7: 5}


# Writers of random samples: each is a stack from the root on, and lasts 10 ms.


def as_perf(samples, chance):
    threads = ["app", "Web Content", "worker: 3", "[ET_NET 0]", "dd", "pool 7", "a:b"]
    has_time, has_period = chance.choice([(True, True), (True, False), (False, True)])
    cpu, indent = chance.choice(["", "[002] "]), chance.choice(["\t", " " * 8])
    module = chance.choice([" (/opt/app)", "+0x1f (/opt/app)"])
    text = ""
    for at, stack in enumerate(samples):
        time = f"{7 + at / 100:12.6f}: " if has_time else ""
        period = f"{10**7:10} " if has_period else ""
        text += f"{chance.choice(threads)} {812:5} {cpu}{time}{period}cpu-clock: \n"
        text += "".join(f"{indent}{0x11A0:16x} {name}{module}\n" for name in stack[::-1]) + "\n"
    return text


def as_austin(samples, _):
    stacks = (";".join(f"a.py:{name}:1" for name in stack) for stack in samples)
    return "".join(f"P1;T0:1;{stack} 10000\n" for stack in stacks)


def as_speedscope(samples, _):
    names = sorted({name for stack in samples for name in stack})
    thread = {"type": "sampled", "unit": "milliseconds", "weights": [10] * len(samples)}
    thread["samples"] = [[names.index(name) for name in stack] for stack in samples]
    return json.dumps({"profiles": [thread], "shared": {"frames": [{"name": n} for n in names]}})


def as_cpuprofile(samples, _):
    branches = sorted({stack[:depth] for stack in samples for depth in range(len(stack) + 1)})
    nodes = [
        {
            "id": number,
            "callFrame": {"functionName": branch[-1] if branch else "(root)"},
            "children": [at for at, other in enumerate(branches) if other and other[:-1] == branch],
        }
        for number, branch in enumerate(branches)
    ]
    found = [branches.index(stack) for stack in samples]
    return json.dumps({"nodes": nodes, "samples": found, "timeDeltas": [10000] * len(found)})


def as_pprof(samples, chance):
    def varint(number):
        return (
            bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)
        )

    def field(number, value):
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        return varint(number << 3 | 2) + varint(len(value)) + value

    def repeated(number, values):
        packed = field(number, b"".join(map(varint, values)))
        return chance.choice([packed, b"".join(field(number, value) for value in values)])

    texts = ["", "cpu", "nanoseconds", *sorted({name for stack in samples for name in stack})]
    content = field(1, field(1, 1) + field(2, 2))
    for stack in samples:
        content += field(2, repeated(1, [*map(texts.index, stack[::-1])]) + repeated(2, [10**7]))
    for at in range(3, len(texts)):
        content += field(4, field(1, at) + field(4, field(1, at)))
        content += field(5, field(1, at) + field(2, at))
    return gzip.compress(content + b"".join(field(6, text.encode()) for text in texts))


def as_callgrind(samples, _):
    text = "events: Time_(10ns)\nfl=a.c\n"
    for stack in samples:
        for caller, callee in zip(stack, (*stack[1:], None), strict=True):
            call = f"cfn={callee}\ncalls=1 1\n" if callee else ""
            text += f"fn={caller}\n{call}1 {10**6}\n"
    return text


WRITERS = [as_perf] * 4 + [as_austin, as_speedscope, as_cpuprofile, as_pprof, as_callgrind]


def random_samples(chance, *, recursion):
    names = ["add", "solve", "dot", "face", "step", "g"]
    samples = []
    for _ in range(chance.randint(2, 60)):
        numbers = chance.choices(range(len(names)), k=chance.randint(0, 5))
        samples.append(
            ("main", *(names[n] for n in (numbers if recursion else sorted({*numbers}))))
        )
    return samples


@pytest.mark.parametrize(("seed", "write"), list(enumerate(WRITERS)))
def test_random_samples_come_back_from_every_format(read, monkeypatch, seed, write):
    monkeypatch.setattr("perfmodel.profiles.readers.perf._TIMED_SAMPLES", 20)
    monkeypatch.setattr("perfmodel.profiles.readers.streaming._BLOCK_CHARACTERS", 900)
    monkeypatch.setattr("cochange.common.readers.PIECE_CHARACTERS", 900)
    chance = random.Random(seed)
    for _ in range(6):
        samples = random_samples(chance, recursion=write is not as_callgrind)
        profile = read(write(samples, chance))
        names = sorted({frame.function for frame in profile.frames})
        sums = profile.sums(np.array([names.index(frame.function) for frame in profile.frames]))
        own = Counter(stack[-1] for stack in samples)
        total = Counter(name for stack in samples for name in set(stack))
        assert profile.seconds == pytest.approx(len(samples) / 100)
        assert list(100 * sums.own) == pytest.approx([own[name] for name in names])
        assert list(100 * sums.total) == pytest.approx([total[name] for name in names], rel=1e-3)


@pytest.mark.parametrize("write", WRITERS[3:])
def test_a_damaged_file_is_read_or_gets_a_message(read, write):
    chance = random.Random(1)
    content = write(random_samples(chance, recursion=True)[:6], chance)
    content = gzip.decompress(content) if write is as_pprof else content.encode()
    refused = 0
    for _ in range(25):
        at = chance.randrange(len(content))
        rest = chance.choice([b"", content[at + chance.randint(1, 9) :]])
        try:
            assert read(content[:at] + chance.choice([b"", b"-", b"0"]) + rest).weight > 0
        except CochangeError:
            refused += 1
    assert refused > 0
