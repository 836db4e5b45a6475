"""Two rules of the shared base, which every new function must keep."""

import ast
import inspect
import re
from pathlib import Path

import cochange as cc
import perfmodel as pm
from cochange.common.public import public

ROOT = Path(__file__).resolve().parents[2]
SOURCES = [path for name in ("cochange", "perfmodel") for path in (ROOT / name).rglob("*.py")]
FLAG = re.compile(r"(?<![\w-])(?<!var\()--(?:no-)?([a-z][a-z-]*)")
ANOTHER_COMMAND = re.compile(r"\b(?:git|perf|py-spy|asv|pytest|pip|-m \w+) [^.;]*$")


def trees(in_cli):
    for path in SOURCES:
        place = path.relative_to(ROOT)
        if ("cli" in place.parts) == in_cli:
            yield place.as_posix(), ast.parse(path.read_text(encoding="utf-8"))


def our_flags():
    """The names of the commands' options, and of the fields of their option groups."""
    names = set()
    for _, tree in trees(in_cli=True):
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef):
                names.update(argument.arg for argument in node.args.kwonlyargs)
            elif isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name):
                names.add(node.target.id)
    return {name.removeprefix("no_").replace("_", "-") for name in names}


def lists_arguments(node):
    """Whether a flag that stands alone in this node is an argument for a program."""
    if isinstance(node, ast.Call):
        return len(node.args) > 1 or getattr(node.func, "attr", "") == "append"
    return isinstance(node, ast.List | ast.Tuple | ast.Dict)


def texts(node):
    """(line, text) of each string but docstrings, worded ones and another program's arguments."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
        return
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.lineno, node.value
    elif isinstance(node, ast.JoinedStr):
        parts = [part.value if isinstance(part, ast.Constant) else "X" for part in node.values]
        yield node.lineno, "".join(parts)
        for part in node.values:
            if not isinstance(part, ast.Constant):
                yield from texts(part)
    elif not (isinstance(node, ast.keyword) and node.arg in ("command", "flag")):
        for child in ast.iter_child_nodes(node):
            for line, text in texts(child):
                if not (lists_arguments(node) and re.fullmatch(r"--\S+|--\w+=.*", text)):
                    yield line, text


def flags_in(tree, ours):
    for line, text in texts(tree):
        for found in FLAG.finditer(text):
            name = found[1]
            if name in ours and not ANOTHER_COMMAND.search(text[: found.start()]):
                yield f"{line}: --{name}"


def test_no_flag_of_ours_reaches_a_python_user():
    ours = our_flags()
    sample = 'note(f"Give {x} --repo.", worded(command="--map"), "Run git log --since X.")'
    assert list(flags_in(ast.parse(sample), ours)) == ["1: --repo"]
    found = [f"{path}:{at}" for path, tree in trees(in_cli=False) for at in flags_in(tree, ours)]
    assert not found, "Use option() or worded() in:\n" + "\n".join(found)


def is_public(function):
    wrapper = public(print).__code__
    return inspect.unwrap(function, stop=lambda f: f.__code__ is wrapper).__code__ is wrapper


def test_every_public_function_that_returns_a_result_keeps_its_notes():
    functions = [getattr(module, name) for module in (cc, pm) for name in module.__all__]
    functions.remove(pm.gemm)  # a kernel: its array holds no notes, and each microsecond counts
    functions.remove(cc.anonymize)  # the original's notes may name people, and must stay behind
    lacking = [
        f"{function.__module__}.{function.__name__}"
        for function in filter(inspect.isfunction, functions)
        if inspect.signature(function).return_annotation != "None" and not is_public(function)
    ]
    assert not lacking, "Add @public to:\n" + "\n".join(lacking)
