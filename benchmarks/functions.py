"""The commits that we find for a function, against ``git log -L``.

python benchmarks/functions.py CLONE FOLDER [--sample 30] [--seed 0]

It draws from the folder's functions of at least 5 lines that hold no other and have no namesake.
Merges are left out on both sides.
"""

import argparse
import random
from collections import Counter

import cochange as cc
from cochange.code.outlines import outlines
from cochange.git.snapshot import objects_of

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone")
    parser.add_argument("folder")
    parser.add_argument("--sample", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    history = cc.mine(arguments.clone)
    inside = cc.mine_functions(history, arguments.folder)
    hashes = inside.commits["hash"]
    paths = {name.partition("::")[0] for name in inside.files["path"]}
    functions = [
        (path, span)
        for path, outline in sorted(outlines(history, paths).items())
        for span in outline.functions
        if len(span.lines) >= 5
        and sum(one.name == span.name or one.lines[0] in span.lines for one in outline.functions)
        < 2
    ]
    merges = set(hashes[inside.commits["parents"] > 1])
    totals: Counter[str] = Counter()
    with objects_of(history.provenance.sources[0]) as objects:
        for path, span in random.Random(arguments.seed).sample(functions, arguments.sample):
            name, place = f"{path}::{span.name}", f"-L{span.lines[0]},{span.lines[-1]}:{path}"
            answer = objects.run("log", "-s", "--format=%H", place, objects.revision)
            theirs = set(answer.decode().split()) - merges
            ours = set(hashes[inside.changes["commit"][inside.changes["path"] == name]])
            totals.update(git=len(theirs), ours=len(ours), both=len(ours & theirs))
            totals.update(same_functions=int(ours == theirs))
            if ours != theirs:
                only = [sorted(own[:9] for own in some) for some in (theirs - ours, ours - theirs)]
                print(f"{name}: {len(ours & theirs)} shared, only git {only[0]}, only we {only[1]}")
    print(dict(totals))
