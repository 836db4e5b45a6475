"""Real git repositories for tests, built commit by commit or, when long, in one fast-import."""

import os
import subprocess
from pathlib import Path

import pandas as pd

from cochange.history import TABLES, Provenance, Source
from cochange.mining.assembly import assemble, with_files
from cochange.mining.columns import from_records
from cochange.mining.identity.lineage import trace
from cochange.mining.identity.mailmap import Mailmap
from cochange.mining.records import Change, Commit
from cochange.mining.standing import Standing

START = 1_600_000_000
DAY = 86_400


def text(name, lines=20):
    """Content that is unlike any other name's, so that git sees no rename by accident."""
    return "".join(f"{name} line {i} {name * 3}\n" for i in range(lines))


class Repo:
    def __init__(self, path, *init_options):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)
        self.clock = START
        self.edits = 0
        self.git("init", "-q", "-b", "main", *init_options)

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def git(self, *arguments, author="Ada Lovelace <ada@example.org>", input=None, check=True):
        name, email = author.rstrip(">").rsplit(" <", 1)
        env = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {
                f"GIT_{role}_NAME": name,
                f"GIT_{role}_EMAIL": email,
                f"GIT_{role}_DATE": f"{self.clock} +0000",
            }
        done = subprocess.run(
            ["git", *arguments], cwd=self.path, env=env, input=input, capture_output=True
        )
        assert not (check and done.returncode), done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="backslashreplace").strip()

    def write(self, path, content):
        target = self.path / path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content if isinstance(content, bytes) else content.encode())

    def edit(self, path):
        """Append a line, or create the file."""
        self.edits += 1
        target = self.path / path
        before = (
            target.read_text()
            if target.exists()
            else text(f"{path}{self.edits}".encode(errors="replace").hex())
        )
        self.write(path, f"{before}edit {self.edits}\n")

    def move(self, old, new):
        (self.path / new).parent.mkdir(parents=True, exist_ok=True)
        (self.path / old).rename(self.path / new)

    def commit(self, *edited, files=None, message="change", days=1, **who):
        """Edit the paths, write ``files`` (None deletes), commit everything and return the hash."""
        for path in edited:
            self.edit(path)
        for path, content in (files or {}).items():
            if content is None:
                (self.path / path).unlink()
            else:
                self.write(path, content)
        self.clock += int(days * DAY)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, **who)
        return self.git("rev-parse", "HEAD")

    def merge(self, branch, *options):
        self.clock += DAY
        self.git("merge", "-q", "--no-ff", "--no-edit", *options, branch)

    def import_commits(self, commits, *, days=1):
        """A linear history in a new repository, fast.

        A commit is a list of paths, or (paths, author), or (paths, author, message).
        """
        stream, contents = [], {}
        for number, entry in enumerate(commits):
            paths, *rest = entry if isinstance(entry, tuple) else (entry,)
            author = rest[0] if rest else "Ada Lovelace <ada@example.org>"
            message = (rest[1] if len(rest) > 1 else f"change {number}").encode()
            self.clock += int(days * DAY)
            stream.append(
                f"commit refs/heads/main\ncommitter {author} {self.clock} +0000\n".encode()
            )
            stream.append(b"data %d\n%s\n" % (len(message), message))
            for path in paths:
                contents[path] = contents.get(path, b"") + f"{path} {number}\n".encode()
                stream.append(
                    b"M 100644 inline %s\ndata %d\n%s\n"
                    % (path.encode(), len(contents[path]), contents[path])
                )
        self.git("fast-import", "--quiet", input=b"".join(stream))
        return self


def commits_by_file(history):
    """Each living file's number of commits that edit it."""
    edits = history.changes[history.changes["edited"]]["file"].value_counts()
    living = history.files[history.files["alive"]]
    return {
        path: int(edits.get(file, 0))
        for file, path in zip(living["file"], living["path"], strict=True)
    }


def assert_same(first, second):
    """Two histories hold the same tables and notes."""
    for name in TABLES:
        pd.testing.assert_frame_equal(getattr(first, name), getattr(second, name), obj=name)
    assert first.provenance.notes == second.provenance.notes


def synthetic_history(commits, authors=None):
    """A synthetic History with no repository. Each commit is a list of paths, a day apart."""
    seen, records = set(), []
    for number, paths in enumerate(commits):
        changes = [
            Change("M" if p in seen else "A", p.encode(), added=1, deleted=0)
            for p in dict.fromkeys(paths)
        ]
        seen.update(paths)
        name = authors[number] if authors else "Ada Lovelace"
        parents = (number - 1,) if number else ()
        records.append(
            Commit(
                hash=f"{number:040x}",
                parents=parents,
                time=START + number * DAY,
                name=name,
                email="",
                message=f"change {number}",
                changes=changes,
            )
        )
    standing = {path.encode(): Standing(lines=10) for path in seen}
    provenance = Provenance((Source("synthetic"),))
    columns = from_records(records)
    history = assemble(columns, provenance, mailmap=Mailmap(), merge_aliases=True)
    return with_files(history, columns, trace(columns, None), standing)
