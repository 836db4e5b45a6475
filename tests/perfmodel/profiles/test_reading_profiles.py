import gzip
import json
import marshal
import pstats
import random
import re
from collections import Counter

import pandas as pd
import pytest

import perfmodel as pm
from cochange import CochangeError
from cochange.common import readers
from perfmodel.profiles import stacks
from perfmodel.profiles.frames import plain_name
from perfmodel.profiles.readers import streaming
from perfmodel.profiles.readers.folded import parse_frame
from perfmodel.profiles.reading import is_profile

TEXTS = ["stacks.perf.txt", "flat.perf.txt", "lines.perf.txt", "flat_lines.perf.txt"]
TEXTS += ["mangled.perf.txt", "python.folded", "python.speedscope.json"]
TEXTS += ["count.callgrind", "node.cpuprofile"]


def by_function(profile, column="share"):
    return pm.link_profile(profile).groupby("function")[column].sum()


def notes(profile):
    return " ".join(profile.notes)


@pytest.mark.parametrize(
    ("name", "reported"),
    [
        ("stacks.perf.txt", [45.86, 24.84, 16.56]),
        ("mangled.perf.txt", [45.86, 24.84, 16.56]),
        ("flat.perf.txt", [48.57, 22.86, 17.86]),
        ("flat_lines.perf.txt", [48.57, 22.86, 17.86]),
        ("lines.perf.txt", [46.59, 22.73, 17.05]),
    ],
)
def test_shares_are_those_that_perf_report_gave(recordings, name, reported):
    shares = by_function(recordings / name)[["demo::Grid::sweep", "descend", "demo::Mesh::sweep"]]
    assert list(100 * shares) == pytest.approx(reported, abs=0.006)


def test_a_clock_gives_seconds_and_cycles_an_estimate(recordings, read):
    text = (recordings / "stacks.perf.txt").read_text()
    assert read(text).seconds == pytest.approx(157 / 199, rel=1e-4)
    assert read(text).notes == ()
    cycles = read(re.sub(r"\d+ cpu-clock:ppp", "9000000 cpu_core/cycles/P", text))
    assert cycles.seconds == pytest.approx(157 / 199, rel=0.02)
    assert "estimated" in notes(cycles)
    misses = read(text.replace("cpu-clock:ppp", "cache-misses:u"))
    assert misses.seconds is None
    assert "not of time" in notes(misses)


def test_samples_weigh_by_period_and_other_events_are_left_out(read):
    samples = [(30, "cycles", "a"), (10, "cycles:u", "b"), (99, "branch-misses", "c")]
    text = "".join(
        f"Web Content 7/8 [001] 1.00000{at}: {period} {event}: \n\t 4f {name}+0x1 (/bin/x)\n\n"
        for at, (period, event, name) in enumerate(samples)
    )
    assert by_function(read(text)).to_dict() == {"a": 0.75, "b": 0.25}
    assert "Left out 1 sample of branch-misses" in notes(read(text))


def test_cprofile_times_are_those_of_pstats(recordings):
    table = pm.link_profile(recordings / "python.prof")
    expected = pstats.Stats(str(recordings / "python.prof")).stats
    for (file, line, function), (_, _, own, total, _) in expected.items():
        if file.startswith("/srv/demo") and line:
            row = table.set_index(["path", "line", "function"]).loc[(file, line, function)]
            assert (row["self_seconds"], row["total_seconds"]) == pytest.approx((own, total))
    assert table["self_seconds"].sum() == pytest.approx(sum(row[2] for row in expected.values()))


@pytest.mark.parametrize("batch", [7, 10**6])
def test_sums_equal_brute_force_whatever_the_batches(read, monkeypatch, batch):
    monkeypatch.setattr(stacks, "BATCH_ENTRIES", batch)
    chance = random.Random(batch)
    own, total, lines = Counter(), Counter(), []
    for _ in range(200):
        stack, count = chance.choices("abcdefg", k=chance.randint(1, 9)), chance.randint(1, 9)
        lines.append(f"{';'.join(stack)} {count}\n")
        own[stack[-1]] += count
        total.update(dict.fromkeys(stack, count))
    profile = read("".join(lines), rate=1)
    assert by_function(profile, "self_seconds").to_dict() == pytest.approx(own)
    assert by_function(profile, "total_seconds").to_dict() == pytest.approx(total)


@pytest.mark.parametrize("name", TEXTS)
def test_a_file_reads_the_same_however_it_is_saved(recordings, read, monkeypatch, name):
    text = (recordings / name).read_text()
    clean = pm.link_profile(read(text), by="line")
    assert is_profile(recordings / name)
    monkeypatch.setattr(streaming, "_BLOCK_CHARACTERS", 333)
    monkeypatch.setattr(readers, "PIECE_CHARACTERS", 1500)
    monkeypatch.setattr("perfmodel.profiles.readers.perf._TIMED_SAMPLES", 5)
    monkeypatch.setattr("perfmodel.profiles.readers.perf_columns._MAX_ROWS", 9)
    saved = [gzip.compress(text.encode()), text.replace("\n", "\r\n").encode("utf-16")]
    for content in [*saved, text.rstrip(), text.expandtabs()]:
        table = pm.link_profile(read(content), by="line")
        assert list(table["share"]) == pytest.approx(list(clean["share"]))
        assert table.attrs == clean.attrs


def test_timing_logs_are_not_profiles(samples):
    assert [path.name for path in samples.glob("*.*") if is_profile(path)] == []


@pytest.mark.parametrize(("name", "samples"), [("stacks.perf.txt", 156), ("flat.perf.txt", 139)])
def test_a_cut_off_sample_is_dropped_and_noted(recordings, read, name, samples):
    profile = read((recordings / name).read_text()[:-60])
    assert profile.samples == samples
    assert "cut off" in notes(profile)


def test_notes_say_how_to_record_better(recordings, read):
    lost = "demo 1 5.000001: PERF_RECORD_LOST lost 40\n"
    for name, samples in [("stacks.perf.txt", 157), ("flat.perf.txt", 140)]:
        profile = read(
            "# ========\n# captured on : today\n" + lost + (recordings / name).read_text()
        )
        assert profile.samples == samples
        assert "lost at least 40 samples" in notes(profile)
    assert "perf record -g" in notes(pm.read_profile(recordings / "flat.perf.txt"))
    assert "no symbol, most of it in bare" in notes(
        pm.read_profile(recordings / "stripped.perf.txt")
    )
    assert "cut off" in notes(read("a;b 3\na;c 4\na;"))


def test_folded_stacks_have_seconds_only_with_a_rate(recordings):
    assert pm.read_profile(recordings / "python.folded").seconds is None
    assert pm.read_profile(recordings / "python.folded", rate=200).seconds == pytest.approx(1.17)
    both = [recordings / "python.folded", recordings / "python.speedscope.json"]
    assert pm.read_profile(both, rate=200).samples == 234 + 241
    with pytest.raises(CochangeError, match="the option rate"):
        pm.read_profile(both)


def test_evented_speedscope(read):
    moments = [("O", 0, 0), ("O", 1, 10), ("C", 1, 40), ("C", 0, 50)]
    events = [{"type": kind, "frame": frame, "at": at} for kind, frame, at in moments]
    thread = {"type": "evented", "unit": "milliseconds", "endValue": 50, "events": events}
    text = json.dumps({"shared": {"frames": [{"name": "a"}, {"name": "b"}]}, "profiles": [thread]})
    assert by_function(read(text), "self_seconds").to_dict() == pytest.approx(
        {"a": 0.02, "b": 0.03}
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"PERFILE2\0\0", "perf script -i"),
        (b"Dear reader,\nthis is a letter.\n", "not a profile"),
        (b'{"shared": {"frames": [', "cut off"),
        (b'{"shared": {"frames": []}, "profiles": [{"type": "sampled"}]}', "not a speedscope"),
        (b"a;b 0\n", "counts are 0"),
        (b"   ncalls  tottime  percall\n", "-o FILE"),
        (marshal.dumps({("a.py", 1, "f"): (1, 1, 0.1, 0.1, {})})[:-9], "damaged cProfile"),
    ],
)
def test_bad_input_gets_one_message(read, content, message):
    with pytest.raises(CochangeError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN4demo4Grid5sweepEi", "demo::Grid::sweep"),
        ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back"),
        ("_ZN12_GLOBAL__N_14stepEv.cold", "step"),
        ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
        ("?sweep@Grid@demo@@QEAAXH@Z", "demo::Grid::sweep"),
        ("unsigned int* a::b<(int)3>(int) [clone .isra.0]", "a::b"),
        ("a::B::operator<<(int) const", "a::B::operator<<"),
        ("a::f(int)::{lambda(long)#1}::operator()(long) const", "a::f::{lambda#1}::operator()"),
        ("<grep::Core<M> as core::ops::Drop>::drop", "grep::Core::drop"),
        ("main.(*Server).Run", "main.(*Server).Run"),
        ("solve._omp_fn.0", "solve"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("_Znot_a_name", "_Znot_a_name"),
    ],
)
def test_symbols_lose_what_the_compiler_added(symbol, name):
    assert plain_name(symbol) == name


@pytest.mark.parametrize(
    ("text", "frame"),
    [
        ("step (app/model.py:7)", ("step", "app/model.py", 7, "")),
        ("step (app/model.py)", ("step", "app/model.py", None, "")),
        (r"f (C:\Program Files (x86)\a.py:3)", ("f", r"C:\Program Files (x86)\a.py", 3, "")),
        ("py::Encoder.step:/srv/app/model.py", ("Encoder.step", "/srv/app/model.py", None, "")),
        ("gemm (libblas.so.3)", ("gemm", "", None, "libblas.so.3")),
        ("schedule_[k]", ("schedule", "", None, "[kernel.kallsyms]")),
        ("[libz.so.1]", ("[unknown]", "", None, "libz.so.1")),
    ],
)
def test_frames_of_folded_stacks(text, frame):
    assert parse_frame(text) == frame


def test_the_quick_way_agrees_on_mixed_events_and_empty_stacks(read, monkeypatch):
    chance = random.Random(0)
    samples = []
    for at in range(400):
        names = chance.choices(["a", "b::c", "[unknown]"], k=chance.randint(0, 4))
        frames = "".join(f"\t{at:16x} {name} (/bin/x)\n" for name in names)
        event = chance.choice(["cpu-clock:u", "page-faults:u"])
        samples.append(f"x 1 {at}.000001: {chance.randint(1, 99)} {event}: \n{frames}\n")
    slowly = pm.link_profile(read("".join(samples)))
    monkeypatch.setattr("perfmodel.profiles.readers.perf._TIMED_SAMPLES", 0)
    pd.testing.assert_frame_equal(pm.link_profile(read("".join(samples))), slowly)
