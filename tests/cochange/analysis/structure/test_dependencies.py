import grimp
import pytest
from places import ROOT

from cochange.code.imports import Imports
from cochange.common.notes import collected

# path: (its text, its firm imports as "target:line" or "target:line:kind")
FILES = {
    "p/__init__.py": ("", ""),
    "p/a.py": (
        '"""Text\nimport p.b\n"""\nfrom p import b, \\\n  c\nif TYPE_CHECKING:\n    import p.d\n'
        "else:\n    from . import e\nclass A:\n    def f(\n        self,\n    ):\n"
        "        s = '''\n'''\n        from p.f import x\ntry: from p import name\nexcept: pass",
        "p/b.py:4 p/c.py:4 p/d.py:7:type p/e.py:9 p/f.py:16:deferred p/__init__.py:17",
    ),
    **dict.fromkeys([f"p/{name}.py" for name in "bcdef"] + ["p/b.pyi"], ("", "")),
    "w/tsconfig.json": ('{/* x */ "compilerOptions": {"paths": {"@/*": ["./*"],},},}', ""),
    "w/a.ts": (
        "/*\n*/\nimport {\n type B,\n} from './b'\nimport {type C, c} from '@/c'\n"
        "const d = () => import('./d')\nimport 'util'\nexport type {E} from './e'",
        "w/b.ts:3:type w/c.ts:6 w/d.ts:7:deferred w/e.ts:9:type",
    ),
    **dict.fromkeys([f"w/{name}.ts" for name in [*"bcde", "util"]], ("", "")),
    "w/make.ts": (
        "const text = `\nimport {b} from './b'\n` + \"import './c'\"\nrequire('./d')",
        "w/d.ts:4",
    ),
    "n/A.cs": ("class A {\n Part p;\n void F() { if (p) {} } }", "n/x/Part.cs:2"),
    "n/x/Part.cs": ("partial class Part {}", ""),
    "n/x/Part.More.cs": ("partial class Part {}", ""),
    "n/Kind.cs": ("class Kind { void F() { if (this is Kind k) {} } }", ""),
    "n/y/B.cs": ("namespace Y;\nclass B { class Kind {} Kind k; }", ""),
    "n/C.cs": ("class C { int Part { get; } int F() => Part; }\nenum E {\n Kind,\n}", ""),
    "s/Core/Core.csproj": ("<Project/>", ""),
    "s/Core/Low.cs": ("class Low { int High; }", ""),
    "s/App/App.csproj": (
        '<Project><ProjectReference Include="..\\Core\\Core.csproj"/></Project>',
        "",
    ),
    "s/App/High.cs": ("class High { Low low; }", "s/Core/Low.cs:1"),
    "q/check.rs": ("#[cfg(test)]\npub(crate) mod tests {\n use crate::Limit;\n}", ""),
    "k/Tools.kt": ("package k\nfun String(a: Int) = 1\nfun multi() = 2\nfun other() = 3", ""),
    "k/A.kt": ("package k\nclass A(multi: String) {\n val b = other()\n}", "k/Tools.kt:3"),
    "k/B.java": ("package k;\ninterface B { String multi(); }", ""),
    "lib/shop/extensions/sql.rb": ("module Shop\n  class Fault; end\nend", ""),
    "lib/shop/till.rb": ("module Shop\n  Fault = Class.new\n  raise Fault\nend", ""),
    "lib/shop/context/kinds.rb": ("module Shop\n  class Gift; end\nend", ""),
    "app/wrap.rb": ("Shop::Gift", "lib/shop/context/kinds.rb:1"),
    "lib/shop.rb": ("module Shop; end", ""),
    "app/sale.rb": ("Shop::Far\nShop.open", "lib/shop/far.rb:1 lib/shop.rb:2"),
    "q/lib.rs": (
        "pub use config::{Limit};\npub use crate::time::*;\npub struct Own;",
        "q/config.rs:1 q/time.rs:2",
    ),
    "q/config.rs": ("pub struct Limit;", ""),
    "q/time.rs": ("pub struct Clock;", ""),
    "q/net/mod.rs": ("use crate::Clock;", "q/time.rs:1"),
    "q/net/path.rs": (
        "use crate::Limit;\nuse super::Clock;\nuse crate::Own;",
        "q/config.rs:1 q/time.rs:2 q/lib.rs:3",
    ),
    "c/a.c": ('/*\n*/\n#include <errno.h>\n#include "b.h"', "c/b.h:4"),
    **dict.fromkeys(["c/b.h", "compat/errno.h"], ("", "")),
    "g/go.mod": ("module m", ""),
    "g/a.go": ('package a\nimport (\n"fmt"\n"m/s"\n)\nvar x = s.Two()', "g/s/two.go:4"),
    "g/s/one.go": ("package s\nfunc One() {}", ""),
    "g/s/two.go": ("package s\nfunc Two() {}", ""),
    "r/core/Cargo.toml": ('[package]\ncategories = ["web"]\nname = "kit-core"', ""),
    "r/core/src/lib.rs": ("pub mod reply;\nmacro_rules! m { () => { kit::f() } }", ""),
    "r/core/src/reply.rs": ("#[cfg(test)]\nmod tests {\n use crate::X;\n}", ""),
    "r/kit/Cargo.toml": (
        "[package]\nname = 'kit'\n[dependencies]\nbase = { package = 'kit-core' }",
        "",
    ),
    "r/kit/src/lib.rs": ("\nuse base::reply::Reply;", "r/core/src/reply.rs:2"),
    "h/A.php": (
        "<?php\nnamespace App\\Web;\nuse App\\Data\\{Store as S, Row};\nuse App\\Data;\n"
        "require __DIR__ . '/boot.php';\n/** @var Row */\nclass A extends Near {\n use Helps;\n"
        " function f(S $s) { $s->Far; 'Far'; new Data\\Query; \\App\\top(); } }",
        "h/Store.php:3 h/Row.php:3:type h/boot.php:5 h/Near.php:7 h/Helps.php:8 h/Query.php:9 "
        "h/top.php:9",
    ),
    **{
        f"h/{name}.php": (f"<?php namespace App\\{space}; {kind} {name} {{}}", "")
        for space, kind, names in [
            ("Data", "class", "Store Row Query"),
            ("Web", "trait", "Near Far Helps"),
        ]
        for name in names.split()
    },
    "h/top.php": ("<?php namespace App;\nfunction top() {}", ""),
    "h/boot.php": ("", ""),
    "lib/shop/cart.rb": (
        "require 'json'\nrequire 'shop/tax'\nrequire_relative 'price'\nmodule Shop\n"
        "  autoload :Pay, 'shop/pay'\n  class Cart < Base\n    # Far\n    X = <<~TEXT\n      Far\n"
        "    TEXT\n    def f = Items::LineItem::MAX\n  end\nend",
        "lib/shop/tax.rb:2 lib/shop/price.rb:3 lib/shop/pay.rb:5:deferred lib/shop/base.rb:6 "
        "app/line_item.rb:11",
    ),
    "lib/shop/base.rb": ("module Shop\n  class Base; end\nend", ""),
    "lib/shop/far.rb": ("class Shop::Far; end", ""),
    "lib/base.rb": ("class Base; end", ""),
    "app/line_item.rb": ("module Shop\n  module Items\n    class LineItem; end\n  end\nend", ""),
    **dict.fromkeys([f"lib/shop/{name}.rb" for name in ("tax", "price", "pay", "json")], ("", "")),
}


def graph_of(texts):
    return Imports({path: text.encode() for path, text in texts.items()})


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_firm_imports(line_end):
    graph = graph_of({path: text.replace("\n", line_end) for path, (text, _) in FILES.items()})
    for path, (_, expected) in FILES.items():
        found = {
            f"{one.target}:{one.line}:{one.kind}".removesuffix(":plain")
            for one in graph.dependencies(path)
        }
        assert found == set(expected.split()), path


@pytest.mark.parametrize(
    "script",
    [
        "texts = __import__('texts')",
        "import texts",
        "spec_from_file_location('x', os.path.join(here, 'texts.py'))",
        "def load(name): return import_module(name)\nload('texts')",
    ],
)
def test_a_script_loads_its_sibling(script):
    graph = graph_of({"app/__init__.py": "", "app/texts.py": "", "app/run.py": script})
    assert graph.of("app/run.py") == {"app/texts.py"}


def test_a_broken_manifest_is_named():
    with collected() as notes:
        graph_of({"Cargo.toml": "[package", "src/lib.rs": "use a::b;"}).of("src/lib.rs")
    assert [note.text.split()[0] for note in notes] == ["Cargo.toml"]


def test_our_own_imports_agree_with_import_linter():
    paths = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (ROOT / "cochange").rglob("*.py")
    }
    module_of = {str(path): module for module, path in paths.items()}
    graph = Imports({str(path): path.read_bytes() for path in paths.values()})
    theirs = grimp.build_graph("cochange", cache_dir=None, exclude_type_checking_imports=True)
    for module in theirs.modules:
        ours = [one for one in graph.dependencies(str(paths[module])) if one.kind != "type"]
        expected = theirs.find_modules_directly_imported_by(module) - {module}
        assert {module_of[one.target] for one in ours} == expected, module
