"""The live views and the results in a real JupyterLab, as a reader uses them."""

import nbformat
import pytest
from lab import started_lab
from nbconvert import HTMLExporter

pytestmark = pytest.mark.slow

CELLS = {
    "start": "import cochange as cc, pandas as pd, perfmodel as pm\n"
    "zendnn = cc.mine('example:zendnn')",
    "map": "files = cc.explore(zendnn)\nfiles",
    "roofline": "calls = pm.explore('example:zendnn', zendnn)\ncalls.link(files)\ncalls",
    "flame": "flame = pm.explore('example:numpy', 'example:numpy')\nflame",
    "series": "series = pm.explore('example:numpy-bench')\nseries",
    "losses": "pm.find_losses('example:zendnn')",
    "unshown": "losses = pm.find_losses('example:zendnn')",
    "foreign": "pd.DataFrame({'text': ['word ' * 40]})",
    "profile": "pm.read_profile('example:numpy')",
    "progress": "import time\nfrom cochange.common.progress import progress\n"
    "for _ in progress(range(3), what='Waiting', unit='turns'):\n    time.sleep(0.8)",
    "warning": "nothing = cc.select(zendnn, include='none/')",
    "typo": "cc.pairs(zendnn, of='src/comon/zendnn.cpp')",
}
VIEWS = ["map", "roofline", "flame", "series"]


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    with started_lab(browser, tmp_path_factory.mktemp("lab")) as lab:
        lab.page.evaluate("""() => new MutationObserver(() => {
            window.sawProgress ||= Boolean(document.querySelector(".jp-OutputArea progress"));
        }).observe(document.body, {childList: true, subtree: true})""")
        lab.run("views.ipynb", *CELLS.values())
        yield lab


def output(lab, name):
    return lab.output(list(CELLS).index(name))


def wait_for(lab, expression, expected):
    """A click reaches the kernel a moment later."""
    for _ in range(50):
        if lab.python(expression) == expected:
            return
        lab.page.wait_for_timeout(100)
    assert lab.python(expression) == expected


def test_results_explain_themselves(lab):
    losses = output(lab, "losses").inner_text()
    assert lab.python("losses.loc[0, 'evidence']")[1:-1] in losses
    assert losses.count("could be judged") == 1
    assert "could be judged" in output(lab, "unshown").inner_text()
    assert "..." in output(lab, "foreign").inner_text()
    assert "with its callees" in output(lab, "profile").inner_text()
    [error] = output(lab, "typo").inner_text().strip().splitlines()
    assert error.startswith("CochangeError: There is no file src/comon")
    assert output(lab, "warning").inner_text().startswith("cell:1: CochangeWarning: No file")
    assert lab.page.evaluate("window.sawProgress")
    assert not output(lab, "progress").inner_text().strip()


@pytest.mark.parametrize("name", VIEWS)
def test_a_live_view_hides_its_picture(lab, name):
    output(lab, name).locator(".cc-live > style").wait_for(state="attached")
    assert output(lab, name).locator("img").is_hidden()


def test_the_map_and_python_move_each_other(lab):
    view = output(lab, "map")
    view.locator("aside a").first.click()
    path = view.locator("aside h3").inner_text()
    wait_for(lab, "files.selected", repr(path))
    assert lab.python("set(files.table['file_a'])") == repr({path})
    partner = lab.python("files.selected", after="files.selected = files.table.loc[0, 'file_b']")
    view.locator("aside h3", has_text=partner[1:-1]).wait_for()


def test_a_box_on_the_roofline_gives_its_calls_and_moves_the_map(lab):
    chart = output(lab, "roofline").locator("svg").first
    chart.scroll_into_view_if_needed()
    box = chart.bounding_box()
    lab.page.mouse.move(box["x"] + 2, box["y"] + 2)
    lab.page.mouse.down()
    lab.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] - 2, steps=3)
    lab.page.mouse.up()
    wait_for(lab, "0 < len(calls.table) < 452", "True")
    slowest = "pm.link_owners(calls.table, zendnn, by='file').loc[0, 'path']"
    output(lab, "map").locator("aside h3", has_text=lab.python(slowest)[1:-1]).wait_for()


def test_a_frame_gives_its_lines(lab):
    box = output(lab, "flame").locator(".flame-box").nth(3)
    name = box.inner_text().split()[0]
    box.click()
    wait_for(lab, "set(flame.table['function'])", repr({name}))
    lab.page.keyboard.press("Home")  # JupyterLab leaves the keys to the view
    wait_for(lab, "flame.selected", "None")


def test_an_event_is_opened_from_python_and_a_benchmark_by_a_click(lab):
    lab.python(after="series.selected = 1")
    view = output(lab, "series")
    view.locator("h3", has_text="Event 1").wait_for()
    link = view.locator("a[href^='#benchmark']").first
    name = link.inner_text()
    link.click()
    wait_for(lab, "set(series.table['benchmark'])", repr({name}))


def test_views_follow_the_dark_theme(lab):
    def paper():
        return lab.page.evaluate("getComputedStyle(document.querySelector('.cc-map')).background")

    assert "255, 255, 255" in paper()
    lab.command("apputils:change-theme", theme="JupyterLab Dark")
    lab.page.wait_for_selector("body[data-jp-theme-light=false]", state="attached")
    assert "23, 25, 28" in paper()


def test_an_export_shows_pictures(lab):
    lab.command("docmanager:save")
    exported, _ = HTMLExporter().from_filename(lab.folder / "views.ipynb")
    assert exported.count('alt="A picture of') == len(VIEWS) and "function mount" not in exported


@pytest.mark.parametrize("trust", ["trusted", "untrusted"])
def test_a_notebook_that_is_opened_with_another_kernel_shows_pictures(lab, trust):
    lab.command("docmanager:save")
    notebook = nbformat.read(lab.folder / "views.ipynb", as_version=4)
    if trust == "untrusted":
        notebook.cells[0].source += "  # which breaks the signature"
    nbformat.write(notebook, lab.folder / f"{trust}.ipynb")
    lab.open(f"{trust}.ipynb")
    for name in VIEWS:
        output(lab, name).locator("img").wait_for()
