"""What a notebook gets. tests/project/test_jupyterlab.py looks at it in a browser."""

import html

import pandas as pd
import pytest
from repos import synthetic_history

import cochange as cc
import perfmodel as pm
from cochange.common.notebook import table_bundle
from cochange.common.pages.report import Report

ODD = "lib/[c] *.py"


@pytest.fixture(scope="module")
def history():
    return synthetic_history([["a.py", "b.py"], ["b.py", ODD], ["lib/a.py", "lib/c x.py"]] * 4)


def test_a_table_shows_its_sentences_columns_units_and_notes():
    losses = pm.find_losses("example:zendnn")
    shown = html.unescape(table_bundle(losses.head(1))["text/html"])
    assert type(losses) is pd.DataFrame
    assert losses.loc[0, "evidence"] in shown and "could be judged" in shown
    assessed = table_bundle(pm.explain_calls("example:zendnn"))["text/html"]
    assert "<th>seconds_lost</th>" in assessed and "intensity in FLOP/byte" in assessed
    assert assessed.count("<tr>") < 15


def test_other_tables_are_left_alone_and_text_stays_text():
    table = pd.DataFrame({"<b>": ["<img src=x>" * 20]})
    assert table_bundle(table) is None
    table.attrs["notes"] = ("<img src=y>",)
    assert "<img" not in table_bundle(table)["text/html"]


def test_a_report_is_a_link_from_the_notebook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert 'href="a%20b/index.html"' in Report.of(tmp_path / "a b", [], str)._repr_html_()


def test_a_profile_shows_its_top_functions(tmp_path):
    (tmp_path / "stacks.txt").write_text("main;work 150\nmain 50\n")
    shown = pm.read_profile(tmp_path / "stacks.txt")._repr_html_()
    assert shown.index("75% by itself and 75%") < shown.index("25% by itself and 100%")


@pytest.mark.parametrize("option", ["paths", "include"])
def test_a_table_or_a_column_stands_for_its_paths(history, option):
    table = cc.files(history).query("path in ['a.py', @ODD]")
    for given in (table, table["path"], table.set_index("path")):
        assert set(cc.select(history, **{option: given}).files["path"]) == {"a.py", ODD}


@pytest.mark.filterwarnings("ignore:This history is too short")
def test_a_row_stands_for_its_path_and_a_pair_for_both(history):
    row = cc.files(history).query("path == 'b.py'").iloc[0]
    assert set(cc.pairs(history, of=row)["file_b"]) == {"a.py", ODD}
    pair = cc.pairs(history, of="a.py")
    assert cc.suggest(history, pair).equals(cc.suggest(history, ["a.py", "b.py"]))


def test_what_holds_no_paths_is_refused(history):
    with pytest.raises(cc.CochangeError, match="a table with no column path"):
        cc.suggest(history, cc.authors(history))
    with pytest.raises(cc.CochangeError, match="wants paths, and got a value of type int"):
        cc.select(history, paths=cc.hotspots(history)["commits"])
    with pytest.warns(cc.CochangeWarning, match="No file is left. There is no file c.py"):
        cc.select(history, paths="c.py")


def test_a_finding_leads_to_its_calls():
    calls = pm.read_calls("example:zendnn")
    for by in (None, "phase"):
        row = pm.find_losses(calls, by=by).iloc[1]
        behind = pm.explain_calls(calls, finding=row)
        assert behind["seconds_lost"].sum() == pytest.approx(row["seconds_lost"])
    with pytest.raises(cc.CochangeError, match="not one of these calls"):
        pm.explain_calls(calls.head(300), finding=pm.find_losses(calls).head(1))


def test_the_map_hands_back_a_file_a_pair_and_a_cluster(history):
    view = cc.explore(history, file="./b.py")
    assert view.selected == "b.py" and set(view.table["file_b"]) == {"a.py", ODD}
    view.selected = view.table.query("file_b == 'a.py'")
    assert view.selected == ("b.py", "a.py") and len(view.table) == 4
    cluster = next(name for name in view._map["clusters"] if name.startswith("lib"))
    view._shown = {"cluster": cluster, "zoom": 2}  # as the browser does
    assert view.selected == {"cluster": cluster} and view._shown["zoom"] == 2
    assert view.table["file_a"].tolist() == ["lib/a.py"]
    with pytest.raises(cc.CochangeError, match="There is no file"):
        view.selected = "d.py"
    view.selected = None
    assert len(view.table) == 3 and view._shown is None


def test_a_frame_gives_its_lines_and_its_file_on_the_map(history, tmp_path):
    stacks = "main (a.py:1);work (b.py:1) 150\nmain (a.py:1) 50\n"
    (tmp_path / "stacks.txt").write_text(stacks)
    flame, files = pm.explore(tmp_path / "stacks.txt", history), cc.explore(history)
    flame.link(files)
    for given in ("work", "b.py:work", flame.table.iloc[0]):
        flame.selected = None
        assert files.selected is None
        flame.selected = given
        assert (flame.selected, files.selected) == ("b.py:work", "b.py")
        assert flame.table["share"].tolist() == [0.75]


def test_the_roofline_hands_back_the_calls_of_a_finding():
    view, worst = pm.explore("example:zendnn"), pm.find_losses("example:zendnn").iloc[0]
    view.selected = worst
    assert view.selected == {"finding": worst["finding"]}
    assert view.table["seconds_lost"].sum() == pytest.approx(worst["seconds_lost"])
    with pytest.raises(cc.CochangeError, match="Give explore the history too"):
        view.link(cc.explore(synthetic_history([["a.py", "b.py"]] * 4)))
