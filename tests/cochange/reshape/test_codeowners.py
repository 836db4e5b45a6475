"""The expected values follow GitHub's and GitLab's manuals, and git's own reading of patterns."""

import random

import pytest

import cochange as cc
from cochange.reshape.codeowners import Matcher, host_of, parse_rules

PATHS = sorted(
    ["a.js", "lib/a.js", "lib/deep/b.md", "web/lib/a.js", "web/lib/c d.md", "web/[id]/e", ".env"]
)


def matched(pattern, host):
    return [PATHS[at] for at in Matcher(PATHS, host).matches(pattern)]


@pytest.mark.parametrize(
    ("pattern", "on_github", "on_gitlab"),
    [
        ("*", PATHS, PATHS),
        ("/*", [".env", "a.js"], [".env", "a.js"]),
        ("/lib/", ["lib/a.js", "lib/deep/b.md"], ["lib/a.js", "lib/deep/b.md"]),
        ("/lib", ["lib/a.js", "lib/deep/b.md"], []),
        ("lib/*", ["lib/a.js"], ["lib/a.js", "web/lib/a.js", "web/lib/c d.md"]),
        ("lib/a.js", ["lib/a.js"], ["lib/a.js", "web/lib/a.js"]),
        ("/lib/**", ["lib/a.js", "lib/deep/b.md"], ["lib/a.js"]),
        ("/lib/**/*.md", ["lib/deep/b.md"], ["lib/deep/b.md"]),
        ("**/deep", ["lib/deep/b.md"], []),
        (r"c\ d.md", ["web/lib/c d.md"], ["web/lib/c d.md"]),
        ("/[ab].js", [], ["a.js"]),
        (r"/web/\[id\]/", ["web/[id]/e"], ["web/[id]/e"]),
        ("/LIB/", [], []),
        ("/[z-a]", [], []),
    ],
)
def test_patterns(pattern, on_github, on_gitlab):
    assert matched(pattern, "github") == on_github
    assert matched(pattern, "gitlab") == on_gitlab


def test_githubs_patterns_are_gits_but_for_a_last_star(repo):
    chance = random.Random(0)
    names = ["a", "b", "ab", "a.b"]
    paths = sorted({"/".join(chance.choices(names, k=3)) for _ in range(40)})
    for _ in range(40):
        parts = [*chance.choices([*names, "*", "**"], k=chance.randint(0, 2))]
        parts.append(chance.choice([*names, "a*", "?", "*.b"]))
        pattern = chance.choice(["", "/"]) + "/".join(parts) + chance.choice(["", "/"])
        repo.write(".gitignore", pattern)
        ignored = repo.git("check-ignore", "--no-index", *paths, check=False).split()
        assert [paths[at] for at in Matcher(paths, "github").matches(pattern)] == ignored, pattern


def owners(text, host):
    found = Matcher(PATHS, host).owners(parse_rules(text, host))
    return {path: " ".join(names) for path, names in zip(PATHS, found, strict=True)}


def test_on_github_the_last_valid_line_wins():
    text = "* @all\r\n*.js @js # not @this\n/web/\n/lib/ nobody\n!a.js @x\n.env a@example.org"
    found = owners(text, "github")
    assert [found[path] for path in ("a.js", "lib/deep/b.md", "web/lib/a.js", ".env")] == [
        *("@js", "@all", "", "a@example.org")
    ]


def test_on_gitlab_each_section_has_a_say():
    text = "* @all\n!.env\n/.env @x\n^[My docs][2] @docs\n*.md\n[Web]\n/web/ nobody @@developer\n"
    text += "[MY DOCS]\n/web/**/*.md @writer"
    assert host_of("CODEOWNERS", text) == "gitlab"
    found = owners(text, "gitlab")
    assert [found[path] for path in (".env", "lib/deep/b.md", "web/lib/c d.md")] == [
        *("", "@all @docs", "@@developer @all @writer")
    ]


def test_the_file_serves_as_components(repo):
    repo.commit("pay/card.py", "core/main.py", files={"CODEOWNERS": "* @x/all\npay/ @x/pay\n"})
    parts = cc.by_component(repo, components=repo.path / "CODEOWNERS")
    assert parts.files[["path", "lines"]].values.tolist() == [["@x/all", 23], ["@x/pay", 21]]
