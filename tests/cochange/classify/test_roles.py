import pytest

import cochange as cc
from cochange.code.paths import role_by_path


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("src/main/java/org/acme/samples/shop/Owner.java", "code"),
        ("app/src/main/kotlin/com/example/docs/Page.kt", "code"),
        ("src/com/example/vendor/Vendor.java", "code"),
        ("src/main/java/org/acme/test/SplitTest.java", "code"),
        ("src/test/java/com/example/Helper.java", "test"),
        ("app/src/androidTest/java/com/example/Robot.java", "test"),
        ("samples/src/main/java/com/acme/Hello.java", "example"),
        ("derives/build.rs", "other"),
        ("cli/src/commands/build.rs", "code"),
        ("src/pack/_tests/helpers.py", "test"),
        ("build-crate/src/fixtures/packed/_expected.rs", "test"),
        ("codemods/src/__testfixtures__/imports.input.ts", "test"),
        ("src/Fixtures/Loader.php", "code"),
        ("docs/versionhistory.rst", "changelog"),
        ("00-RELEASENOTES", "changelog"),
        ("change-archive.txt", "changelog"),
        ("CHANGELOG_OLD.md", "changelog"),
        ("docs/api/MockCallHistory.md", "docs"),
        ("docs/writing-tests.md", "docs"),
        ("rpm/acme.spec.in", "other"),
        (".github/workflows/tests.yml", "other"),
        ("conformance/compatibility-tests/src/lib.rs", "test"),
        ("example.c", "example"),
        ("src/Acme.Examples.Web/Startup.cs", "example"),
        ("src/Acme.Tests.Integration/Data.cs", "test"),
        ("src/Acme.Web/wwwroot/lib/widgets/widgets.js", "vendored"),
        ("deps/deps.go", "code"),
        ("external/client/client.go", "code"),
        ("deps/lua/src/lapi.c", "vendored"),
        ("app/web/static/jquery-1.7.js", "vendored"),
        ("src/jquery.js", "code"),
        ("www/scripts/lib/mocha-0.9.6.js", "vendored"),
        ("src/it/resources/com/acme/Input.java", "test"),
        ("plugin/src/it/simple/src/main/java/com/acme/App.java", "test"),
        ("src/test-jdk17/java/com/acme/Records.java", "test"),
        ("src/it/strings.js", "code"),
        ("src/xdocs-examples/resources/com/acme/Example1.java", "example"),
        ("src/site/resources/css/site.css", "docs"),
        ("src/site/index.js", "code"),
        ("deps/parser.c", "vendored"),
        ("shop/vendors/models.py", "code"),
        ("gradlew", "vendored"),
        ("test-shrinker/src/main/java/com/example/Main.java", "test"),
        ("metrics/src/main/java/com/acme/ParseBenchmark.java", "example"),
        ("types/ref.test-d.ts", "test"),
        ("Shop.Tests/Orders.cs", "test"),
        ("testing/python/fixtures.py", "test"),
        ("numpy/testing/overrides.py", "code"),
        ("pkg/license.go", "code"),
        ("LICENSE-MIT", "docs"),
        ("internal/docs/render.go", "code"),
        ("docs/conf.py", "docs"),
        ("doc/manual.go", "code"),
        ("docs/examples/hello.go", "example"),
        ("scripts/release.py", "other"),
        (".github/label.js", "other"),
        ("scripts/train.py", "code"),
        ("shop/release.py", "code"),
        ("src/apiSetup.ts", "code"),
        ("setup.py", "other"),
        ("runtime/queries/rust/indents.scm", "other"),
        ("lib/lists.scm", "code"),
        ("vite.config.ts", "other"),
        ("locales/de.json", "translation"),
    ],
)
def test_a_path_suggests_a_role(path, role):
    assert role_by_path(path).name == role


def roles_and_reasons(repo, **options):
    table = cc.files(cc.mine(repo), **options)
    return {row.path: (row.role, row.reason) for row in table.itertuples()}


def test_minified_code_and_qts_translations_are_no_source(repo):
    qt = '<?xml version="1.0"?>\n<!DOCTYPE TS>\n' + "<source>if and for</source>\n" * 9
    files = {"api.js": "if(a)b();" * 900, "long.js": "if(a)b();\n" * 900, "app_nb.ts": qt}
    repo.commit(files=files)
    found = roles_and_reasons(repo)
    assert [found[path][0] for path in files] == ["generated", "code", "translation"]


def test_a_compiled_file_is_generated_and_names_its_source(repo):
    repo.commit("scss/site.scss", "static/site.css", "static/own.css", "a.ts", "a.js", "b.js")
    found = roles_and_reasons(repo)
    assert found["static/site.css"] == ("generated", "it is compiled from scss/site.scss")
    assert found["a.js"] == ("generated", "it is compiled from a.ts")
    assert found["static/own.css"][0] == found["b.js"][0] == "code"


@pytest.mark.parametrize("files", ["a.rl a.c", "a.kpeg a.rb", "a.ry a.rb", "a.pegjs a.js"])
def test_a_parser_is_generated_from_its_grammar(repo, files):
    grammar, parser = files.split()
    repo.commit(grammar, parser)
    assert roles_and_reasons(repo)[parser] == ("generated", f"it is compiled from {grammar}")


@pytest.mark.parametrize("files", ["a.templ a.go", "a.qtpl a.go", "a.lalrpop a.rs"])
def test_a_namesake_is_code_where_the_generator_writes_elsewhere(repo, files):
    template, namesake = files.split()
    repo.commit(template, namesake)
    assert roles_and_reasons(repo)[namesake][0] == "code"


@pytest.mark.parametrize("name", ["language/mailer.lang-{}.php", "app/lang/{}/forms.php"])
def test_code_that_only_holds_a_locales_texts_is_a_translation(repo, name):
    tables = [name.format(code) for code in ("de", "fr", "pt_br", "fo")]
    grammars = [f"src/languages/{code}.php" for code in ("go", "js", "cs", "de")]
    plural = {name.format("ru"): "<?php if ($a) f(); if ($b) g(); if ($c) h();\n"}
    repo.commit(*tables, *grammars, "language/loader.php", files=plural)
    found = roles_and_reasons(repo)
    assert {path for path in found if found[path][0] == "translation"} == set(tables)
    assert set(tables).isdisjoint(cc.knowledge(cc.mine(repo.path))["path"])


def test_gitattributes_bring_a_file_back(repo):
    attributes = "vendor/ours.c -linguist-vendored\ndist/* linguist-generated=false\n"
    repo.commit("vendor/ours.c", "vendor/lib.c", "dist/x.js", files={".gitattributes": attributes})
    found = roles_and_reasons(repo)
    assert found["vendor/ours.c"] == ("code", ".gitattributes says that it is not vendored")
    assert found["vendor/lib.c"] == ("vendored", "it lies in vendor/")
    assert found["dist/x.js"][0] == "code"


def test_deleted_files_are_listed_on_request(repo):
    repo.commit("a.py", "tests/test_a.py")
    repo.commit(files={"tests/test_a.py": None})
    assert list(roles_and_reasons(repo)) == ["a.py"]
    assert roles_and_reasons(repo, deleted=True)["tests/test_a.py"][0] == "test"
