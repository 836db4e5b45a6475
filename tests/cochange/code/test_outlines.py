import argparse
import inspect

import lizard
import pytest

from cochange.code.complexity import complexity_of
from cochange.code.outlines import can_outline, outline_of


def twice(template):
    return "".join(template.replace("NAME", name) for name in "AB")


BRACED = "class NAME {\n  %s {\n    go();\n  }\n}\n"
PYTHON = "class NAME:\n    def run(self):\n        def inner():\n            pass\n"
NAMESAKES = {
    "a.py": (twice(PYTHON), "A.run A.run.inner B.run B.run.inner"),
    "old.py": (twice(PYTHON) + "def f():\n    print 1\n", "A.run A.run.inner B.run B.run.inner f"),
    "a.cpp": (twice(BRACED % "void run()"), "A::run B::run"),
    "a.java": (twice(BRACED % "void run()"), "A::run B::run"),
    "a.cs": ("namespace N {\n" + twice(BRACED % "void run()") + "}\n", "N::A::run N::B::run"),
    "a.groovy": (twice(BRACED % "def run()"), "A::run B::run"),
    "a.php": ("<?php\n" + twice(BRACED % "function run()"), "A::run B::run"),
    "a.dart": (twice(BRACED % "void run()"), "A.run B.run"),
    "a.js": (twice(BRACED % "run()") + "function f() {\n  `${x}`;\n}\n", "A.run B.run f"),
    "b.js": (twice("const NAME = {\n  run() {\n    go(`${x}`);\n  },\n};\n"), "A.run B.run"),
    "a.ts": (twice("export " + BRACED % "run(): void"), "A.run B.run"),
    "a.kt": (twice(BRACED % "fun run()") + "class C(val x: Int)\nfun f() {\n}\n", "A.run B.run f"),
    "a.scala": (twice(BRACED % "def run(): Unit ="), "A.run B.run"),
    "a.swift": (twice(BRACED % "class func run()"), "A.run B.run"),
    "a.sol": (twice(BRACED % "function run()").replace("class", "contract"), "A.run B.run"),
    "a.zig": (twice("const NAME = struct {\n  fn run() void {\n  }\n};\n"), "A.run B.run"),
    "a.rb": (
        twice("class NAME\n  def run\n    go\n  end\nend\n") + "def f\nend\n",
        "A.run B.run f",
    ),
    "a.m": (twice("@implementation NAME\n- (void)run {\n}\n@end\n"), "A::run B::run"),
    "a.go": (twice("func (x *NAME[T]) Run() {\n}\n") + "func (C) f() {\n}\n", "A.Run B.Run C.f"),
    "a.rs": (twice("impl<'a, T: X<u8>> m::NAME<'a, T> {\n  fn run() {}\n}\n"), "A::run B::run"),
}


@pytest.mark.parametrize("path", NAMESAKES)
def test_namesakes_in_two_classes_stay_apart(path):
    text, names = NAMESAKES[path]
    outline = outline_of(path, text.encode())
    assert [span.name for span in outline.functions] == names.split()
    assert outline.is_whole and can_outline(path)


def test_one_types_methods_of_two_traits_stay_apart():
    text = twice("impl fmt::NAME for &'a Grid<T> where T: X {\n  fn fmt() -> impl Y {\n  }\n}\n")
    names = [span.name for span in outline_of("a.rs", text.encode()).functions]
    assert names == ["<Grid as A>::fmt", "<Grid as B>::fmt"]


def test_the_methods_of_an_enums_constants_stay_apart():
    body = "{\n  void read() {\n  }\n}"
    members = "State() {\n}\nvoid read() {\n}\n"
    text = f"enum State {{ A {body}, PLAIN, B(f(1), 2) {body};\n{members}}}"
    names = [span.name for span in outline_of("a.java", text.encode()).functions]
    assert names == ["State::A::read", "State::B::read", "State::State", "State::read"]


def test_a_rust_function_is_no_more_complex_than_its_file():
    text = b"fn f<T>(a: T) -> R where T: X {\n  g()?;\n  if a { h()?; }\n}\n"
    assert outline_of("a.rs", text).functions[0].complexity == complexity_of(text, "rust") == 2


C = """int f(int a,
      int b)
{
    /* if, while */

    for (;;)
        if (a && b || c("if"
                        "?"))
            return a ? 1 : 2;
    switch (a) { case 1: case 2: break; }
}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_lines_of_code_and_complexity(encoding):
    content = C.replace("\n", "\r\n").encode(encoding)
    assert outline_of("a.c", content) == (11, [("f", range(1, 12), 9, 8)], True)


def test_pythons_complexity_is_lizards():
    text = inspect.getsource(argparse)
    theirs = lizard.analyze_file.analyze_source_code("a.py", text).function_list
    outline = outline_of("a.py", text.encode())
    assert len(outline.functions) == len(theirs) > 100
    for function in theirs:
        assert outline.at(function.start_line).complexity == function.cyclomatic_complexity


@pytest.mark.parametrize("path", ["a.c", "a.cs"])
def test_branches_that_each_open_a_brace_are_parsed_whole(path):
    text = "void f() {\n#if A\n if (a) {\n#else\n if (b) {\n#endif\n }\n}\nvoid g() {\n}\n"
    outline = outline_of(path, text.encode())
    assert [span[:2] for span in outline.functions] == [("f", range(1, 9)), ("g", range(9, 11))]
    assert outline.is_whole


@pytest.mark.parametrize("path", ["a.c", "a.java", "a.txt"])
def test_what_is_not_parsed_whole_says_so(path):
    assert not outline_of(path, b"class A {\n void f() {\n  if (x) {\n").is_whole


def test_a_template_is_one_function_unless_it_is_wanted_as_compiled():
    content = b"/**begin repeat\n * #T = A, B#\n */\nvoid\n@T@_add(int n)\n{\n}\n/**end repeat**/\n"
    for as_compiled, names in [(False, ["@T@_add"]), (True, ["A_add", "B_add"])]:
        outline = outline_of("loops.c.src", content, as_compiled=as_compiled)
        assert [span.name for span in outline.functions] == names


def test_a_heading_that_is_old_or_unknown_costs_no_later_function():
    later = "int g(void)\n{\n  return 2;\n}\n"
    old = outline_of(
        "a.c", f"int\nf(a, b)\n  int a;\n  char *b;\n{{\n  a = 1;\n}}\n{later}".encode()
    )
    assert [span[:2] for span in old.functions] == [("f", range(2, 8)), ("g", range(8, 12))]
    unknown = outline_of("a.c", f"ENTRY {{\n  a = f();\n}}\n{later}".encode())
    assert [span.name for span in unknown.functions] == ["g"]
    assert old.is_whole and not unknown.is_whole
