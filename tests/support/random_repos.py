"""Seeded synthetic repositories in which everything happens that can happen to a line.

Each new line is unique and long, so that no tie decides where it came from.
"""

import random
from typing import NamedTuple

from repos import DAY, START, Repo


class File(NamedTuple):
    lines: tuple[str, ...]
    newline: str = "\n"
    is_closed: bool = True  # whether the last line has its newline
    is_binary: bool = False
    mode: str = "100644"

    def content(self):
        text = self.newline.join(self.lines) + self.newline * (self.is_closed and bool(self.lines))
        return text.encode() + b"\0" * self.is_binary


class Author:
    """Changes a tree, which is a dict from path to File."""

    def __init__(self, seed, has_binaries):
        self.rng = random.Random(seed)
        self.has_binaries = has_binaries
        self.trees = []  # of every commit so far

    def new_lines(self, count):
        return tuple(f"{self.rng.getrandbits(200):050x} = 1" for _ in range(count))

    def new_path(self):
        return f"{self.rng.choice(['', 'lib/'])}{self.rng.getrandbits(24):06x}.py"

    def spliced(self, file, added, removed=0):
        """The file with lines in the place of some others; and those."""
        at = self.rng.randint(0, max(len(file.lines) - removed, 0))
        lines = file.lines[:at] + added + file.lines[at + removed :]
        return file._replace(lines=lines), file.lines[at : at + removed]

    def edit(self, tree, path):
        added = self.new_lines(self.rng.randint(0, 4))
        tree[path], _ = self.spliced(tree[path], added, self.rng.randint(0, 2))

    def add(self, tree, _):
        tree[self.new_path()] = File(self.new_lines(self.rng.randint(12, 24)))

    def delete(self, tree, path):
        if len(tree) > 3:
            del tree[path]

    def rename(self, tree, path):
        tree[self.new_path()] = tree.pop(path)

    def move_lines(self, tree, path):
        tree[path], block = self.spliced(tree[path], (), 3)
        target = self.rng.choice(list(tree))
        if not set(block) & set(tree[target].lines):
            tree[target], _ = self.spliced(tree[target], block)

    def revert(self, tree, path):
        tree[path] = self.rng.choice(self.trees[-6:]).get(path, tree[path])

    def indent(self, tree, path):
        lines = (" " * self.rng.randint(0, 1) + line for line in tree[path].lines)
        tree[path] = tree[path]._replace(lines=tuple(lines))

    def change_form(self, tree, path):
        file = tree[path]
        forms = [
            {"newline": "\r\n" if file.newline == "\n" else "\n"},
            {"is_closed": not file.is_closed},
            {"lines": (), "is_binary": False},
            *[{"is_binary": self.has_binaries and not file.is_binary}] * 2,
            {"mode": self.rng.choice(["100644", "100755", "120000"])},
        ]
        tree[path] = file._replace(**self.rng.choice(forms))

    def changed(self, tree):
        tree = dict(tree)
        rare = [self.add, self.delete, self.rename, self.revert, self.indent]
        actions = rare + [self.move_lines, self.change_form] * 2 + [self.edit] * 6
        for action in self.rng.choices(actions, k=self.rng.randint(1, 3)):
            action(tree, self.rng.choice(list(tree)))
        return tree

    def merged(self, parents):
        """Each file whole from one parent, or with the lines of all. Some merges also edit."""
        tree = {}
        for path in dict.fromkeys(path for parent in parents for path in parent):
            files = [parent[path] for parent in parents if path in parent]
            if len(files) < len(parents) and len(tree) > 3 and self.rng.random() < 0.5:
                continue
            tree[path] = self.rng.choice(files)
            for other in files if self.rng.random() < 0.5 else []:
                held = {line.strip() for line in tree[path].lines}
                own = tuple(line for line in other.lines if line.strip() not in held)
                tree[path], _ = self.spliced(tree[path], own)
        if self.rng.random() < 0.3:
            self.edit(tree, self.rng.choice(list(tree)))
        return tree

    def next_commit(self, branches, *, is_last):
        """The parents and the tree of a new commit, which becomes the tip of a branch."""
        branch = self.rng.randrange(len(branches))
        parents = [branches[branch]]
        if is_last:
            parents += branches
        elif self.rng.random() < 0.25:  # a tip's forerunner gives criss-cross merges
            recent = range(len(self.trees))[-5:]
            parents += self.rng.choices(recent, k=self.rng.choice([1, 1, 1, 2]))
        parents = list(dict.fromkeys(parents))
        trees = [self.trees[parent] for parent in parents]
        branches[branch] = len(self.trees)
        return parents, self.merged(trees) if len(trees) > 1 else self.changed(trees[0])


def random_repo(path, seed, *init_options, commits=40, binaries=True):
    """A repository with three branches that merge at random, and all at the end."""
    author, branches, stream = Author(seed, binaries), [0, 0, 0], []
    parents, tree = [], {f"lib/{name}.py": File(author.new_lines(20)) for name in "abcd"}
    for number in range(commits):
        if number:
            parents, tree = author.next_commit(branches, is_last=number == commits - 1)
        author.trees.append(tree)
        who = f"Synthetic {'ABCDE'[number % 5]} <{number % 5}@example.org>"
        header = f"commit refs/heads/main\nmark :{number + 1}\n"
        header += f"committer {who} {START + number * DAY} +0000\ndata 0\n"
        for position, parent in enumerate(parents):
            header += f"{'merge' if position else 'from'} :{parent + 1}\n"
        stream.append(f"{header}deleteall\n".encode())
        for name, file in tree.items():
            content = file.content()
            stream += [f"M {file.mode} inline {name}\ndata {len(content)}\n".encode(), content]
    repo = Repo(path, *init_options)
    repo.git("-c", "fastimport.unpackLimit=9999", "fast-import", "--quiet", input=b"".join(stream))
    return repo
