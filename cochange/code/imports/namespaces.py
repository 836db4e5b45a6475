"""C# and Kotlin, whose imports name a namespace and say nothing of files.

A file uses another if it holds a name that the other declares, in a namespace that it can see.
"""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from xml.etree import ElementTree

from cochange.code.imports.index import Index, beside, without_comments_and_strings
from cochange.code.imports.links import LOOSE, PLAIN, Link, line_of
from cochange.code.paths import folders_of

Declarations = dict[str, list[tuple[str, str]]]  # by name: (namespace, file)

_QUALIFIED = re.compile(r"\b\w++(?:\.\w++)+")
_CSHARP_NAMESPACE = re.compile(r"\bnamespace\s+([\w.]+)")
_CSHARP_USING = re.compile(r"\busing\s+(?:static\s+)?([\w.]+)\s*;")
_CSHARP_GLOBAL_USING = re.compile(r"\bglobal\s+using\s+(?:static\s+)?([\w.]+)\s*;")
_CSHARP_DECLARED = re.compile(
    r"\b(?:class|struct|interface|enum|record)\s+(?!class\b|struct\b|where\b)(\w+)"
    r"|\b(\w++)\s*(?:<[^<>()]*>)?\(\s*this\s+(?!(?:is|as|switch|with)\b)[\w(\[]"  # an extension
)
_CSHARP_MEMBER = re.compile(  # a name that is set, declared after its type, or listed in an enum
    r"(?m)(?<![.\w])([A-Z]\w*+)\s*=(?!=)|(?<=[\w>\]?] )([A-Z]\w*+)\s*[({]|^[ \t]*([A-Z]\w*),$"
)
_CSHARP_SURELY_A_TYPE = re.compile(
    r"\bnew\s+(\w+)|(?<![.\w])([A-Z]\w*+)(?=<|\??(?:\[\])? (?!(?:is|as|in|switch)\b)[A-Za-z_@])"
)
_JVM_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)", re.MULTILINE)
_JVM_WILDCARD = re.compile(r"\bimport\s+([\w.]+)\.\*")
_KOTLIN_DECLARED = re.compile(  # at the top level, which is where a line starts
    r"^(?!private\b)(?:@?\w++[ \t]+)*?(?:class|interface|object|typealias|fun(?! interface)|va[lr])"
    r"[ \t]+(?:<[^\n(]*?>[ \t]+)?(?:\w[\w<>?*, ]*\.)*(\w+)",
    re.MULTILINE,
)
_KOTLIN_MEMBER = re.compile(r"\b(?:fun|va[lr]) (\w+)\b(?![.<])|(?<![.\w])([a-z]\w*+): ")
_JAVA_MEMBER = re.compile(r"(?<![.\w])[a-z]\w*")  # it names Kotlin's functions through a class
_OF_THE_PLATFORM = ("String", "List", "Map", "Set", "Array", "ByteArray")  # if also a function's


def _used(
    text: str,
    visible: set[str],
    declarations: Declarations,
    is_hidden: Callable[[str, str], bool] = lambda name, file: False,
    members: Collection[str] = (),
) -> Iterator[Link]:
    """The files that declare the text's names: in a visible namespace, or in one that it spells.

    The links of ``members``, names that may mean something else there, are loose.
    """
    spelled = set()
    for qualified in set(_QUALIFIED.findall(text)):
        parts = qualified.split(".")
        spelled |= {".".join(parts[:end]) for end in range(2, len(parts) + 1)}
    unqualified = set(re.findall(r"(?<![.\w])\w+", text)).difference(members)
    for name in set(re.findall(r"\w+", text)) & declarations.keys():
        entries = [entry for entry in declarations[name] if not is_hidden(name, entry[1])]
        named = [file for namespace, file in entries if f"{namespace}.{name}" in spelled]
        if files := named + [file for namespace, file in entries if namespace in visible]:
            # After a dot, it may as well be a member of the same name.
            line, kind = line_of(name, text), PLAIN if named or name in unqualified else LOOSE
            yield Link(line, files, LOOSE)
            yield Link(line, [_main_part(name, file, files) for file in files], kind)


def _main_part(name: str, file: str, files: list[str]) -> str:
    """The parts of a partial class go by the one beside them that has its name."""
    main = beside(file, f"{name}.cs")
    return main if main in files else file


def _files(index: Index, *suffixes: str) -> Iterator[tuple[str, str]]:
    for path in sorted(index.paths):
        if path.endswith(suffixes):
            yield path, without_comments_and_strings(index.text(path))


def _csharp_namespaces(text: str) -> set[str]:
    """Blocks that follow each other may also be nested, so both readings count."""
    names = _CSHARP_NAMESPACE.findall(text)
    return {*names, ".".join(names)}


def _csharp_declarations(index: Index) -> Declarations:
    declarations: Declarations = defaultdict(list)
    for path, text in _files(index, ".cs"):
        namespaces = _csharp_namespaces(text)
        for name in {kind or method for kind, method in _CSHARP_DECLARED.findall(text)}:
            entries = [(namespace, path) for namespace in namespaces]
            declarations[name] += entries
            if name.endswith("Attribute"):  # [Obsolete] means ObsoleteAttribute
                declarations[name.removesuffix("Attribute")] += entries
    return dict(declarations)


def _global_usings(index: Index) -> set[tuple[str, str]]:
    """(a project's folder with its slash, a namespace that all of its files see)."""
    found = set()
    for path, project in index.manifests(r".*\.(csproj|props)", ElementTree.fromstring):
        usings = project.iterfind(".//{*}Using[@Include]")
        found |= {(path[: path.rfind("/") + 1], using.get("Include")) for using in usings}
    projects = [path[: path.rfind("/") + 1] for path in index.settings if path.endswith(".csproj")]
    for path in index.paths:
        if path.endswith(".cs"):
            for name in _CSHARP_GLOBAL_USING.findall(index.text(path)):
                found.add((max(filter(path.startswith, projects), key=len, default=""), name))
    return found


def _files_above(index: Index) -> dict[str, set[str]]:
    """For each C# file, those of the projects that refer to its own, which it cannot use."""
    above = defaultdict(set)
    for path, project in index.manifests(r".*\.csproj", ElementTree.fromstring):
        for reference in project.iterfind(".//{*}ProjectReference[@Include]"):
            other = beside(path, reference.get("Include", "").replace("\\", "/"))
            above[posixpath.dirname(other)].add(posixpath.dirname(path))
    for between in list(above):
        for folders in above.values():
            folders |= above[between] if between in folders else set()
    projects = {posixpath.dirname(path) for path in index.settings if path.endswith(".csproj")}
    members = defaultdict(set)
    for path in index.paths:
        folders_around = [folder[:-1] for folder in folders_of(path) if folder[:-1] in projects]
        members[max(folders_around, key=len, default="")].add(path)
    found: dict[str, set[str]] = {}
    for own, paths in list(members.items()):
        found |= dict.fromkeys(paths, set().union(*(members[one] for one in above[own] - {own})))
    return found


def _with_outer(namespaces: Iterable[str]) -> set[str]:
    return {name.rsplit(".", up)[0] for name in namespaces for up in range(name.count(".") + 1)}


def csharp_links(path: str, text: str, index: Index) -> Iterator[Link]:
    """The files whose types this one names, the other parts of a partial class among them."""
    text = without_comments_and_strings(text)
    own = _with_outer(_csharp_namespaces(text))
    usings = set(_CSHARP_USING.findall(text))
    relative_usings = {f"{outer}.{name}" for outer in own for name in usings}
    of_project = {name for folder, name in index.derived(_global_usings) if path.startswith(folder)}
    visible = {"", *own, *usings, *relative_usings, *of_project}
    above = index.derived(_files_above).get(path, set())
    members = set(map("".join, _CSHARP_MEMBER.findall(text)))
    members -= set(map("".join, _CSHARP_SURELY_A_TYPE.findall(text)))
    declarations = index.derived(_csharp_declarations)
    return _used(text, visible, declarations, lambda _, file: file in above, members)


def _jvm_package(text: str) -> str:
    found = _JVM_PACKAGE.search(text)
    return found[1] if found else ""


def _kotlin_declarations(index: Index) -> Declarations:
    declarations = defaultdict(list)
    for path, text in _files(index, ".kt"):
        class_for_java = posixpath.basename(path).removesuffix(".kt") + "Kt"
        for name in {class_for_java, *_KOTLIN_DECLARED.findall(text)}:
            declarations[name].append((_jvm_package(text), path))
    return dict(declarations)


def _kotlin_internals(index: Index) -> set[tuple[str, str]]:
    """(name, file) for what only its own module can see."""
    return {
        (found[1], path)
        for path, text in _files(index, ".kt")
        for found in _KOTLIN_DECLARED.finditer(text)
        if "internal" in found[0].split()
    }


def _module(path: str) -> str:
    """The folder above src/; nothing where there is none."""
    return path.partition("/src/")[0] if "/src/" in path else ""


def kotlin_files_used(path: str, text: str, index: Index) -> Iterator[Link]:
    """The Kotlin files that a Kotlin or Java text uses. It holds no comments or strings."""
    declarations, internal = index.derived(_kotlin_declarations), index.derived(_kotlin_internals)

    def is_hidden(name: str, file: str) -> bool:
        return (name, file) in internal and _module(file) != _module(path)

    if declarations:
        visible = {_jvm_package(text), *_JVM_WILDCARD.findall(text)}
        members = _KOTLIN_MEMBER if path.endswith((".kt", ".kts")) else _JAVA_MEMBER
        names = {*_OF_THE_PLATFORM, *map("".join, members.findall(text))}
        yield from _used(text, visible, declarations, is_hidden, names)
