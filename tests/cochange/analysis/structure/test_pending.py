import json

import pytest

import cochange as cc

pytestmark = pytest.mark.filterwarnings("ignore:This history is too short")


@pytest.fixture
def project(repo):
    repo.commit(
        files={
            "cochange.toml": 'layers = ["ui/", "base/"]',
            "ui/page.py": "import base.log\nimport app.a\n",
            "ui/form.py": "import ui.page\nvalue = 'something to tell the file by'\n",
            "base/log.py": "",
            "base/old.py": "import ui.form\n",
            "app/a.py": "from . import b",
            "app/b.py": "from . import c",
            "app/c.py": "",
        }
    )
    return repo


def found(repo, **options):
    table = cc.check(repo, reviewers=0, **options)
    return [(one["problem"], one["source"]) for one in table.attrs["structure"]]


def test_a_new_cycle_fails_in_every_format(cli, project):
    project.write("app/c.py", "\nfrom . import a")
    done = cli("cochange", "check", project)
    assert done.status == 1
    assert (
        "app/c.py:2 imports app/a.py: it closes the cycle app/c.py → app/a.py → app/b.py"
        in done.out
    )
    assert (
        "::error file=app/c.py,line=2" in cli("cochange", "check", project, "--format=github").out
    )
    assert "closes the cycle" in cli("cochange", "check", project, "--format=json").err
    sarif = json.loads(cli("cochange", "check", project, "--format=sarif").out)
    assert [one["level"] for one in sarif["runs"][0]["results"]] == ["error"]
    assert cli("cochange", "check", project, "--no-structure").status == 0
    assert found(project, staged=True) == []


def test_the_first_problem_of_a_project_without_layers(repo):
    repo.commit(files={"a.py": "import b\n", "b.py": "x = 1\n"})
    repo.write("b.py", "import a\n")
    assert found(repo) == [("cycle", "b.py")]


def test_a_new_file_against_the_layers(project):
    project.git("checkout", "-qb", "topic")
    project.commit(files={"base/new.py": "import ui.page", "base/test_new.py": "import ui.page"})
    assert found(project, base="main") == [("layer", "base/new.py")]


def test_what_was_there_fails_nothing_even_when_renamed(project):
    project.git("mv", "base/old.py", "base/older.py")
    project.write("app/c.py", "def f():\n    from . import a")
    assert found(project) == []


def test_a_move_can_break_the_layers(project):
    project.git("mv", "ui/form.py", "base/form.py")
    assert found(project) == [("layer", "base/form.py")]
