"""Commits that stand for pairs of blobs, since git compares many things at once only as commits."""

from __future__ import annotations

from collections.abc import Sequence

from cochange.git.repository import Objects

_COMMIT = b"commit refs/blobs\nmark :%d\ncommitter - <> 0 +0000\ndata 0\n"
_EMPTY_FILE = b"M 100644 inline file\ndata 0\n"
# Unpacking would touch an object that the analysed repository holds too.
_IMPORT = ("-c", "fastimport.unpackLimit=0", "-c", "pack.compression=0", "fast-import", "--quiet")


def as_commits(objects: Objects, pairs: Sequence[tuple[bytes, bytes]]) -> list[bytes]:
    """For each old and new blob, the question ``commit parent`` whose one file changes so.

    An empty name stands for an empty file. The commits go into the temporary git folder.
    """
    blobs = [blob for pair in pairs for blob in pair]
    stream = [
        _COMMIT % mark + (b"M 100644 %s file\n" % blob if blob else _EMPTY_FILE)
        for mark, blob in enumerate(blobs, 1)
    ]
    stream += [b"\nget-mark :%d" % mark for mark in range(1, len(blobs) + 1)]
    commits = objects.run(*_IMPORT, "--force", input=b"".join(stream) + b"\n").split()
    return [b"%s %s" % both for both in zip(commits[1::2], commits[0::2], strict=True)]
