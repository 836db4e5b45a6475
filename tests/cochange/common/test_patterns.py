import random

import pytest
from pathspec import GitIgnoreSpec

import cochange as cc
from cochange.common import patterns
from cochange.common.patterns import expression, matches

ENDLESS = "^(a|aa)+$"
LONG = "a" * 80 + "!"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(patterns, "_SPARE_SECONDS", 0.05)


def test_globs_match_as_with_pythons_own_expressions():
    draw = random.Random(0)
    names = ["a", "b.py", "é", "a b", "c+", "~x#"]
    pieces = [*names, "*", "**", "*.py", "?", "[ab]", "[!a]", "[]]"]
    paths = ["/".join(draw.choices(names, k=draw.randint(1, 3))) for _ in range(60)]
    for _ in range(300):
        globs = [
            draw.choice(["", "!", "/"])
            + "/".join(draw.choices(pieces, k=draw.randint(1, 2)))
            + draw.choice(["", "/"])
            for _ in range(draw.randint(0, 3))
        ]
        plain = GitIgnoreSpec.from_lines(globs, backend="simple")
        assert matches(paths, globs).tolist() == list(map(plain.match_file, paths)), globs


def test_a_glob_of_many_stars_gets_an_answer():
    assert matches(["a" * 200, "a" * 200 + "b"], "*a" * 20 + "*b").tolist() == [False, True]


def test_a_checked_in_expression_gets_an_answer_or_a_refusal(repo, cli, impatient):
    settings = "[kinds]\nrelease = ['^(\\w+\\s?)+ v\\d', '(?<!un)ship(?= it)']\n"
    repo.commit("a.py", files={"cochange.toml": settings}, message="Ship it")
    repo.commit("a.py", message="Unship it")
    assert cc.commits(repo)["kind"].tolist() == ["change", "release"]
    repo.commit("a.py", message=LONG, files={"cochange.toml": f"[skip]\nmessages = ['{ENDLESS}']"})
    done = cli("cochange", "hotspots", repo)
    assert done.status == 2 and "takes too long" in done.err


def test_no_option_can_hang(repo, tmp_path, impatient):
    repo.commit(LONG, message=LONG)
    log, groups = tmp_path / "git.log", tmp_path / "groups.txt"
    log.write_text(repo.git("log", "--numstat", "--date=short", "--format=[%h] %aN %ad %s"))
    groups.write_text(f"{ENDLESS} => all")
    for call in [
        lambda: cc.select(repo, messages=ENDLESS),
        lambda: cc.group_commits(repo, ticket=ENDLESS),
        lambda: cc.maat(log, "messages", expression_to_match=ENDLESS),
        lambda: cc.maat(log, group=groups),
    ]:
        with pytest.raises(cc.CochangeError, match="takes too long"):
            call()


@pytest.mark.parametrize(
    "pattern", ["a{999999999}", "((a{999}){999}){999}", "(" * 40 + "a" + ")+" * 40]
)
def test_an_expression_that_would_fill_the_memory_is_refused(pattern):
    with pytest.raises(cc.CochangeError, match="too many repeats"):
        expression(pattern)
