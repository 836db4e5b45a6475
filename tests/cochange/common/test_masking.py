import base64
import html
import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jinja2.utils import htmlsafe_json_dumps
from places import FORMATS
from repos import synthetic_history

import cochange as cc
from cochange.common.escaping import markdown_text
from cochange.common.pages.masking import Mask

SPELLINGS = [str, html.escape, json.dumps, htmlsafe_json_dumps, markdown_text]


def all_text(folder):
    text = "\n".join(path.read_text() for path in folder.rglob("*") if path.is_file())
    figures = re.findall(r";base64,([\w+/=]+)", text)
    return text + "".join(base64.b64decode(figure).decode() for figure in figures)


@given(
    st.text("abé9_.+-", min_size=1, max_size=12),
    st.sampled_from(["example.org", "a-b.exämple.org"]),
    st.sampled_from(["{}", "Sam <{}>", "to {}.", "'{}'", "[{}]", "a&b {}"]),
    st.sampled_from(SPELLINGS),
)
def test_an_address_is_masked_in_every_spelling(mailbox, host, sentence, spell):
    text = str(spell(sentence.format(f"{mailbox}@{host}")))
    assert Mask(None, addresses=False)(text) == spell(sentence.format("address-1"))
    assert Mask(None, addresses=True)(text) == text


@pytest.mark.parametrize("spell", SPELLINGS)
def test_a_local_path_loses_its_folders(spell, tmp_path):
    folder = tmp_path / "Zoë's runs & more"
    folder.mkdir()
    mask = Mask(None, addresses=True)
    for path in (folder / "a.log", "/home/somebody/a.log", r"C:\Users\Some Body\a.log"):
        masked = mask(str(spell(f"Skipped {path}.")))
        assert masked.strip('"') == "Skipped …/a.log."


def test_what_only_looks_like_an_address_or_a_local_path_stays():
    history = synthetic_history([["img/icon@2x.png", "po/sr@latin.po"]])
    text = "img/icon@2x.png sr@latin.po memcpy@plt vue@3.4.1 /api/users/me /usr/lib/a.so src/tmp/x"
    assert Mask(history, addresses=False)(text) == text


def test_a_review_holds_addresses_only_if_asked(repo, tmp_path, cli):
    people = ["Sam <sam@one.example>", "Sam <sam@two.example>", "eve@three.example <eve@laptop>"]
    people += ["Ada Lovelace <ada@four.example>", "Ada Lovelace <ada@five.example>"]
    message = "Thank bob@six.example and eve@laptop"
    repo.import_commits([(["a.py", "b.py"], one, message) for one in people * 3])
    options = ["--skip-author", "nobody@seven.example", "-o", tmp_path / "out"]
    assert cli("cochange", "report", repo, *options).status == 0
    text = all_text(tmp_path / "out")
    assert not re.findall(r"\w+\.example|@laptop", text) and str(tmp_path) not in text
    assert len(set(re.findall(r"Sam <address-\d+>", text))) == 2
    assert "No commit matches the authors address-" in (tmp_path / "out/index.html").read_text()
    assert cli("cochange", "report", repo, *options, "--addresses").status == 0
    assert "ada@five.example" in (tmp_path / "out/tables/aliases.csv").read_text()


def test_a_page_of_results_holds_no_local_path(tmp_path, cli):
    results = tmp_path / "my results"
    results.mkdir()
    shutil.copy(FORMATS / "results-v1.csv", results)
    (results / "stray.json").write_text("{")
    assert cli("perfmodel", "report", results, "-o", tmp_path / "out").status == 0
    assert "stray.json" in (tmp_path / "out/index.html").read_text()
    assert tmp_path.name not in all_text(tmp_path / "out")


def test_every_note_reaches_the_page_the_terminal_and_the_result(repo, tmp_path, cli):
    repo.import_commits([["a.py"], ["b.py"], ["yarn.lock"]])
    done = cli("cochange", "report", repo, "-o", tmp_path / "typed")
    printed = [line.removeprefix("note: ") for line in done.err.splitlines()]
    called = cc.report(repo, tmp_path / "called").notes
    assert len(printed) == len(called) > 1
    for folder, notes in (("typed", printed), ("called", called)):
        page = html.unescape((tmp_path / folder / "index.html").read_text())
        assert all(f"<li>{text}</li>" in page for text in notes)
    assert not re.findall(r"--\w+", " ".join(called))
