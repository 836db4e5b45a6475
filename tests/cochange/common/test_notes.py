"""Notes, their wording, and what `public` does with them."""

import pandas as pd
import pytest

import cochange as cc
from cochange.common.notes import collected, note, notes_of, warn
from cochange.common.public import public
from cochange.common.wording import counted, for_a_command, listing, option


@public
def inner():
    note("Skipped one.", "", "Skipped one.")
    return pd.DataFrame({"a": [1]})


@public
def outer(table=None):
    table = inner() if table is None else table
    note("In sum.", first=True)
    return table


def test_notes_rise_once_and_the_sum_leads():
    with collected() as heard:
        assert notes_of(outer()) == ("In sum.", "Skipped one.")
    assert [one.text for one in heard] == ["Skipped one.", "In sum."]


def test_an_input_gives_its_notes_and_is_not_changed():
    table = inner()
    assert notes_of(outer(table)) == ("In sum.", "Skipped one.")
    assert notes_of(table) == ("Skipped one.",)


def test_a_warning_is_a_note_too_and_points_at_the_caller():
    @public
    def empty():
        warn("Nothing is left.")
        return pd.DataFrame()

    with pytest.warns(cc.CochangeWarning, match="Nothing is left") as caught:
        assert notes_of(empty()) == ("Nothing is left.",)
    assert [one.filename for one in caught] == [__file__]


def test_an_option_is_worded_for_its_reader():
    def spellings():
        return [option("max_files", 30), option("staged", True), option("history", flag="--repo")]

    with for_a_command():
        assert spellings() == ["--max-files 30", "--staged", "--repo"]
    assert spellings() == ["max_files=30", "staged=True", "history"]


def test_counts_and_lists():
    assert (counted(1, "file"), counted(1200, "file")) == ("1 file", "1,200 files")
    assert listing(list("abcdefg")) == "a, b, c, d, e and 2 more"


def test_a_kernel_shows_a_note_once_and_as_text():
    from jupyter_client.manager import run_kernel

    cell = """
import pandas as pd
from cochange.common.notes import note
from cochange.common.public import public
first = public(lambda: note("Skipped <b>.") or pd.DataFrame())()
second = public(lambda table: table)(first)
"""
    messages = []
    with run_kernel(startup_timeout=180) as kernel:
        reply = kernel.execute_interactive(cell, output_hook=messages.append, timeout=180)
    assert reply["content"]["status"] == "ok"
    (shown,) = [one["content"]["data"] for one in messages if one["msg_type"] == "display_data"]
    assert shown["text/plain"] == "Note: Skipped <b>."
    assert "Skipped &lt;b&gt;." in shown["text/html"]
