"""Looking inside a command's Python processes with no set-up, by having them load `watcher`."""

from __future__ import annotations

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from perfmodel.running.processes import Command

Job = Literal["imports", "samples", "calls"]

_SETS_THE_PATH = re.compile(r"(?<![\w$])PYTHONPATH=")
_SOURCE_FOLDERS = (".", "src", "lib", "Lib", "python")


def in_front(env: Mapping[str, str], folders: Sequence[Path]) -> dict[str, str]:
    """The variables, with these folders first on Python's path."""
    path = os.pathsep.join(filter(None, [*map(str, folders), env.get("PYTHONPATH")]))
    return {**env, "PYTHONPATH": path} if folders else dict(env)


def watched(
    command: Command, env: Mapping[str, str], job: Job, folder: Path
) -> tuple[Command, dict[str, str]]:
    """A command and its variables, such that each Python does the job and writes to ``folder``."""
    shutil.copyfile(Path(__file__).with_name("watcher.py"), folder / "sitecustomize.py")

    def kept_on_the_path(text: str, spelled: str) -> str:
        return _SETS_THE_PATH.sub(lambda found: found[0] + spelled + os.pathsep, text)

    if isinstance(command, str):
        command = kept_on_the_path(command, shlex.quote(str(folder)))
    else:
        command = [kept_on_the_path(word, str(folder)) for word in command]
    return command, in_front(env, [folder]) | {"PERFMODEL_WATCH": job}


def copies_imported(folder: Path, tops: Sequence[Path]) -> dict[str, Path]:
    """The files that were imported from elsewhere though the clone has them, and its folder.

    ``tops`` are the clone's folders that may hold packages, its own top last.
    """
    roots = [top / name for top in tops for name in _SOURCE_FOLDERS if (top / name).is_dir()]
    roots = [root for root in roots if not (root / "__init__.py").exists()]
    clone = tops[-1].resolve()
    copies = {}
    for listing in folder.glob("*.imports"):
        for module, file in json.loads(listing.read_bytes()).items():
            ending = "/__init__.py" if Path(file).name == "__init__.py" else ".py"
            holders = [
                root for root in roots if (root / (module.replace(".", "/") + ending)).exists()
            ]
            if holders and not Path(file).is_relative_to(clone):
                copies[file] = holders[0]
    return copies
