"""A version of a file, reduced to the checksums of its lines.

White space is ignored, so code that moved into or out of a class still matches. The preamble is
left out: a licence, a header comment and the imports say nothing about where the code came from.

As a program, it reads what ``git cat-file --batch`` prints, and prints a line for each blob: its
name and its checksums in hexadecimal. It imports nothing of ours, so that it starts at once.
"""

import re
import struct
import sys
import zlib
from typing import BinaryIO

_SHORTEST_LINE = 4
_MOST_BYTES = 2**20  # anything larger is data or generated
_PREAMBLE = re.compile(  # of a text without spaces
    rb"""(?:
        \n | \xef\xbb\xbf
      | /\*.*?\*/ | <!--.*?--> | r?\"\"\".*?\"\"\" | r?'''.*?'''      # a block of comment
      | (?:from[\w.]+)?import\([^)]*\) | import(?:type)?\{[^}]*\}[^\n]*  # a block of imports
      | (?:\#(?!define)|//|--|;|<\?|import|from[\w.]+import|package|using|use)[^\n]*
    )*+""",
    re.VERBOSE | re.DOTALL,
)


def checksums(content: bytes) -> bytes:
    """Those of the distinct lines after the preamble, in four little-endian bytes each."""
    if len(content) > _MOST_BYTES or b"\0" in content:
        return b""
    text = content.translate(None, b" \t\r")
    preamble = _PREAMBLE.match(text)
    lines = set(text[preamble.end() if preamble else 0 :].split(b"\n"))
    numbers = [zlib.crc32(line) for line in lines if len(line) >= _SHORTEST_LINE]
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _convert(blobs: BinaryIO, output: BinaryIO) -> None:
    while header := blobs.readline().split():
        if header[-1] == b"missing":
            continue
        size = int(header[2])
        content = blobs.read(min(size, _MOST_BYTES + 1))
        for start in range(len(content), size, _MOST_BYTES):
            blobs.read(min(size - start, _MOST_BYTES))
        if blobs.read(1):  # the line end that git puts after a whole blob
            output.write(b"%s %s\n" % (header[0], checksums(content).hex().encode()))


if __name__ == "__main__":
    _convert(sys.stdin.buffer, sys.stdout.buffer)
