"""Go's packages, Rust's crates and JavaScript's indexes, in synthetic repositories."""

import pytest

import cochange as cc

LAYERS = 'layers = ["log/", "internal/"]\n'


def go(package, *imported, uses="", module="example.org/app"):
    imports = "".join(f'import "{module}/{name}"\n' for name in imported)
    return f"package {package}\n\n{imports}\n{uses}\n"


@pytest.fixture
def app(repo):
    files = {
        "go.mod": "module example.org/app\n",
        "log/event.go": go("log", "internal/wire", uses="type Event wire.Frame"),
        "log/level.go": go("log", uses="type Level int"),
        "internal/wire/frame.go": go("wire", uses="type Frame int"),
        "internal/ack/ack.go": go("ack", "log", uses="var a log.Event"),
    }
    return repo, repo.commit(files=files)


def test_internal_is_no_module(app):
    repo, _ = app
    assert cc.structure(repo).empty
    repo.commit(files={"log/text/text.go": go("text", "internal/ack")})
    assert set(cc.structure(repo)["source_module"]) == {"log/", "internal/ack/"}


def test_one_import_of_a_package_is_one_row_and_stays_the_same_import(app):
    repo, _ = app
    repo.commit(files={"cochange.toml": LAYERS})
    using_both = go("ack", "log", uses="var a log.Event\nvar b log.Level")
    repo.write("internal/ack/ack.go", using_both)
    assert not cc.check(repo, reviewers=0).attrs["structure"]
    level = go("log", uses="type Level int8")
    repo.commit(files={"internal/ack/ack.go": using_both, "log/level.go": level})
    rows = cc.structure(repo)[["source", "target", "cut"]].values.tolist()
    assert rows == [["internal/ack/ack.go", "log/level.go", True]]
    repo.write("internal/ack/new.go", using_both)
    repo.git("add", ".")
    assert len(cc.check(repo, reviewers=0).attrs["structure"]) == 1


def test_an_import_is_older_than_its_modules_name(app):
    repo, first = app
    renamed = go("ack", "log", uses="var a log.Event", module="example.org/app/v2")
    files = {"go.mod": "module example.org/app/v2\n", "internal/ack/ack.go": renamed}
    repo.commit(files={**files, "cochange.toml": LAYERS})
    assert cc.structure(repo)["since"].tolist() == [first]


def test_an_import_is_older_than_its_edition_and_its_crates_folder(repo):
    body = "".join(f"pub fn step_{n}() {{}}\n" for n in range(9))
    files = {"src/lib.rs": "mod ir;\nmod gen;\n", "src/ir/item.rs": body}
    first = repo.commit(files={**files, "src/gen/out.rs": "use ir::item::Item;\n" + body * 2})
    repo.commit(files={"src/gen/out.rs": "use crate::ir::item::Item;\n" + body * 2})
    repo.git("mv", "src", "core")
    repo.commit(files={"cochange.toml": 'layers = ["ir/", "gen/"]\n'})
    assert cc.structure(repo)["since"].tolist() == [first]


def test_an_import_is_as_old_as_its_name_through_an_index(repo):
    files = {"cache/index.ts": "export * from './Old'\nexport * from './Null'\n"}
    files |= {"cache/Old.ts": "export class Old {}\n", "cache/Null.ts": "export class Null {}\n"}
    repo.commit(files={**files, "utils/a.ts": "import { Old } from '../cache'\n"})
    added = repo.commit(files={"utils/a.ts": "import { Old, Null } from '../cache'\n"})
    repo.commit(files={"utils/a.ts": "import { Null } from '../cache/Null'\n"})
    repo.commit(files={"cochange.toml": 'layers = ["cache/", "utils/"]\n'})
    assert cc.structure(repo)["since"].tolist() == [added]


@pytest.mark.parametrize(
    ("old", "is_the_same"),
    [
        ("example.org/tool/log", True),
        ("example.org/app/internal/log", False),
        ("go.uber.org/zap/log", False),
    ],
    ids=["before go.mod", "a namesake of ours", "another's"],
)
def test_an_import_in_nearly_the_same_words_is_the_same(repo, old, is_the_same):
    files = {"log/event.go": go("log", uses="type Event int"), "go.mod": "module example.org/app\n"}
    first = repo.commit(files={**files, "internal/ack.go": f'package ack\n\nimport "{old}"\n'})
    second = repo.commit(files={"internal/ack.go": go("ack", "log"), "cochange.toml": LAYERS})
    assert cc.structure(repo)["since"].tolist() == [first if is_the_same else second]


def test_an_import_is_older_than_its_namespace(repo):
    def files(name):
        return {
            "log/Event.php": f"<?php\nnamespace {name}\\Log;\nclass Event {{}}\n",
            "internal/Ack.php": f"<?php\nnamespace {name};\n\nuse {name}\\Log\\Event;\n",
        }

    first = repo.commit(files=files("App3"))
    repo.commit(files={**files("App4"), "cochange.toml": LAYERS})
    assert cc.structure(repo)["since"].tolist() == [first]


@pytest.mark.parametrize(
    ("name", "plugin", "is_ours"),
    [("types", "", False), ("yaml", "from .other import x\n", False), ("own", "", True)],
    ids=["standard", "of a namespace package", "on the path"],
)
def test_a_bare_name_is_no_module_of_a_plugins_folder(repo, name, plugin, is_ours):
    core = {"core/__init__.py": "", "core/text.py": f"import {name}\n"}
    repo.commit(files={**core, f"plugins/{name}.py": f"import core.text\n{plugin}"})
    assert (len(cc.structure(repo)) > 0) == is_ours


def test_an_import_is_older_than_a_move_that_git_does_not_see(repo):
    def files(folder, word):
        body = "".join(f"export const {word}{n} = {n};\n" for n in range(20))
        return {
            f"{folder}/store.ts": f'import {{ a }} from "../lib/delta";\n{body}a(1);\n',
            "lib/delta.ts": f'import {{ b }} from "../{folder}/store";\nb(1);\n',
        }

    first = repo.commit(files=files("old", "before"))
    repo.commit(files={"old/store.ts": None, **files("new", "quite_different_and_far_longer_")})
    assert "R" not in repo.git("show", "--format=", "--name-status")
    assert cc.structure(repo)["since"].tolist() == [first] * 2


@pytest.mark.parametrize("is_split", [True, False], ids=["split", "copied"])
def test_an_import_is_older_than_the_split_of_its_file(repo, is_split):
    kept, moved = ("".join(f"{name}_value_{n} = {n}\n" for n in range(60)) for name in "ab")
    routes = {"routes/__init__.py": "", "routes/kinds.py": "import search.all\n"}
    whole = {"search/__init__.py": "", "search/all.py": f"import routes.kinds\n{kept}{moved}"}
    first = repo.commit(files=routes | whole)
    rest = kept if is_split else f"{kept}{moved}x = 1\n"
    parts = {"search/all.py": rest, "search/part.py": f"import routes.kinds\n{moved}"}
    later = repo.commit(files=parts, days=30)
    since = cc.structure(repo).set_index("source")["since"]
    assert since["search/part.py"] == (first if is_split else later)


def test_a_layer_without_source_is_named(repo):
    files = {"a.py": "", "examples/b.py": "import a\n"}
    repo.commit(files={**files, "cochange.toml": 'layers = ["/a.py", "examples/"]\n'})
    notes = " ".join(cc.structure(repo).attrs["notes"])
    assert "The layer examples/ holds no source code" in notes
