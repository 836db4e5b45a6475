import pytest
from repos import Repo

import cochange as cc
from cochange.analysis.imports import Imports

# path: (its text, what it imports)
FILES = {
    "src/pkg/__init__.py": ("", ""),
    "src/pkg/json.py": ("", ""),
    "src/pkg/b.py": ("", ""),
    "src/pkg/sub/__init__.py": ("from ..b import x", "src/pkg/b.py"),
    "src/pkg/a.py": ('"""\nimport pkg.b\n"""\nimport json  # import pkg.b\n', ""),
    "src/pkg/c.py": (
        "def f():\r\n    from . import (\r\n a as z, # )\r\n b)\r\n",
        "src/pkg/__init__.py src/pkg/a.py src/pkg/b.py",
    ),
    "tool.py": (
        "\ufeffimport os, pkg.b as b\nprint 'old'\nimportlib.import_module('pkg.a')",
        "src/pkg/a.py src/pkg/b.py",
    ),
    "include/lib/x.h": ("", ""),
    "c/y.h": ("", ""),
    "other/y.h": ("", ""),
    "c/k.cu": (
        '/*\n#include "../other/y.h"\n*/\n#  include <lib/x.h>\n#include "y.h"',
        "include/lib/x.h c/y.h",
    ),
    "web/tsconfig.json": ('{"compilerOptions": {"paths": {"@app/*": ["./src/*"]}}}', ""),
    "web/src/u/index.ts": ("export * from '../v.js'", "web/src/v.ts"),
    "web/src/v.ts": ("// import './u'\nconst url = 'http://x'; require('./w')", "web/src/w.js"),
    "web/src/w.js": (
        "import {\n a } from \"@app/u\"; import React from 'react'",
        "web/src/u/index.ts",
    ),
    "j/org/a/A.java": (
        "package org.a;\nimport static org.b.B.f;\nimport org.c.*;\n"
        "class A { Near n; C c; /* Far */ }",
        "j/org/b/B.java j/org/c/C.java j/org/a/Near.java",
    ),
    **dict.fromkeys(
        [
            "j/org/b/B.java",
            "j/org/c/C.java",
            "j/org/c/D.java",
            "j/org/a/Near.java",
            "j/org/a/Far.java",
        ],
        ("", ""),
    ),
    "go/go.mod": ("module example.org/m\n", ""),
    "go/main.go": (
        'package main\nimport (\n "fmt"\n s "example.org/m/store"\n)',
        "go/store/a.go go/store/b.go",
    ),
    **dict.fromkeys(["go/store/a.go", "go/store/b.go", "go/fmt/f.go"], ("", "")),
    "rs/Cargo.toml": ('[package]\nname = "my-lib"\n', ""),
    "rs/src/lib.rs": ("pub mod net;\n// mod b;", "rs/src/net/mod.rs"),
    "rs/src/net/mod.rs": ("mod tcp;", "rs/src/net/tcp.rs"),
    "rs/src/net/tcp.rs": (
        "use crate::{a::{X, Y as Z}, b};\nfn f<'a>() { super::g() }",
        "rs/src/a.rs rs/src/b.rs rs/src/net/mod.rs",
    ),
    **dict.fromkeys(["rs/src/a.rs", "rs/src/b.rs"], ("", "")),
    "rs/tests/t.rs": ("use my_lib::a::X;", "rs/src/a.rs"),
}


@pytest.fixture(scope="module")
def imports(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("languages"))
    repo.commit(files={path: text for path, (text, _) in FILES.items()})
    return Imports(cc.mine(repo))


@pytest.mark.parametrize("path", [path for path, (text, _) in FILES.items() if text])
def test_imports_resolve(imports, path):
    assert imports.of(path) == set(FILES[path][1].split())


def test_labels(repo):
    groups = [
        ["client.py", "server.py"],
        ["user.py", "used.py"],
        ["api.h", "api.c"],
        ["calc.py", "tests/test_calc.py"],
        ["one.c", "two.c", "both.h"],
        ["near.c", "far.c"],
        ["p/x.go", "p/y.go"],
        ["model.rb", "view.rb"],
    ]
    repo.import_commits(groups * 10)
    repo.git("reset", "--hard")
    texts = {
        "user.py": "import used",
        "one.c": '#include "both.h"',
        "two.c": '#include "both.h"',
        "near.c": '#include "far.h"',
    }
    for path, text in (texts | {"far.h": ""}).items():
        repo.commit(files={path: text})
    assert cc.hidden(cc.mine(repo))[["file_a", "label", "through"]].fillna("").values.tolist() == [
        ["client.py", "hidden", ""],
        ["far.c", "indirect import", "far.h"],
        ["one.c", "shared header", "both.h"],
        ["p/x.go", "same package", ""],
        ["api.c", "header and source", ""],
        ["calc.py", "code and its test", ""],
        ["model.rb", "unknown", ""],
    ]


def test_a_history_without_contents_is_refused(cli):
    done = cli("cochange", "hidden", "example:flexflow")
    assert done.status == 2 and "repository itself" in done.err
