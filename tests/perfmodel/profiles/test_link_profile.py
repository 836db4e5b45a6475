import csv
import io

import pytest

import cochange as cc
import perfmodel as pm
from cochange.code.templates import template_functions
from perfmodel.link.profiled.flames import flame_boxes
from perfmodel.link.profiled.table import LinkedProfile

PYTHON = ["python.speedscope.json", "python.folded", "python.prof"]


@pytest.fixture
def paths_of(repo, tmp_path):
    """Where each frame of a profile goes, in a repository of some files."""

    def link(files, text):
        repo.commit(files=files)
        (tmp_path / "profile").write_text(text)
        table = pm.link_profile(tmp_path / "profile", cc.mine(repo))
        return dict(zip(table["function"], table["path"], strict=True))

    return link


def perf_script(*frames):
    heading = "x 1 1.000000: 1 cpu-clock: \n"
    return "".join(f"{heading}\t 4f {name} ({module})\n\n" for name, module in frames)


@pytest.mark.parametrize("name", ["stacks", "flat", "lines", "flat_lines", "mangled"])
def test_the_compiled_program_has_its_known_split(recordings, history, name):
    files = pm.link_profile(recordings / f"{name}.perf.txt", history, by="file")
    shares = files.set_index("path")["share"][["src/grid.cpp", "src/tree.cpp", "src/mesh.cpp"]]
    assert list(shares / shares.sum()) == pytest.approx([0.5, 0.3, 0.2], abs=0.05)
    assert files["share"].sum() == pytest.approx(1)
    assert files.loc[files["path"] == "(outside)", "share"].sum() > 0.1
    assert list(files["owner"][:3]) == ["Ada Lovelace", "Cy Twombly", "Ben Okri"]


@pytest.mark.parametrize("name", PYTHON)
def test_the_python_program_has_its_known_split(recordings, history, name):
    functions = pm.link_profile(recordings / name, history).set_index(["path", "line"])
    rows = functions.loc[[("app/model.py", 5), ("app/tree.py", 6), ("app/model.py", 12)]]
    assert list(rows["share"] / rows["share"].sum()) == pytest.approx([0.6, 0.3, 0.1], abs=0.12)
    assert list(rows["total_share"]) == pytest.approx(list(rows["share"]))  # walk calls itself
    assert "another revision" not in " ".join(functions.attrs["notes"])


@pytest.mark.parametrize(
    ("name", "caller"), [("lines.perf.txt", "clear_buffer"), *((name, "save") for name in PYTHON)]
)
def test_library_time_is_charged_to_the_nearest_caller(recordings, history, name, caller):
    plain = pm.link_profile(recordings / name, history).set_index("function")
    charged = pm.link_profile(recordings / name, history, charge_callers=True).set_index("function")
    assert plain.loc[caller, "share"] < plain.loc[caller, "total_share"]
    assert charged.loc[caller, "share"] == pytest.approx(plain.loc[caller, "total_share"], rel=0.01)
    assert charged["share"].sum() == pytest.approx(1)


def test_people_come_from_the_hot_lines(recordings, history):
    profile = pm.read_profile(recordings / "python.speedscope.json")
    files = pm.link_profile(profile, history, by="file").set_index("path")
    assert cc.hotspots(history).loc[0, ["path", "owner"]].tolist() == [
        "app/model.py",
        "Ada Lovelace",
    ]
    assert files.loc["app/model.py", ["ask", "risk"]].tolist() == ["Ben Okri", "hot and changing"]
    assert files.loc["app/tree.py", "risk"] == "hot, authors left"
    assert files["ask"].isna()["app/tree.py"]

    lines = pm.link_profile(profile, history, by="line").set_index(["path", "line"])
    assert lines.loc[("app/model.py", 8), "owner"] == "Ben Okri"
    assert lines.loc[("app/model.py", 15), "owner"] == "Ada Lovelace"

    people = pm.link_profile(profile, history, by="person")
    assert list(people["owner"].dropna()) == ["Ben Okri", "Cy Twombly", "Ada Lovelace"]
    assert people["share"].sum() == pytest.approx(1)
    assert people["self_seconds"].sum() == pytest.approx(1.205)


def test_a_saved_history_places_paths_and_not_symbols(recordings, history, tmp_path):
    cc.save(history, tmp_path / "demo.cochange")
    saved = cc.mine(tmp_path / "demo.cochange")
    assert pm.link_profile(recordings / "python.folded", saved).loc[0, "owner"] == "Ada Lovelace"
    for by in ("file", "function", "line", "person"):
        table = pm.link_profile(recordings / "stacks.perf.txt", saved, by=by)
        assert set(table["path"]) == {"(outside)"}
        assert "holds no sources" in " ".join(table.attrs["notes"])


def test_another_revision_is_noted(recordings, program, repo):
    repo.commit(files=program | {"app/model.py": "\n" * 30 + program["app/model.py"]})
    table = pm.link_profile(recordings / "python.folded", cc.mine(repo))
    assert table.loc[0, ["function", "line"]].tolist() == ["Encoder.step", 35]
    assert "another revision" in " ".join(table.attrs["notes"])


def test_paths_are_found_under_any_prefix_and_namesakes_are_not(paths_of):
    code = "".join(f"def {name}(): pass\n" for name in "abcdeh")
    names = ["src/pkg/core.py", "src/pkg/random.py", "utils.py", "one/x.py", "two/x.py"]
    frames = {
        "a (/venv/lib/python3.12/site-packages/pkg/core.py)": "src/pkg/core.py",
        r"b (C:\work\build\lib\pkg\core.py)": "src/pkg/core.py",
        "c (pkg/core.py)": "src/pkg/core.py",
        "d (/venv/lib/python3.12/site-packages/other/utils.py)": "(outside)",
        "e (/usr/lib/python3.12/utils.py)": "(outside)",
        "shuffle (random.py)": "(outside)",
        "g (/home/other/utils.py)": "(outside)",
        "h (x.py)": "(ambiguous)",
    }
    found = paths_of(dict.fromkeys(names, code), "".join(f"{frame} 1\n" for frame in frames))
    assert found == {frame.split()[0]: path for frame, path in frames.items()}


def test_symbols_go_to_their_definitions_and_namesakes_do_not(paths_of):
    files = {
        "a.c": "static int init(void) { return 1; }\nvoid *malloc(long n) { return 0; }\n",
        "b.c": "static int init(void) { return 2; }\nvoid sort(int *a) { if (solve(a)) { } }\n",
        "c.c": "int solve(int *a)\n{\n  return 0;\n}\nint main() { return 0; }\n",
        "tests/check.c": "int main() { return 0; }\n",
        "k.hpp": "namespace n { template <class T> struct K { void run() const { } }; }\n",
        "src/walk.rs": "impl Walker { fn next(&self) { } }\n",
        "src/other.rs": "impl Other { fn next(&self) { } }\n",
    }
    expected = {
        ("init", "/bin/x"): "(ambiguous)",
        ("solve", "/bin/x"): "c.c",
        ("main", "/bin/x"): "c.c",
        ("n::K::run", "/bin/x"): "k.hpp",
        ("tool::walk::Walker::next", "/bin/x"): "src/walk.rs",
        ("core::iter::Map::next", "/bin/x"): "(outside)",
        ("other::L::run", "/bin/x"): "(outside)",
        ("std::sort", "/bin/x"): "(outside)",
        ("malloc", "/lib/libc.so.6"): "(outside)",
        ("[unknown]", "/bin/x"): "(unknown)",
    }
    found = paths_of(files, perf_script(*expected))
    assert found == {name: path for (name, _), path in expected.items()}


def test_templates_are_expanded():
    text = (
        "/**begin repeat\n * #T = A, B#\n * #n = 1*2#\n */\n/**begin repeat1\n * #op = x, y#\n */\n"
        "NPY_NO_EXPORT void NPY_CPU_DISPATCH_CURFX(@T@@n@_@op@)\n(char **args)\n{\n  go();\n}\n"
        "/**end repeat1**/\n/**end repeat**/\nstatic int\nplain(void)\n{\n}\n"
    )
    expected = dict.fromkeys(["A1_x", "A1_y", "B1_x", "B1_y"], range(8, 13))
    assert dict(span[:2] for span in template_functions(text)) == expected | {
        "plain": range(16, 19)
    }


def test_flame_graph_boxes_stand_on_their_callers(recordings, history, tmp_path):
    (tmp_path / "folded").write_text("a;c 1\na;b;a 2\na 1\n")
    boxes = flame_boxes(LinkedProfile(pm.read_profile(tmp_path / "folded"), None), min_share=0.01)
    assert boxes[["function", "depth", "start", "share"]].to_numpy().tolist() == [
        ["a", 0, 0, 1],
        ["b", 1, 0, 0.5],
        ["c", 1, 0.5, 0.25],
        ["a", 2, 0, 0.5],
    ]
    legend = pm.plot.flame_graph(recordings / "stacks.perf.txt", history).get_legend()
    assert legend.get_texts()[0].get_text() == "Ada Lovelace (46%)"


def test_time_against_change_names_the_hot_files(recordings, history):
    files = pm.link_profile(recordings / "python.prof", history, by="file")
    names = [text.get_text() for text in pm.plot.time_against_change(files).texts]
    assert any(name.endswith("model.py") for name in names)
    with pytest.raises(cc.CochangeError, match='by="file"'):
        pm.plot.time_against_change(pm.link_profile(recordings / "python.prof", history))


def test_the_command(cli, recordings, demo, tmp_path):
    recording, flame = recordings / "lines.perf.txt", tmp_path / "flame.svg"
    options = ["--repo", demo, "--by", "line", "--format", "csv", "--flame", flame]
    done = cli("perfmodel", "profile", recording, *options)
    first = next(csv.DictReader(io.StringIO(done.out)))
    assert (first["path"], first["line"], first["ask"]) == ("src/grid.cpp", "6", "Ada Lovelace")
    assert flame.read_text().startswith("<?xml")
    assert "Encoder.step" in cli("perfmodel", "profile", recordings / "python.folded").out
    assert cli("perfmodel", "profile", recording, "--by", "person").status == 2


def test_a_clean_up_commit_earns_no_hot_line(repo, tmp_path):
    repo.commit(files={"a.py": "def f(x):\n    return g('x')\n"})
    tidied = {"a.py": 'def f(x):\n    return g("x")\n'}
    repo.commit(files=tidied, message="Reformat with black", author="Bo Tidy <bo@example.org>")
    (tmp_path / "folded").write_text("f (a.py:2) 5\n")
    table = pm.link_profile(tmp_path / "folded", cc.mine(repo))
    assert table.loc[0, ["owner", "ask"]].tolist() == ["Ada Lovelace", "Ada Lovelace"]


@pytest.mark.parametrize("by", ["file", "function", "line", "person"])
@pytest.mark.parametrize("text", ["x (app/run.py) 3\n", "[unknown] 3\n", "descend 3\n"])
def test_frames_with_little_to_go_by_still_add_up(history, tmp_path, text, by):
    (tmp_path / "folded").write_text(f"{text}<module> (app/run.py) 1\n")
    assert pm.link_profile(tmp_path / "folded", history, by=by)["share"].sum() == pytest.approx(1)
