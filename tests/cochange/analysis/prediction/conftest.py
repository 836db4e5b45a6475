import shutil

import pytest
from repos import Repo

# Synthetic. The parser and its grammar go together in 14 of 16 commits,
# and each new operator is registered.
HABITS = [
    [
        "README.md",
        "Makefile",
        "src/grammar.y",
        "src/cache.c",
        "src/net.c",
        "tests/test_cache.c",
        "ops/registry.txt",
    ],
    *(
        commit
        for turn in range(16)
        for commit in [
            ["src/parser.c"] + ["src/grammar.y"] * (turn not in (3, 9)),
            [f"ops/{chr(97 + turn) * 3}.py", "ops/registry.txt"],
            [["README.md"], ["src/net.c"], ["src/cache.c"], ["Makefile", "src/net.c"]][turn % 4],
        ]
    ),
]


@pytest.fixture(scope="package")
def habitual(tmp_path_factory):
    """A checked-out repository with habits, not to be changed."""
    repo = Repo(tmp_path_factory.mktemp("habits") / "repo").import_commits(HABITS)
    repo.git("reset", "-q", "--hard")
    return repo


@pytest.fixture
def project(habitual, repo):
    """A copy of it to work in."""
    shutil.rmtree(repo.path)
    shutil.copytree(habitual.path, repo.path)
    repo.clock = habitual.clock
    return repo
