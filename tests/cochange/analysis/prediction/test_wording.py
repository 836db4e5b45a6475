import math
import os
import random
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from repos import Repo, text

import cochange as cc
from cochange.analysis.prediction import shared_words
from cochange.analysis.prediction.backtest import headline
from cochange.analysis.prediction.questions import Replay
from cochange.analysis.prediction.shared_words import (
    HISTORY_ALONE,
    Vocabulary,
    Wording,
    wording_of,
    wording_signals,
)
from cochange.analysis.prediction.signals import read_signals
from cochange.common.notes import notes_of
from cochange.git.versions import MOST_BYTES, Versions

pytestmark = pytest.mark.filterwarnings("ignore::cochange.CochangeWarning")


def spelled(vocabulary, words):
    return sorted(word.decode() for word in vocabulary.spell(words.codes))


def test_words_are_the_same_however_a_file_is_saved():
    vocabulary = Vocabulary()
    for contents in (
        b"Read_All(x);\n\nread_all = 42\n",
        b"\xef\xbb\xbfREAD_ALL(x);\r\n \r\nread_all = 42",
    ):
        assert spelled(vocabulary, *vocabulary.words_in([contents])) == ["42", "read_all", "x"]
    assert not any(words.size for words in vocabulary.words_in([b"PNG\0read_all", b"{}\n", b""]))


@given(st.lists(st.text("aB_ .\r\n\n")), st.sampled_from([0, 10, 1000]))
def test_words_do_not_depend_on_what_was_read_before(texts, room):
    vocabulary = Vocabulary()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(shared_words, "_PASSAGE_BYTES", room)
        patch.setattr(shared_words, "_SHORTEST_PASSAGE", 2)
        for some in (texts[::2], texts):
            found = vocabulary.words_in([one.encode() for one in some])
            expected = [sorted(set(re.findall(r"\w+", one.lower()))) for one in some]
            assert [spelled(vocabulary, words) for words in found] == expected


def test_only_the_latest_versions_are_remembered(monkeypatch):
    monkeypatch.setattr(shared_words, "_REMEMBERED", 2)
    read = []
    wording = Wording(lambda commit, path: read.append(path) or path.encode())
    for paths in ("abc", "b", "d", "bc"):
        found = wording.of([("", path) for path in paths])
        assert [spelled(wording.vocabulary, words) for words in found] == [[p] for p in paths]
    assert "".join(read) == "abcdc"


word_sets = st.sets(st.sampled_from("abcdefgh"))


@given(
    st.lists(word_sets.filter(bool), min_size=1, max_size=3),
    st.lists(word_sets, min_size=1, max_size=5),
)
def test_signals_equal_a_count_on_sets(query, others):
    files = query + others
    holders = {word: sum(word in file for file in files) for word in "abcdefgh"}

    def weight(words):
        return sum(1 / holders[word] ** 2 for word in words if holders[word] > 1)

    def cosine(a, b):
        return weight(a & b) / math.sqrt((weight(a) + 1e-3) * (weight(b) + 1e-3))

    stems, vocabulary = "abcdefgh"[: len(files)], Vocabulary()
    read = vocabulary.words_in([" ".join(file).encode() for file in files])
    names = vocabulary.names_of(f"src/{stem.upper()}.c" for stem in stems)
    signals = wording_signals(read[: len(query)], read[len(query) :], names)
    assert signals["text_rare_most"] ** 2 == pytest.approx(
        [max(cosine(a, b) for a in query) for b in others]
    )
    assert signals["text_named_share"] == pytest.approx(
        [np.mean([s in a for a in query]) for s in stems[len(query) :]]
    )
    naming = [np.mean([stem in b for stem in stems[: len(query)]]) for b in others]
    assert signals["text_naming_share"] == pytest.approx(naming)


def test_versions_are_what_git_shows(repo, tmp_path):
    odd = [
        "with space missing",
        "-dash",
        "a:b",
        "üni.txt",
        *["caf\udce9.txt"] * (sys.platform == "linux"),
    ]
    first = repo.commit(
        files={"src/a.c": "one", "empty": "", "huge": "x" * (MOST_BYTES + 1)}
        | dict.fromkeys(odd, "odd")
    )
    repo.commit(files={"src/a.c": "two\n\nlines\n"})
    with closing(Versions(cc.mine(repo).provenance.sources)) as versions:
        assert (versions.read(first, "src/a.c"), versions.read("", "src/a.c")) == (
            b"one",
            b"two\n\nlines\n",
        )
        assert [versions.read("", path) for path in ("empty", "huge", "src")] == [b""] * 3
        assert [
            versions.read("", path) for path in ("absent", "../out", ".", "empty\nsrc/a.c")
        ] == [None] * 4
        assert {
            versions.read("", os.fsencode(p).decode(errors="backslashreplace")) for p in odd
        } == {b"odd"}
        versions.close()
        assert versions.read(first, "src/a.c") == b"one"
    other = Repo(tmp_path / "other")
    other.commit(files={"a.c": "theirs"})
    joined = cc.mine([repo.path / "src", other.path])
    with closing(Versions(joined.provenance.sources)) as versions:
        assert {versions.read("", path) for path in joined.files["path"]} == {
            b"two\n\nlines\n",
            b"theirs",
        }


def test_more_versions_than_a_pipe_holds_come_back_in_order(repo):
    files = {"large": "x" * 70_000, "empty": "", "small": "one\ntwo"}
    commit = repo.commit(files=files)
    paths = [*files, "absent", "../out"] * 600
    with closing(Versions(cc.mine(repo).provenance.sources)) as versions:
        contents = versions.read_all([(commit, path) for path in paths])
    assert contents == [files[path].encode() if path in files else None for path in paths]


def test_a_replay_reads_only_what_came_before(repo):
    repo.commit(files={"a.c": text("aa"), "b.c": "first"})
    repo.move("a.c", "moved.c")
    repo.commit(files={"b.c": "second"})
    repo.commit(files={"moved.c": "giveaway", "b.c": "giveaway"})
    history = cc.mine(repo)
    with closing(wording_of(history)) as wording:
        replay = Replay(history, 30, wording)
        moment = next(replay.questions(replay.steps(2)[-1:], seed=0)).moment
        seen = {
            moment.path(file): spelled(wording.vocabulary, words)
            for file, words in zip(moment.living, moment.words(moment.living), strict=True)
        }
    assert seen == {"moved.c": sorted(set(text("aa").split())), "b.c": ["second"]}


@pytest.fixture(scope="module")
def callers(tmp_path_factory):
    """Synthetic: 80 files in pairs that share identifiers. 30 pairs change, each only once."""
    repo, draw = Repo(tmp_path_factory.mktemp("callers") / "repo"), random.Random(0)

    def word(length):
        return "".join(draw.choices("abcdefghijklmnop", k=length))

    pairs, common, files = (
        [(f"src/{word(6)}.c", f"src/{word(6)}.c") for _ in range(40)],
        word(5),
        {},
    )
    for pair in pairs:
        shared = [f"{word(5)}_{word(5)}" for _ in range(6)]
        files |= {
            path: "\n".join([common, *shared, *(word(9) for _ in range(20)), ""]) for path in pair
        }
    repo.commit(files=files)
    for pair in pairs[:30]:
        repo.commit(*pair)
    return repo, pairs, files


def test_shared_words_find_a_partner_that_history_cannot(callers):
    repo, pairs, files = callers
    history, (changed, partner) = cc.mine(repo), pairs[-1]
    table = cc.suggest(history, changed)
    first, second = sorted(word for word in files[changed].split() if "_" in word)[:2]
    assert table["path"][0] == partner
    assert table["reason"][0].startswith(
        f"shares rare words with {changed}, such as {first} and {second}"
    )
    read, unread = (cc.backtest(history, contents=contents) for contents in (True, False))
    assert (
        read["map_at_10"][4] > 0.9 and unread["map_at_10"][4] < 0.2 and read[:4].equals(unread[:4])
    )
    assert "history alone" in headline(unread) and "history alone" not in headline(read)


def test_a_saved_history_gives_what_no_contents_gives_and_says_so(callers, cli, tmp_path):
    repo, saved = callers[0], tmp_path / "saved.cochange"
    cli("cochange", "mine", repo, "-o", saved)
    blind, loaded = (
        cli("cochange", "backtest", repo, "--no-contents"),
        cli("cochange", "backtest", saved),
    )
    assert blind.out == loaded.out != cli("cochange", "backtest", repo).out
    assert HISTORY_ALONE in blind.err and HISTORY_ALONE in notes_of(
        cc.suggest(cc.mine(saved), callers[1][0][0])
    )


def test_grouped_commits_are_replayed_without_contents(callers):
    """Groups interleave, so the files that one leaves can hold the edits of a later one."""
    grouped = cc.group_commits(cc.mine(callers[0]))
    assert cc.backtest(grouped).equals(cc.backtest(grouped, contents=False))
    assert HISTORY_ALONE not in notes_of(cc.suggest(grouped, callers[1][0][0]))


def test_without_contents_every_text_signal_is_zero(callers):
    """Training hides the contents by zeroing these."""
    replay = Replay(cc.mine(callers[0]), 30)
    (question,) = replay.questions(replay.steps(2)[-1:], seed=0)
    _, names, values = read_signals(question.moment, question.part, question.moment.alive)
    assert not values[:, ["text_" in name for name in names]].any()


def test_a_blobless_clone_is_judged_by_its_history_and_says_so(callers, tmp_path):
    repo, pairs, _ = callers
    clone = tmp_path / "clone"
    allow = "--upload-pack=git -c uploadpack.allowFilter=true upload-pack"
    repo.git("clone", "-q", "--bare", "--filter=blob:none", allow, repo.path.as_uri(), str(clone))
    before, history = sorted(clone.rglob("*")), cc.mine(clone)
    table = cc.suggest(history, pairs[0][0])
    assert table["path"][0] == pairs[0][1]
    assert "Judged 1 file without the contents, which the clone lacks." in notes_of(table)
    assert "Judged 15 files without the contents, which the clone lacks." in notes_of(
        cc.backtest(history)
    )
    assert sorted(clone.rglob("*")) == before


def test_threads_can_share_a_history(callers):
    history, paths = cc.mine(callers[0]), [pair[0] for pair in callers[1][-6:]]
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(lambda path: cc.suggest(history, path), paths))
    alone = cc.mine(callers[0])
    assert all(
        table.equals(cc.suggest(alone, path)) for table, path in zip(together, paths, strict=True)
    )
