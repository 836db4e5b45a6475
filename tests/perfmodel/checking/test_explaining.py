"""The ranking, on synthetic profiles whose cause is known."""

import json
import marshal

import pytest

import perfmodel as pm
from cochange.common.errors import CochangeError

CODE = """\
LIMIT = 10


def main(rows):
    return [parse(row) for row in prepare(rows)]


def prepare(rows):
    return sorted(rows, reverse=False)


def parse(row):
    fields = row.split(",", LIMIT)
    names = [field.strip() for field in fields]
    return match(names)


def match(names):
    return names[0] in names[1:]
"""
SLOWER = CODE.replace("return match(names)", "return match(names * 9)")


def line_of(code, function):
    return code[: code.index(f"def {function}(")].count("\n") + 1


@pytest.fixture
def explain(repo, tmp_path):
    def profile(name, files, seconds):
        """``seconds`` maps stacks such as "main parse" to their times."""
        names = sorted({function for stack in seconds for function in stack.split()})
        frames = [
            {"name": function, "file": f"/ci/{path}", "line": line_of(code, function) + 1}
            for function in names
            for path, code in files.items()
            if f"def {function}(" in code
        ]
        samples = [list(map(names.index, stack.split())) for stack in seconds]
        thread = {"type": "sampled", "unit": "seconds", "samples": samples}
        thread["weights"] = list(seconds.values())
        (tmp_path / name).write_text(
            json.dumps({"shared": {"frames": frames}, "profiles": [thread]})
        )
        return tmp_path / name

    def run(files, before, after):
        base = repo.commit(files={"app.py": CODE})
        run.commit = repo.commit(files=files)
        repo.commit("unrelated.txt")
        old, new = profile("old", {"app.py": CODE}, before), profile("new", files, after)
        return pm.explain_profiles(old, new, repo, base=base)

    return run


def test_the_edited_caller_comes_before_the_function_with_the_self_time(explain):
    table = explain({"app.py": SLOWER}, {"main parse match": 1}, {"main parse match": 9})
    assert table["function"].tolist()[:2] == ["parse", "match"]
    columns = ["line", "seconds_before", "seconds_after", "edited", "commit"]
    assert table.loc[0, columns].tolist() == [15, 1, 9, True, explain.commit]
    assert table["ask"].tolist()[:2] == ["Ada Lovelace"] * 2


def test_a_comment_is_no_edit_and_a_constant_is_one_of_its_users(explain):
    code = CODE.replace("= 10", "= 99").replace("names[1:]", "names[1:]  # repeated")
    table = explain({"app.py": code}, {"main parse match": 1}, {"main parse match": 9})
    assert table[["function", "line", "edited"]].values.tolist()[:2] == [
        ["parse", 1, True],
        ["match", 19, False],
    ]


def test_a_function_is_followed_through_a_move_and_a_new_name(explain):
    start, end = SLOWER.index("def parse"), SLOWER.index("def match")
    files = {"app.py": SLOWER[:start] + SLOWER[end:], "rows.py": SLOWER[start:end]}
    files = {path: code.replace("parse", "read") for path, code in files.items()}
    table = explain(files, {"main parse match": 1}, {"main read match": 9})
    columns = ["path", "function", "was", "seconds_before", "changed_lines"]
    assert table.loc[0, columns].tolist() == ["rows.py", "read", "app.py:parse", 1, "4"]


def test_time_that_moved_into_a_new_helper_is_not_added(explain):
    code = SLOWER.replace("sorted(rows, reverse=False)", "ordered(rows)")
    code += "\n\ndef ordered(items):\n    return sorted(items)\n"
    before = {"main prepare": 50, "main parse": 1}
    table = explain({"app.py": code}, before, {"main prepare ordered": 50, "main parse": 3})
    assert table.loc[0, ["function", "score"]].tolist() == ["parse", 1]


def test_an_edit_that_has_returned_by_then_is_still_named(explain):
    code = CODE.replace("False", "True")
    table = explain({"app.py": code}, {"main parse match": 1}, {"main parse match": 9})
    assert table["function"].tolist()[:2] == ["prepare", "match"]
    assert "only the diff points here" in table.loc[0, "reason"]


def test_an_edited_function_that_is_only_called_more_is_not_the_cause(repo, tmp_path, cli):
    def profile(name, calls):
        parse, match = (("app.py", line_of(CODE, one), one) for one in ("parse", "match"))
        times = (calls, calls, calls / 10, calls / 10)
        stats = {parse: (1, 1, 0.1, 0.1 + calls / 10, {}), match: (*times, {parse: times})}
        (tmp_path / name).write_bytes(marshal.dumps(stats))
        return tmp_path / name

    repo.commit(files={"app.py": CODE})
    profiles = profile("old", 10), profile("new", 90)
    with pytest.raises(CochangeError, match="Both profiles would be of"):
        pm.explain_profiles(*profiles, repo)
    repo.write("app.py", SLOWER.replace("names[0]", "names[-1]"))
    done = cli("perfmodel", "compare", *profiles, "--repo", repo, "--format", "json")
    rows = [(row["function"], row["calls_after"], row["score"]) for row in json.loads(done.out)]
    assert rows == [("parse", 1, 1), ("match", 90, 0)]


def test_a_new_script_that_both_sides_ran_is_no_suspect(repo, tmp_path):
    repo.commit(files={"app.py": CODE})
    repo.write("app.py", CODE.replace("False", "True"))
    repo.write("bench.py", "def run():\n    main([])\n")
    for name, samples in (("old", 100), ("new", 900)):
        (tmp_path / name).write_text(f"run (bench.py:2);match (app.py:19) {samples}\n")
    table = pm.explain_profiles(tmp_path / "old", tmp_path / "new", repo)
    assert table["function"].tolist() == ["prepare", "match"]
    assert table["seconds_after"].isna().all()


def test_every_commit_that_edited_the_function_is_named(repo, tmp_path):
    base = repo.commit(files={"app.py": CODE})
    first = repo.commit(files={"app.py": SLOWER})
    second = repo.commit(files={"app.py": SLOWER.replace("strip", "lstrip")})
    (tmp_path / "old").write_text("parse (app.py:15) 100\n")
    (tmp_path / "new").write_text("parse (app.py:15) 900\n")
    table = pm.explain_profiles(tmp_path / "old", tmp_path / "new", repo, base=base)
    assert table.loc[0, ["line", "commit", "other_commits"]].tolist() == [15, first, second]
