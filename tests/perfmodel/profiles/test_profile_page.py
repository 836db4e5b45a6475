"""The flame graph's data, and the page of a profile in a browser."""

import pandas as pd
import pytest

import perfmodel as pm
from perfmodel.link.profiled.table import LinkedProfile
from perfmodel.views.flame import flame_data, flame_html

LOAD = "_find_and_load (<frozen importlib._bootstrap>:1);_load (<frozen importlib._bootstrap>:2)"
HOSTILE = "</script><img src=x onerror=alert`1`>"
STACKS = f"""\
main (app/run.py:3);solve (app/model.py:7);solve (app/model.py:8);dot (app/maths.py:2) 40
main (app/run.py:3);solve (app/model.py:9) 20
main (app/run.py:4);save (app/run.py:9);dot (app/maths.py:2) 10
main (app/run.py:1);{f"{LOAD};<module> (lib.py:1);" * 30}setup (lib.py:5) 25
main (app/run.py:5);{HOSTILE} (app/run.py:20) 5
"""


def branches(data, amounts):
    names = []
    for parent, function in zip(data["boxes"]["parent"], data["boxes"]["function"], strict=True):
        names.append(
            (names[parent] + ";" if parent >= 0 else "") + data["functions"]["name"][function]
        )
    return dict(zip(names, amounts, strict=True))


def test_boxes_merge_recursion_and_keep_each_functions_lines(read):
    data = flame_data(LinkedProfile(read(STACKS), None))
    boxes = branches(data, data["boxes"]["amount"])
    assert (boxes["main;solve;dot"], boxes["main;(import);<module>"]) == (40, 25)
    solve = data["functions"]["name"].index("solve")
    assert data["functions"]["lines"][solve] == [[7, 0, 40], [8, 0, 40], [9, 20, 20]]


def test_a_change_is_matched_across_folders_and_renames(read):
    old = LinkedProfile(read("main (/a/m.py:1);f (/a/m.py:5) 3\nmain (/a/m.py:2);gone 2\n"), None)
    new = LinkedProfile(read("main (/b/m.py:4);g (/b/n.py:1) 9\n"), None)
    data = flame_data(new, before=old, renamed={("/a/m.py", "f"): ("/b/n.py", "g")})
    assert branches(data, data["before"]["amount"]) == {"main": 5, "main;g": 3, "main;gone": 2}
    assert branches(data, data["boxes"]["amount"]) == {"main": 9, "main;g": 9, "main;gone": 0}


def test_the_graph_charges_callers_as_the_table_does(recordings, history):
    profile = pm.read_profile(recordings / "python.folded")
    data = flame_data(LinkedProfile(profile, history, charge_callers=True))
    boxes = data["boxes"]
    leaves = [one for at, one in enumerate(boxes["function"]) if at not in boxes["parent"]]
    assert {data["functions"]["file"][leaf][:4] for leaf in leaves} == {"app/", "(unk"}  # no frames


def test_the_note_on_hot_files_is_the_same_whatever_a_row_is(recordings, history):
    told = set()
    for by in ("file", "function", "line", "person"):
        notes = pm.link_profile(recordings / "python.folded", history, by=by).attrs["notes"]
        told.add(tuple(note for note in notes if note.startswith("Hot")))
    assert len(told) == 1 and told != {()}


def test_report_writes_a_profiles_page(cli, recordings, demo, tmp_path):
    recording = recordings / "lines.perf.txt"
    done = cli("perfmodel", "report", recording, "--repo", demo, "-o", tmp_path / "out")
    assert "demo::Grid::sweep in src/grid.cpp takes 47% itself. Ask Ada Lovelace." in done.out
    assert pd.read_csv(tmp_path / "out/tables/lines.csv").loc[0, "line"] == 6
    refused = cli("perfmodel", "report", recording, "--phase", "x", "-o", tmp_path / "other")
    assert refused.status == 2 and "not for a profile" in refused.err


def box(page, name):
    return page.locator(".flame-box").get_by_text(name, exact=True).first


@pytest.fixture
def page(read, tmp_path, browse):
    return browse(pm.report(read(STACKS, rate=100), tmp_path / "out").page)


@pytest.mark.slow
def test_pointing_zooming_searching_and_going_back(page):
    whole = box(page, "all").bounding_box()
    assert box(page, "solve").bounding_box()["width"] == pytest.approx(0.6 * whole["width"], abs=1)
    assert page.locator(".flame-boxes").bounding_box()["height"] <= 6 * whole["height"]
    box(page, "solve").hover()
    assert "solve in app/model.py\n600 ms, 60.0%" in page.inner_text(".flame-about")
    box(page, "solve").click()
    assert box(page, "solve").bounding_box()["width"] == whole["width"]
    page.reload()
    assert not box(page, "save").count()
    page.go_back()
    box(page, "save").wait_for()
    page.fill(".flame input", "DOT")
    assert page.inner_text(".flame-found") == "1 function, in boxes with 50.0% of the profile"
    page.locator("#functions a").get_by_text(HOSTILE).click()
    page.wait_for_function("document.querySelector('.flame-found').innerText.includes(' 5.0%')")


@pytest.mark.slow
def test_the_keyboard_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.focus(".flame-window")
    for key in ["ArrowDown", "ArrowDown", "ArrowRight", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    assert page.evaluate("location.hash") == "#frame=app%2Frun.py%3Asave"
    page.keyboard.press("Escape")
    assert page.inner_text(".flame-current") == "main"
    page.keyboard.type("/setup\n")
    assert page.inner_text(".flame-current") == "setup"
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.slow
def test_a_change_shows_both_sides(read, tmp_path, browse):
    old = LinkedProfile(read("main;slow 10\nmain;gone 30\n"), None)
    new = LinkedProfile(read("main;slow 90\n"), None)
    html = flame_html(flame_data(new, before=old))
    (tmp_path / "change.html").write_text(f"<meta charset=utf-8>{html}", encoding="utf-8")
    page = browse(tmp_path / "change.html")
    box(page, "slow").hover()
    assert "10 samples → 90 samples (+80 samples)" in page.inner_text(".flame-about")
    assert "flame-more" in box(page, "slow").get_attribute("style")
    page.click(".flame-flip")
    assert "flame-less" in box(page, "gone").get_attribute("style")
