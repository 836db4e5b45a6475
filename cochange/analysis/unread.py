"""The source code whose imports we do not read, so that a result can say what it leaves out."""

from __future__ import annotations

from collections import Counter

from cochange.classify.roles import roles
from cochange.code.imports import language_of
from cochange.common.wording import counted, listing
from cochange.history import History

_SUFFIXES = {
    "Assembly": "s asm",
    "Clojure": "clj cljs",
    "CoffeeScript": "coffee",
    "CSS": "css scss sass less",
    "Dart": "dart",
    "Elixir": "ex exs",
    "Erlang": "erl",
    "F#": "fs",
    "Fortran": "f f90 f95",
    "Groovy": "groovy",
    "Haskell": "hs",
    "Julia": "jl",
    "Lisp": "el lisp",
    "Lua": "lua",
    "Nim": "nim",
    "Objective-C or MATLAB": "m mm",
    "OCaml": "ml mli",
    "Perl": "pl pm",
    "PowerShell": "ps1",
    "R": "r",
    "Scala": "scala",
    "shell": "sh bash zsh",
    "SQL": "sql",
    "Swift": "swift",
    "Visual Basic": "vb",
    "Zig": "zig",
}
_NAMES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}


def _language(path: str) -> str:
    suffix = path.removesuffix(".in").removesuffix(".src").rpartition(".")[2].lower()
    return _NAMES.get(suffix, f".{suffix}")


def unread_code(history: History) -> str:
    """Such as "120 Swift files, 3 shell files"; empty if all source code is read."""
    code = history.files["path"][roles(history) == "code"].tolist()
    counts = Counter(_language(path) for path in code if not language_of(path))
    return listing([counted(count, f"{name} file") for name, count in counts.most_common()])


def none_found(history: History) -> str:
    """What to say in place of an empty table that rests on imports."""
    code = history.files["path"][roles(history) == "code"].tolist()
    read = sum(language_of(path) is not None for path in code)
    if not read:
        return "Not checked: we read the imports of none of this code."
    return "None." if read == len(code) else f"None in the {counted(read, 'file')} that we read."
