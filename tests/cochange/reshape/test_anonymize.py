import base64
import io
import random
import re
import zipfile

import pandas as pd
import pyarrow.parquet as pq
import pytest
from repos import Repo, assert_same, synthetic_history, text

import cochange as cc
from cochange.common.process import other_core
from cochange.history import TABLES

SETTINGS = """\
# {comment}
accept = [["src/a.py", "src/b.py"], ["{idle}/x", "src/a.py"]]
bots = ["{bot}"]
[roles]
vendored = ["lib/", "{idle}/"]
[kinds]
release = ["^{ship}"]
[skip]
authors = ["{skipped}"]
messages = ["^{draft}"]
"""
WORDS = ("comment", "idle", "bot", "ship", "skipped", "draft", "work", "folder", "team", "file")


def planted(seed):
    """Random words that all hold "qzx", so that one search finds any of them."""
    rng = random.Random(seed)
    words = {key: "qzx" + "".join(rng.choices("abcdefgh", k=6)) for key in WORDS}
    names = [f"{rng.choice('ABCDEFG')}{n}qzx Qzx{rng.randrange(10**6)}" for n in range(12)]
    return words, names


def project(folder, words, names):
    """A synthetic repository whose people tie, and whose kinds need messages, diffs and rules."""
    people = [f"{name} <qzx{n}@qzx.example.org>" for n, name in enumerate(names)]
    repo = Repo(folder)
    repo.import_commits(
        [
            *((["src/a.py", "src/b.py", "lib/v.py"], one, words["work"]) for one in people),
            *(
                ([f"src/{n % 6}.py", f"src/x{n % 3}.py"], one, f"Fix {words['work']}")
                for n, one in enumerate(people * 3)
            ),
            (["src/a.py", "src/0.py"], people[3], "Run black"),
            (["src/1.py"], people[4], words["ship"]),
            (["src/2.py"], people[5], words["draft"]),
            (["src/3.py"], f"{words['bot']} <qzxb@example.org>", words["work"]),
            (["src/3.py"], "Copilot[bot] <qzxc@example.org>", words["work"]),
            (["src/4.py"], f"{words['skipped']} <qzxs@example.org>", words["work"]),
        ]
    )
    repo.git("reset", "-q", "--hard")
    files = {"cochange.toml": SETTINGS.format(**words), "src/c.py": "import a\n" + text("c")}
    message = f"{words['work']}\n\nCo-authored-by: {people[1]}"
    repo.commit(files=files, message=message, author=people[0])
    repo.commit(files={"src/c.py": "import a\n\n" + text("c")}, author=people[2])
    return repo


def unpacked(content):
    """Some bytes, and all that is packed into them."""
    yield content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
    elif content.startswith(b"PAR1"):
        yield repr(pq.ParquetFile(io.BytesIO(content)).read().to_pydict()).encode()
    for encoded in re.findall(rb";base64,([\w+/=]+)", content):
        yield base64.b64decode(encoded)


def leaks(*paths):
    found = set()
    for path in paths:
        for part in unpacked(path.read_bytes()) if path.is_file() else ():
            part = re.sub(rb";base64,[\w+/=]+", b"", part)  # random letters
            found.update((path.name, word) for word in re.findall(rb"qzx\w*", part.lower()))
    return found


@pytest.mark.parametrize("seed", range(2))
def test_nothing_that_was_planted_is_written(seed, tmp_path, cli):
    words, names = planted(seed)
    home = tmp_path / words["folder"]
    repo = project(home / "app", words, names)
    other = Repo(home / "other").import_commits([(["x.py"], f"{names[0]} <qzx@example.org>")])
    (other.path / "cochange.toml").touch()  # uncommitted, so a note names its folder
    aliases, config = home / f"{words['file']}.mailmap", home / f"{words['file']}.toml"
    aliases.write_text("Qzx Proper <qzx7@qzx.example.org>\n")
    config.write_text(f'bots = ["{names[6]}"]\n[kinds]\nmove = ["^Fix {words["work"]}x|black"]\n')
    options = [
        ["--skip-author", "qzx8@qzx.example.org", "--skip-author", "Qzx Nobody"],
        [part for name in names[:10] for part in ("--only-author", name)],
        ["--skip-message", words["ship"]],
        ["--only-message", f"{words['work']}|black"],
        ["--bot", names[9]],
        ["--set-kind", "fix", words["work"], "--set-role", "docs", words["idle"]],
        ["--accept", words["idle"], "src/a.py", "--exclude", words["idle"]],
        ["--aliases", aliases],
        ["--config", config],
    ]
    random.Random(seed).shuffle(options)
    sources = [repo, other][: 1 + seed % 2]
    out = tmp_path / "out"
    for number, chosen in enumerate([options[:4], options[4:], options]):
        flat = [part for option in chosen for part in option]
        done = cli("cochange", "mine", *sources, *flat, "--anonymize", "-o", out / str(number))
        assert done.status == 0, done.err
    teams = cc.by_team(cc.mine(repo), dict.fromkeys({*cc.mine(repo).credits["author"]}, "qzx"))
    grouped = cc.group_commits(teams, ticket=words["work"])
    cc.save(cc.anonymize(grouped.with_notes((f"Skipped {home}.",))), out / "teams")
    assert cli("cochange", "report", out / "2", "-o", out / "report").status == 0
    assert not leaks(*out.rglob("*"))

    assert cli("cochange", "mine", repo, "-o", tmp_path / "plain").status == 0
    assert len(leaks(tmp_path / "plain")) > 20  # the search does find them


@pytest.mark.filterwarnings("ignore:The pattern .* matches no file")
def test_the_tables_are_the_same_under_pseudonyms(tmp_path, cli):
    repo = project(tmp_path / "app", *planted(3))
    saved = tmp_path / "shared.cochange"
    options = ["--set-role", "generated", "src/5.py", "--accept", "src/a.py", "lib/*"]
    assert cli("cochange", "mine", repo, *options, "--anonymize", "-o", saved).status == 0
    real = cc.configure(
        cc.mine(repo), roles={"generated": "src/5.py"}, accept=[("src/a.py", "lib/*")]
    )
    shared = cc.mine(saved)
    name_of = dict(zip(shared.commits["author"], real.commits["author"], strict=True))
    assert {"its diff changes only layout", "set by cochange.toml", "a bot made it"} <= set(
        cc.commits(shared)["reason"]
    )
    assert len(cc.hidden(shared)) and cc.pairs(shared)["accepted"].any()
    analyses = [cc.files, cc.commits, cc.hotspots, cc.pairs, cc.hidden, cc.owners, cc.knowledge]
    analyses += [cc.truck_factor, lambda history: cc.experts(history, "src/a.py")]
    for reshape in (
        lambda one: one,
        lambda one: cc.select(one, skip_kinds="fix"),
        cc.group_commits,
    ):
        for analysis in analyses:
            expected, got = (
                analysis(reshape(one)).drop(columns="subject", errors="ignore")
                for one in (real, shared)
            )
            pd.testing.assert_frame_equal(got.replace(name_of), expected)


def test_imports_from_another_core_are_the_same(repo, only_thread):
    repo.commit(files={"a.py": "import b\n", "b.py": text("b")})
    with other_core.allowed():
        handed_over = cc.anonymize(repo)
    assert "b.py" in set(handed_over.imports["target"])
    assert_same(handed_over, cc.anonymize(repo))


def test_a_bot_that_is_named_later_still_makes_chores():
    shared = cc.anonymize(synthetic_history([["a"], ["b"]], ["Ada", "Bob"]))
    kinds = cc.commits(cc.configure(shared, bots="Author 2"))["kind"]
    assert kinds.tolist() == ["automated", "change"]


def test_a_column_that_is_not_listed_is_blank(monkeypatch):
    history = synthetic_history([["a"]])
    monkeypatch.setitem(TABLES, "files", TABLES["files"] | {"reviewer": "str"})
    history.files["reviewer"] = "Ada"
    assert cc.anonymize(history).files["reviewer"].tolist() == [""]


def test_pseudonyms_and_ties_go_by_arrival_and_not_by_name(repo):
    people = [f"{name} Doe <{name}@example.org>" for name in ("Zoe", "Ada", "Max")]
    repo.commit("other.py", author=people[0])
    for person in people[1:] + people[:1]:
        repo.commit("a.py", author=person)
    shared = cc.anonymize(repo)
    assert shared.commits["author"].tolist() == ["Author 1", "Author 2", "Author 3", "Author 1"]
    names = {"Author 1": "Zoe Doe", "Author 2": "Ada Doe", "Author 3": "Max Doe"}
    assert cc.owners(shared)["author"].map(names).tolist() == cc.owners(repo)["author"].tolist()


def test_the_map_holds_no_address(repo):
    for _ in range(6):
        repo.commit("a.py", "b.py", message="As grace@example.org asked")
    page = cc.explore(repo).html
    assert "As address-" in page and "grace@" not in page


def test_code_owners_who_became_components_get_pseudonyms(repo, tmp_path):
    repo.commit("src/a.py", "docs/a.md", "setup.py")
    (tmp_path / "CODEOWNERS").write_text("/src/ secret@example.org\n/docs/ @hidden\n")
    shared = cc.anonymize(cc.by_component(repo, components=tmp_path / "CODEOWNERS"))
    assert shared.files["path"].tolist() == ["(other)", "Owner 1", "Owner 2"]
    assert set(shared.changes["path"]) == set(shared.files["path"])
