import random

import pytest

import cochange as cc
from cochange.code.complexity import complexity_of, syntax_of


@pytest.mark.parametrize(
    "path, code, branches",
    [
        ("a.py", 'f("""if\n " or \\""" for""")  # while\nx = a // b if a and motif else b', 2),
        ("a.c", "/* if\n for */ if (a && b) x = c ? '\"' : 1; // while\n#if A\n", 4),
        ("a.rs", 'fn f<\'a>(x: u8) {\n if x { g("a\n if")?; }', 1),
        ("a.ts", "const a = `if\n for`; while (a?.b || c) {}", 2),
        ("a.F90", "IF (a) THEN ! if\nEND IF\ndo i = 1, 2\nend do", 2),
        ("a.c.src", "if (a) /* open", 1),
        ("a.py", "", 0),
    ],
)
def test_branches_count_only_in_code(path, code, branches):
    assert complexity_of(code.encode(), syntax_of(path)) == 1 + branches


def test_broken_text_has_no_more_branches_than_it_spells():
    rng = random.Random(0)
    for _ in range(500):
        pieces = rng.choices([" if ", '"', "'", '"""', "\\", "/*", "*/", "//", "\n", "`"], k=8)
        assert 1 <= complexity_of("".join(pieces).encode(), "go") <= 1 + pieces.count(" if ")


def test_files_have_a_complexity_and_docstrings_are_no_hot_code(repo, tmp_path, cli):
    logic = "if ready:\n    go()\n" * 9
    repo.commit(files={"logic.py": logic, "same.txt": logic})
    for n in range(3):
        repo.commit(files={"texts.py": f'TEXT = """{n}\n{logic * 9}"""\n'})
    cc.save(cc.mine(repo), tmp_path / "h")
    table = cc.hotspots(tmp_path / "h").set_index("path")["complexity"]
    assert table.fillna(0).to_dict() == {"texts.py": 1, "logic.py": 10, "same.txt": 0}
    shown = cli("cochange", "report", repo, "-o", tmp_path / "report")
    assert "logic.py is the hottest code" in shown.out


def test_the_prose_in_a_raw_string_has_no_branches():
    docs = b'auto a = R"(\nif x, for y\n)";\nauto b = R"doc(if\n)" while\n)doc";\nif (a) {}\n'
    assert complexity_of(docs, "c") == 2
    assert complexity_of(b'puts(R"no raw string"); if (a) {} R"', "c") == 2
