"""Finding a source, and reading its text."""

import gzip

import pytest

import cochange as cc
from cochange.common.output import write_text
from cochange.common.sources import locate, one_run, split_source, without_secrets
from cochange.common.textfiles import mixed_text, read_text, to_text


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://ada:p@ss@host/a.git", "https://host/a.git"),
        ("https://token@host:8443/a", "https://host:8443/a"),
        ("https://ada:a/b#c@host/a#v1", "https://host/a#v1"),
        ("ssh://git:secret@host/a", "ssh://git@host/a"),
        ("https://host:8443/a#pkg@1.0", "https://host:8443/a#pkg@1.0"),
        ("https://host/a.git?private_token=s3cret#v1", "https://host/a.git#v1"),
        ("git@host:a/b.git", "git@host:a/b.git"),
    ],
)
def test_a_url_loses_its_secrets_and_nothing_else(url, shown):
    assert without_secrets(url) == shown
    assert split_source(url)[1] == split_source(shown)[1]


def test_what_is_no_file_is_refused(tmp_path):
    for source, message in [
        (tmp_path / "none", "does not exist"),
        ("https://ada:secret@host/a", "https://host/a is a URL"),
        ("example:none", "example:flexflow"),
        (3, "type int"),
    ]:
        with pytest.raises(cc.CochangeError, match=message):
            locate(source, example=".cochange")


def test_an_input_is_spared_under_any_name_until_the_run_ends(tmp_path):
    (tmp_path / "input").write_text("mine")
    (tmp_path / "link").hardlink_to(tmp_path / "input")
    with one_run(), pytest.raises(cc.CochangeError, match="an input of this run"):
        locate(tmp_path / "input")
        write_text(tmp_path / "link", "lost")
    write_text(tmp_path / "input", "new")
    assert read_text(tmp_path / "input") == "new"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, encoding, pack):
    text = "name,city\r\nJosé,Köln\r\n"
    (tmp_path / "file").write_bytes(pack(text.encode(encoding)))
    assert read_text(tmp_path / "file") == "name,city\nJosé,Köln\n"
    assert mixed_text(text.encode(encoding)) == text


@pytest.mark.parametrize("name", ["é", "Ø", "Zoë", "Gaß", "Þór", "Škoda", "ÅÄÖ", "jé@example.org"])
def test_a_short_name_reads_right(name):
    assert to_text(name.encode("cp1252")) == to_text(name.encode()) == name
    assert mixed_text(f"{name}\n".encode() + name.encode("cp1252")) == f"{name}\n{name}"


def test_a_long_plain_start_means_utf_8(tmp_path):
    path = tmp_path / "long.log"
    path.write_bytes(("a plain line\n" * 500_000 + "café µs").encode())
    assert read_text(path).endswith("café µs")
