"""Synthetic histories, in which the cause of each fix is known."""

import json
import re

import pandas as pd
import pytest
from repos import Repo

import cochange as cc
from cochange.faults.messages import without_references
from cochange.faults.model import WEIGHTS_FILE
from cochange.faults.suspects import FEATURES


def function(name, *body):
    return f"int {name}(struct queue *q)\n{{\n" + "".join(f"\t{line}\n" for line in body) + "}\n\n"


OPEN = function("open_queue", "q->state = READY;", "return register_queue(q);")
CLOSE = function("close_queue", "flush_pending(q);", "release_buffers(q->buffers);", "return 0;")
RESIZE = function("resize", "if (q->wanted > q->capacity + 1)", "\treturn -1;", "return grow(q);")
PEEK = function("peek", "struct item *head = q->first_item;", "return head->payload;")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A repository, and its commits by name."""
    repo = Repo(tmp_path_factory.mktemp("causes") / "repo")
    made, text = {}, OPEN + CLOSE

    def commit(name, message, old="", new="", path="src/queue.c", also=None):
        nonlocal text
        text = text.replace(old, new) if old else text + new
        made[name] = repo.commit(files={path: text, **(also or {})}, message=message, days=10)

    commit("start", "Add a queue")
    commit("resize", "Let a queue be resized", new=RESIZE)
    commit("peek", "Add peek", new=PEEK)
    commit("cut", "Simplify closing (#7)", "\trelease_buffers(q->buffers);\n", "")
    commit("indent", "Indent with spaces", "\t", "    ")
    commit("move", "Move the queue", path="src/ring.c", also={"src/queue.c": None})
    ring = {"path": "src/ring.c"}
    commit("changes", "Fix the capacity check", "capacity + 1", "capacity", **ring)
    guard = "    if (!head)\n        return 0;\n    return head"
    commit("adds", "Fix a crash in peek with no head", "    return head", guard, **ring)
    back = "flush_pending(q);\n    release_buffers(q->buffers);"
    commit("restores", "Fix a leak of buffers", "flush_pending(q);", back, **ring)
    trailer = f'Be idle\n\nFixes: {made["peek"][:12]} ("Add peek")'
    commit("trailer", trailer, "READY", "IDLE", **ring)
    commit("request", "Speed up closing\n\nA regression from #7.", "_pending", "_all", **ring)
    commit("feature", "Count", new="int count;\n", **ring)
    repo.git("revert", "--no-edit", "HEAD")
    made["revert"] = repo.git("rev-parse", "HEAD")
    made["new file"] = repo.commit("src/shim.c", message="Fix a crash on ARM")
    return repo, made


@pytest.mark.parametrize(
    ("fix", "cause", "evidence", "kind"),
    [
        ("changes", "resize", "traced", "bug"),
        ("adds", "peek", "traced", "bug"),
        ("trailer", "peek", "named", "bug"),
        ("request", "cut", "named", "performance"),
        ("revert", "feature", "revert", "bug"),
    ],
)
def test_the_cause_is_found(story, fix, cause, evidence, kind):
    repo, made = story
    row = cc.causes(repo).set_index("fix").loc[made[fix]]
    assert [row.cause, row.evidence, row.kind] == [made[cause], evidence, kind]
    assert row.path == "src/ring.c"


@pytest.mark.parametrize(
    ("message", "line", "evidence"),
    [
        ("Stay idle\n\nIt was caused by the change in {cause}.", "IDLE", "named"),
        ("Stay idle\n\nRegressed by #12", "IDLE", "named"),
        ("Fix a hang by reverting {cause}", "IDLE", "revert"),
        ('Revert "Start busy"', "IDLE", "revert"),
        ('Revert "Queues that start busy"', "IDLE", "revert"),  # the request's title
        ("Revert the new start", "READY", "revert"),  # only its patch tells
    ],
)
def test_other_ways_to_name_a_cause(repo, message, line, evidence):
    repo.commit(files={"queue.c": OPEN + CLOSE})
    repo.git("checkout", "-qb", "topic")
    busy = {"queue.c": OPEN.replace("READY", "BUSY") + CLOSE}
    cause = repo.commit(files=busy, message="Start busy\n\nCloses #12")
    repo.git("checkout", "-q", "main")
    merged = "Merge pull request #13 from ada/topic\n\nQueues that start busy"
    repo.git("merge", "--no-ff", "topic", "-m", merged)
    files = {"queue.c": OPEN.replace("READY", line) + CLOSE}
    fix = repo.commit(files=files, message=message.format(cause=cause[:9]))
    row = cc.causes(repo).set_index("fix").loc[fix]
    assert (row.cause, row.evidence) == (cause, evidence)


def test_git_bears_out_the_reason(story):
    repo, made = story
    (row,) = cc.causes(repo, made["changes"][:8]).itertuples()
    path, then, later = re.search(r"wrote (\S+):(\d+), later line (\d+)", row.reason).groups()
    assert "capacity + 1" in repo.git("show", f"{row.cause}:{path}").split("\n")[int(then) - 1]
    assert "capacity + 1" in repo.git("show", f"{row.fix}^:{row.path}").split("\n")[int(later) - 1]
    assert row.days == 50


def test_a_fix_without_a_trace_says_so(story):
    table = cc.causes(story[0], "HEAD")
    assert table[["cause", "probability", "evidence", "days"]].isna().all(axis=None)
    assert "no line" in table["reason"][0] and "No cause" in table.attrs["notes"][-1]


def test_named_causes_can_be_ignored(story):
    repo, made = story
    table = cc.causes(repo, made["trailer"], candidates=3, ignore_named=True)
    assert table["cause"][0] == made["start"] and set(table["evidence"]) == {"traced"}
    assert len(table) == 3 and table["probability"].is_monotonic_decreasing
    assert table["probability"].sum() <= 1


@pytest.mark.parametrize(
    "reference",
    [
        'Fixes: 0123456789ab ("net: add\n the secret")',
        'Since commit 0123456789ab ("net: add the\nsecret") it fails',
        "See 0123456789ab net: add the secret",
        'Revert "add the secret"',
        "https://example.org/secret/pull/1234 and #1234",
    ],
)
def test_references_are_hidden(reference):
    assert not re.search("secret|1234", without_references(f"Mend it.\n\n{reference}"))


def test_neither_a_selection_nor_later_commits_change_an_answer(story):
    repo, made = story
    whole = cc.causes(repo, made["restores"])
    assert cc.causes(cc.mine(repo, rev=made["restores"], cache=False), "HEAD").equals(whole)
    assert cc.causes(cc.select(repo, since="45 days"), made["restores"]).equals(whole)
    inside = cc.causes(repo.path / "src", made["restores"])
    assert inside.equals(whole.assign(path="ring.c"))


def test_a_saved_history_knows_named_causes_and_those_stored(story, tmp_path, cli):
    repo, _ = story
    saved, table = tmp_path / "saved.cochange", cc.causes(repo)
    cc.save(repo, saved)
    with pytest.warns(cc.CochangeWarning, match="4 fixes could not be traced"):
        named = cc.causes(saved).dropna(subset="cause")
    assert named.equals(table[table["probability"] == 1])
    for option in ("--causes", "--anonymize"):
        assert cli("cochange", "mine", repo, option, "-o", saved).status == 0
        pd.testing.assert_frame_equal(cc.causes(saved), table)


@pytest.mark.parametrize("arguments", [["nonsense"], ["--candidates", "0"]])
def test_bad_input_is_refused(story, cli, arguments):
    done = cli("cochange", "causes", story[0], *arguments)
    assert (done.status, done.out) == (2, "")


def test_the_shipped_model_is_of_todays_features():
    assert json.loads(WEIGHTS_FILE.read_text())["names"] == list(FEATURES)


def test_a_commit_is_suspected_for_what_it_removed(story):
    repo, made = story
    reasons = cc.causes(repo, made["restores"], candidates=2).set_index("cause")["reason"]
    assert "removed a line, in its hunk at src/queue.c:10," in reasons[made["cut"]]
