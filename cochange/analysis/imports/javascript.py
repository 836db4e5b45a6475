"""``import``, ``export … from`` and ``require`` in JavaScript and TypeScript."""

import posixpath
import re
from collections.abc import Iterator

from cochange.analysis.imports.index import Index, beside, without_comments

_IMPORT = re.compile(
    r"""\b(?:from|import|require(?:\.resolve|Actual)?|jest\.mock|vi\.mock)\s*\(?\s*['"`]([^'"`\n]+)['"`]"""
)
_REFERENCE = re.compile(r"""///\s*<reference\s+path=['"]([^'"\n]+)""")
_SUFFIXES = (
    "",
    ".ts",
    ".tsx",
    ".d.ts",
    ".js",
    ".jsx",
    ".mjs",
    ".cjs",
    ".mts",
    ".cts",
    ".vue",
    ".svelte",
)


def _candidates(stem: str) -> list[str]:
    stems = {
        stem,
        re.sub(r"\.[mc]?jsx?$", "", stem),
        posixpath.join(stem, "index"),
    }  # TypeScript imports x.ts as x.js
    return [name + suffix for name in stems for suffix in _SUFFIXES]


def _aliases(index: Index) -> list[tuple[str, str]]:
    """(how a name starts, the path that stands for it), from tsconfig's paths and the workspace's package names."""
    found = []
    for path, text in index.settings.items():
        if path.endswith("package.json") and (name := re.search(r'"name"\s*:\s*"([^"]+)"', text)):
            found += [(name[1], beside(path, folder)) for folder in (".", "src", "lib")]
        elif "config" in posixpath.basename(path):
            text = without_comments(text)
            base = next(iter(re.findall(r'"baseUrl"\s*:\s*"([^"]*)"', text)), ".")
            for block in re.findall(r'"paths"\s*:\s*\{([^{}]*)\}', text):
                for alias, targets in re.findall(r'"([^"]+)"\s*:\s*\[([^\]]*)\]', block):
                    places = (
                        posixpath.join(base, target.rstrip("*"))
                        for target in re.findall('"([^"]*)"', targets)
                    )
                    found += [(alias.rstrip("*/"), beside(path, place)) for place in places]
    return found


def imports(path: str, text: str, index: Index) -> Iterator[str]:
    """The files that this one imports."""
    for name in [
        *("./" + name for name in _REFERENCE.findall(text)),
        *_IMPORT.findall(without_comments(text)),
    ]:
        name = name.partition("?")[0]
        if name.startswith("."):
            yield from index.exact(*_candidates(beside(path, name)))
            continue
        stems = [
            (to + name[len(start) :]).lstrip("/")
            for start, to in index.derived(_aliases)
            if f"{name}/".startswith(f"{start}/")
        ]
        aliased = [file for stem in stems for file in index.exact(*_candidates(stem))]
        yield from aliased or index.ending(*_candidates(re.sub(r"^[@~#$]?/", "", name)))
