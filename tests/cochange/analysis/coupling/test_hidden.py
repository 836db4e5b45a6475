import pytest
from repos import Repo

import cochange as cc
from cochange.analysis.coupling.hidden import explain_pairs, label_pairs
from cochange.code.imports import Imports
from cochange.reshape.imports import with_imports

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
    "j/org/a/Shadowed.java": (
        "package org.a;\nimport static org.x.Near.NONE;\nimport org.x.Far;\nclass S { Far f; }",
        "",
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
    # Re-exports count where a name of the file behind them is used.
    "re/user.ts": ("import { deep } from './all'", "re/all/index.ts re/all/deep.ts"),
    "re/all/index.ts": (
        "export * from './mid'\nexport { idle } from './idle'",
        "re/all/mid.ts re/all/idle.ts",
    ),
    "re/all/mid.ts": ("export type { T } from './deep'", "re/all/deep.ts"),
    "re/all/deep.ts": ("export async function deep() {}", ""),
    "re/global.d.ts": ("declare var __DEV__: boolean", ""),
    "re/flagged.ts": ("if (__DEV__) {}", "re/global.d.ts"),
    "re/all/idle.ts": ("export const idle = 1", ""),
    "py/user.py": ("import top\ntop.Deep()", "py/top/__init__.py py/top/deep.py"),
    "py/top/__init__.py": (
        "from .mid import *\nfrom .idle import f",
        "py/top/mid.py py/top/idle.py",
    ),
    "py/top/mid.py": ("from .deep import *", "py/top/deep.py"),
    "py/top/deep.py": ("class Deep: pass", ""),
    "py/top/idle.py": ("def f(): pass", ""),
    "r2/src/lib.rs": ("pub use self::deep::Deep;", "r2/src/deep.rs"),
    "r2/src/deep.rs": ("pub struct Deep;", ""),
    "r2/src/user.rs": ("use crate::Deep;", "r2/src/lib.rs r2/src/deep.rs"),
    "c2/user.c": ('#include "all.h"\nint x = DEEP;', "c2/all.h c2/deep.h"),
    "c2/all.h": ('#include "deep.h"\n#include "idle.h"', "c2/deep.h c2/idle.h"),
    "c2/deep.h": ("#define DEEP 1", ""),
    "c2/idle.h": ("int idle(void);", ""),
    # Extension modules.
    "ext/__init__.py": ("", ""),
    "ext/api.py": (
        "import math\nfrom ext import _helper, _built, _named, fast",
        "ext/__init__.py ext/mod.c ext/lib.c ext/one.c ext/_named.c ext/fast.pyx",
    ),
    "ext/mod.c": ('#include "lib.c"\nMOD_INIT(_helper) {}', "ext/lib.c"),
    "ext/fast.pyx": (
        'from . cimport types\ncdef extern from "c/y.h": pass',
        "ext/__init__.py ext/types.pxd c/y.h",
    ),
    "setup.py": ("Extension(name='ext._built', sources=['ext/one.c'])", ""),
    **dict.fromkeys(["ext/lib.c", "ext/one.c", "ext/_named.c", "ext/types.pxd"], ("", "")),
    "math.c": ("", ""),
    # Namespaces.
    "cs/A.cs": (
        "using Shop.Data;\nnamespace Shop.Web;\npartial class A { Store s; Root r; Far f; "
        'Other.Named n; string t = "Text"; void F() { s.Tidy(); } }',
        "cs/A2.cs cs/Stores.cs cs/Root.cs cs/Named.cs cs/More.cs",
    ),
    "cs/A2.cs": ("namespace Shop.Web { partial class A {} }", "cs/A.cs"),
    "cs/Stores.cs": ("namespace Shop.Data { public record struct Store(); }", ""),
    "cs/More.cs": ("namespace Shop.Data; static class M { static void Tidy(this int s) {} }", ""),
    "cs/Root.cs": ("namespace Shop; interface Root {}", ""),
    "cs/Text.cs": ("namespace Shop; enum Text {}", ""),
    "cs/Far.cs": ("namespace Other; class Far {}", ""),
    "cs/Named.cs": ("namespace Other; class Named {}", ""),
    "kt/Main.kt": (
        "package app\nimport lib.shout\nimport org.b.B\nval x = Box(hush()).shout()",
        "kt/Boxes.kt kt/Text.kt j/org/b/B.java",
    ),
    "kt/Boxes.kt": ("package app\ninternal data class Box(val n: Int)", ""),
    "kt/Text.kt": ("package lib\nfun <T> List<T>.shout() = 1", ""),
    "kt/Quiet.kt": ("package lib\nfun hush() = 1", ""),
    "kt/Old.java": ("package app; class Old { Box b; }", "kt/Boxes.kt"),
}


@pytest.fixture(scope="module")
def imports(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("languages"))
    repo.commit(files={path: text for path, (text, _) in FILES.items()})
    return Imports.at_revision(cc.mine(repo))


@pytest.mark.parametrize("path", [path for path, (text, _) in FILES.items() if text])
def test_imports_resolve(imports, path):
    assert imports.of(path) == set(FILES[path][1].split())


def test_an_interface_is_shared_through_a_files_own_header(repo):
    repo.import_commits([["user.c", "impl.c", "api.h"], *[[f"{n}.c"] for n in range(9)]] * 10)
    repo.git("reset", "--hard")
    for path, header in {"user.c": "api.h", "impl.c": "impl.h", "impl.h": "api.h"}.items():
        repo.commit(files={path: f'#include "{header}"'})
    table = cc.hidden(repo)
    assert table["through"][table["label"] == "shared header"].tolist() == ["api.h"]


def test_labels(repo, tmp_path):
    groups = [
        ["client.py", "server.py"],
        ["user.py", "used.py"],
        ["api.h", "api.c"],
        ["calc.py", "tests/test_calc.py"],
        ["one.c", "two.c", "both.h"],
        ["near.c", "far.c"],
        ["p/x.go", "p/y.go"],
        ["model.lua", "view.lua"],
        ["caller.c", "callee.c"],
        ["linux.c", "windows.c"],
        ["schema.py", "schema.ts"],
        ["tests/test_a.py", "tests/test_b.py"],
    ]
    repo.import_commits(groups * 10)
    repo.git("reset", "--hard")
    texts = {
        "user.py": "import used",
        "caller.c": "int f(void) { return work(1); }",
        "callee.c": "int\nwork(int n)\n{\n}",
        "linux.c": "void wake(void) {}\nstatic int poll() {}",
        "windows.c": "void wake(void) { poll(); }",
        "one.c": '#include "both.h"',
        "two.c": '#include "both.h"',
        "near.c": '#include "far.h"',
    }
    for path, text in (texts | {"far.h": ""}).items():
        repo.commit(files={path: text})
    history = cc.mine(repo)
    cc.save(with_imports(history), tmp_path / "saved.cochange")
    table = cc.hidden(history)
    assert table.equals(cc.hidden(cc.mine(tmp_path / "saved.cochange")))
    assert table[["file_a", "label", "through"]].fillna("").values.tolist() == [
        ["client.py", "hidden", ""],
        ["linux.c", "hidden", ""],
        ["far.c", "indirect import", "far.h"],
        ["callee.c", "function call", ""],
        ["one.c", "shared header", "both.h"],
        ["p/x.go", "same package", ""],
        ["api.c", "header and source", ""],
        ["calc.py", "code and its test", ""],
        ["model.lua", "unknown", ""],
        ["schema.py", "unknown", ""],
        ["tests/test_a.py", "two tests", ""],
    ]


def test_only_pairs_worth_acting_on_are_called_hidden(repo):
    ada = "Ada Lovelace <ada@example.org>"
    repo.import_commits(
        [["old_a.py", "old_b.py"]] * 10
        + [
            ["a.py", "b.py"],
            ["known_a.py", "known_b.py"],
            ["examples/a.py", "examples/b.py"],
            (["one/version.py", "two/version.py"], ada, "Release 1.2.3"),
        ]
        * 12,
        days=10,
    )
    history = cc.configure(
        cc.mine(repo), accept=[("known_a.py", "known_b.py")], kinds={"release": "^Release"}
    )
    assert cc.hidden(history)[["file_a", "label"]].values.tolist() == [
        ["a.py", "hidden"],
        ["known_a.py", "accepted"],
        ["one/version.py", "chores only"],
        ["old_a.py", "no longer together"],
        ["examples/a.py", "not product code"],
    ]


def test_sweeps_alone_make_no_hidden_pair(repo):
    sweeps = [["a.py", "b.py", *(f"{turn}_{n}.py" for n in range(10))] for turn in range(12)]
    history = cc.mine(repo.import_commits(sweeps))
    significant = cc.pairs(history).assign(q_value=0.0)
    explained = explain_pairs(history, significant, 30)
    assert label_pairs(history, significant, explained)["label"].tolist() == ["seldom together"]


def test_a_history_without_contents_is_refused(cli, repo, tmp_path):
    repo.commit("a.py")
    cc.save(cc.mine(repo), tmp_path / "saved.cochange")
    done = cli("cochange", "hidden", tmp_path / "saved.cochange")
    assert done.status == 2 and "repository itself" in done.err


@pytest.mark.parametrize(
    ("method", "others", "label"),
    [("PressKey", 0, "function call"), ("Close", 0, "hidden"), ("PressKey", 3, "hidden")],
)
def test_a_go_method_that_few_files_define_ties_them_to_its_callers(repo, method, others, label):
    repo.import_commits([["gui/driver.go", "steps/view.go"], ["a.md"], ["b.md"], ["c.md"]] * 10)
    repo.git("reset", "--hard")
    defines = f"package gui\n\nfunc (d *Driver) {method}(key string) {{}}\n"
    files = {f"other{n}/fake.go": defines for n in range(others)}
    repo.commit(files=files | {"gui/driver.go": defines})
    repo.commit(files={"steps/view.go": f'package steps\n\nfunc f(d Any) {{ d.{method}("q") }}\n'})
    history = cc.mine(repo)
    assert cc.hidden(history)["label"].tolist() == [label]
    assert with_imports(history).imports["kind"].eq("call").any() == (label != "hidden")
