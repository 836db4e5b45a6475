"""What a file is for, as far as its path tells."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple


class Verdict(NamedTuple):
    """A file's role or a commit's kind, and why."""

    name: str
    reason: str


_CODE = (
    r"c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|cu|cuh|inc|inl|ipp|tcc|m|mm|py|pyi|pyx|pxd|js|jsx|mjs|cjs|ts"
    r"|tsx|mts|cts|vue|svelte|java|kt|kts|scala|groovy|clj|cljs|go|rs|swift|cs|fs|vb|rb|php|pl|pm"
    r"|lua|r|jl|hs|ml|mli|ex|exs|erl|dart|zig|nim|sh|bash|zsh|ps1|tcl|sql|f|f90|f95|s|asm|cl|metal"
    r"|glsl|proto|td|v|sv|vhd|el|lisp|css|scss|sass|less|coffee"
    r"|pas|d|cr|elm|adb|ads|hx|scm|rkt|cob|cbl|vim|sol|gd|purs|odin|gleam|f03|f08|awk|astro"
)
_IS_CODE = re.compile(rf"\.({_CODE})(\.(src|in))?$", re.IGNORECASE)
_WEB_LIBRARIES = (  # which projects copy in beside their own scripts
    r"jquery([-.]ui)?|underscore|lodash|backbone|bootstrap|angular|vue|react(-dom)?|knockout|moment"
    r"|d3|require|modernizr|handlebars|mustache|mootools|popper|htmx"
)
_PROSE = r"\.(md|rst|txt|adoc|markdown)"

# The folders of a Java package are named after a company and its product, and say nothing about
# the role: src/main/java/com/example/samples/ holds plain code.
_SOURCE_SET = re.compile(r"(?:^|/)src/(\w+)/(?:java\d*|kotlin|scala[-\d.]*|groovy|clojure)/")
_IN_TESTS = re.compile("test|src/it/")
_PACKAGE = re.compile(r"(?:^|/)(?=(?:com|org|net|io|edu)/.*\.(?:java|kt|scala|groovy)$)")
# Inside these, a folder called docs or spec holds the product's own code about such things.
_PRODUCT_FOLDER = re.compile(r"(?:^|/)(?:src|lib|pkg|internal|app|cmd)/(?:.*/)?docs?/")


def _folder(names: str) -> str:
    return rf"/(?P<seen>(?:{names})/)"


def _name(names: str) -> str:
    return rf"/(?P<seen>{names})$"


def _ending(endings: str) -> str:
    return rf"(?P<seen>{endings})$"


_RULES = {  # the first role with a pattern that matches wins
    "lock file": [
        _ending(r"\.lock|\.lockb|\.lockfile|[-.]lock\.(json|ya?ml|hcl)"),
        _name(r"npm-shrinkwrap\.json|go\.(work\.)?sum|package\.resolved|pylock\.toml"),
    ],
    "vendored": [
        _folder(r"vendor|vendored|_vendor|vendored[-_][^/]*|third[-_]?party|3rd[-_]?party"),
        _folder(
            r"bundled|node_modules|bower_components|site-packages|\.mvn/wrapper|gradle/wrapper"
        ),
        _folder("vendors") + r".*\.(js|css|scss|less|c|h|cpp|hpp)$",
        # A library is dropped into such a folder whole, or as single files of C. Go never does so.
        r"^/(?P<seen>(external|deps)/)(?!.*\.go$)([^/]+/|.*\.(c|cc|cpp|h|hpp)$)",
        r"^/tests?/(.*/)?(?P<seen>(gtest|gmock|googletest)/)(include|src)/",
        _folder("wwwroot/lib"),
        _folder("libs?") + r"[^/]+-\d+\.\d+\.\d+[^/]*\.(js|css)$",  # named with its version
        _folder("_?static|assets|public|webapp|www") + rf"(.*/)?({_WEB_LIBRARIES})[-.\d]*\.js$",
        _folder("extern") + r"(?!.*\.go$)",
        _name(r"(mvnw|gradlew)(\.cmd|\.bat)?"),
    ],
    "generated": [
        _ending(r"\.min\.(js|css)|\.(js|css)\.map|\.snap|\.bundle\.js|\.g\.dart|\.designer\.cs"),
        _ending(r"_pb2(_grpc)?\.pyi?|\.pb(\.gw)?\.(go|cc|h)|[._](auto)?generated\.\w+"),
        _folder("_*generated_*"),
        _name(r"zz_generated[^/]*|[^/]*amalgam\w*\.(c|cc|cpp|h|hpp)"),
        _folder("single[-_]?include|amalgamation"),
        r"^/(?P<seen>dist/)",
    ],
    "changelog": [
        _name(
            r"(\d+-|old[-_])?(change[-_]?log|(breaking[-_]?)?changes|(version[-_]?)?history|news"
            r"|release[-_]?notes|releases|whats[-_]?new|announce|authors|contributors|thanks"
            r"|backers|sponsors|\.mailmap|change[-_]archive)([-_.]([\d.]+x?|archived?|old))?"
            rf"({_PROSE}|\.(mdx|rdoc|old))?"
        ),
        _folder(
            r"changelog(s|\.d)?|relnotes|release[-_]?notes|newsfragments|upcoming_changes"
            r"|whats_?new|news(\.d)?|\.changeset|releases?"
        )
        + rf".*{_PROSE}$",
    ],
    "translation": [
        _ending(r"\.(po|pot|xlf|xliff)"),
        _name(r"messages_[a-z]{2}(_[a-z]{2})?\.properties"),
        _folder("locales?|i18n|translations") + r".*\.(json|ya?ml|toml|properties)$",
    ],
    "test": [
        _folder(r"_?tests?|__tests__|__mocks__|specs?|testdata|testsuite|testscripts|gtests?|e2e"),
        _folder(r"unittests?|(dts|e2e|unit|integration)[-_]tests?|[^/]*\.(unit)?tests?"),
        _folder(r"[^/]+\.tests\.[^/]+"),
        _folder(r"libtests|\w+-tests"),
        _folder(r"__(test)?fixtures__"),
        _folder("src/(it|test-[^/]+)") + r"(java|kotlin|scala|groovy|resources[^/]*|.*/src)/",
        _folder("fixtures") + r".*\.(rs|proto)$",  # elsewhere, such a folder may be the product's
        r"^/(?P<seen>(fuzz(ing|ers?)?|features/(support|steps|step_definitions))/)",
        r"^/(?P<seen>(t|testing|regress|tests?[-_][^/]+|[^/]+[-_]tests?)/)",
        _name(r"test_[^/]*|tests?\.\w+|conftest\.py"),
        _ending(r"[-_.](tests?|spec|unittest|(test|spec)-d)\.(?!(mdx?|rst|adoc|in|tpl)$)\w+"),
        r"(?-i:[a-z](?P<seen>(Tests?|IT)\.\w+))$",
    ],
    "docs": [
        _folder("docs?|documentation"),
        _folder("src/site") + r"(resources|xdoc|markdown|apt|asciidoc)/",
        _ending(r"\.(md|rst|adoc|tex)"),
        _name(rf"(?![^/]*\.({_CODE})$)(readme|license|licence|copying)[^/]*"),
    ],
    "example": [
        _folder(r"_?examples?|demos?|samples?|tutorials?|_*benchmarks?_*|benches|[^/]*_demo"),
        _folder(r"src/(jmh|[^/]*(examples?|samples?))") + r"(java|kotlin|scala|resources)",
        r"^/(?P<seen>([^/]+[-_])?(bench|examples|samples|demos)/)",
        r"^/(packages/)?(?P<seen>([^/]+-)?playgrounds?(-[^/]+)?/)",
        _folder(r"[^/]+\.(examples?|samples?|benchmarks?)(\.[^/]+)?"),  # projects of .NET
        r"^/(?P<seen>example\.\w+)$",
        _ending(r"[._]bench(mark)?\.\w+"),
        r"(?-i:[a-z](?P<seen>Benchmarks?\.(java|kt|scala|cs)))$",
    ],
    "other": [  # build scripts and settings that are written in a programming language
        _name(r"setup\.py|noxfile\.py|(grunt|gulp)file\.\w+|\.\w+rc\.[cm]?js"),
        r"^/(?P<seen>configure\.py|conanfile\.py|build\.zig|magefile\.go|mix\.exs)$",
        r"^(?!.*/(src|commands?)/).*/(?P<seen>build\.rs)$",
        _ending(r"\.gradle\.kts"),
        r"/(?P<seen>(queries|highlights)/).*\.scm$",  # tree-sitter's, which are no Scheme
        r"^/(?P<seen>(\.github|\.?ci)/)",
        r"^/(scripts?|support|tools|hack)/(?P<seen>(release|publish|bump)[^/]*)$",
        r"^/[^/]+(?P<seen>\.config\.[cm]?[jt]s)$",
    ],
}
_PATTERNS = [
    (role, re.compile(rule, re.IGNORECASE)) for role, rules in _RULES.items() for rule in rules
]


def _without_package(path: str) -> str:
    """The path without the folders that only spell a Java package."""
    start = _SOURCE_SET.search(path) or _PACKAGE.search(path)
    if start is None:
        return path
    return path[: start.end()] + path.rpartition("/")[2]


def _ruled_out_by_layout(path: str) -> set[str]:
    source_set = _SOURCE_SET.search(path)
    if source_set and source_set[1] == "main" and not _IN_TESTS.search(path, 0, source_set.start()):
        return {"test"}
    if path.startswith(".github/"):
        return {"test"}
    if path.startswith("include/"):  # the public headers of a library for benchmarks
        return {"example"}
    is_package = path.endswith(".go")  # whatever its folder is called
    if is_package or (_IS_CODE.search(path) and _PRODUCT_FOLDER.search(path)):
        return {"docs"}
    return set()


@functools.lru_cache(maxsize=2**17)
def role_by_path(path: str, denied: str = "") -> Verdict:
    """The role that the path suggests. ``denied`` names roles that it is known not to have."""
    ruled_out = _ruled_out_by_layout(path)
    telling_part = "/" + _without_package(path)  # patterns that start with a slash are quick
    for role, pattern in _PATTERNS:
        match = pattern.search(telling_part)
        if match and role not in ruled_out and role not in denied:
            seen = match["seen"]
            where = "it lies in" if seen.endswith("/") else "its name has"
            return Verdict(role, f"{where} {seen}")
    source_set = _SOURCE_SET.search(path)
    if source_set and "test" in source_set[1].lower():
        return Verdict("test", f"it lies in src/{source_set[1]}/")
    if suffix := _IS_CODE.search(path):
        return Verdict("code", f"its name has {suffix[0]}")
    return Verdict("other", "no rule knows it: build files, settings and data")


def stem(path: str) -> str:
    """A file's name up to its first dot."""
    return path.rpartition("/")[2].partition(".")[0]


def is_front(path: str) -> bool:
    """Whether importing the file's folder means this file."""
    return stem(path) in (("mod", "lib", "main") if path.endswith(".rs") else ("__init__", "index"))


def folders_of(path: str) -> list[str]:
    """Each folder that holds the file, with its slash, the outermost first."""
    return [path[: end.end()] for end in re.finditer("/", path)]


def is_code(path: str) -> bool:
    """Whether the path ends in a programming language's suffix, whatever its role."""
    return bool(_IS_CODE.search(path))
