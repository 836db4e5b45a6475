"""One reader for each format of profile. Each knows how to recognise its own.

A test file of FlameGraph, inferno or speedscope agrees if under 0.5% of its weight lies in other
stacks. The others differ so:

- We count the last sample, which the other tool drops or gives no time (5).
- We weigh perf's samples by their periods, and speedscope by the gaps between them (3).
- We demangle a Rust name, and take the file out of a JavaScript name (2).
- A callgrind file breaks the format: we refuse relative costs, and keep self costs that contradict
  the calls (2).
- Of two events we keep cycles, and not the first (1).
- We close frames that stay open, with a note, where speedscope refuses (1).

On recordings of our own, self costs equal those of ``pprof -top`` and ``callgrind_annotate``.
"""

from perfmodel.profiles.readers import callgrind, cprofile, folded, perf, pprof, speedscope, v8

READERS = tuple(
    module.READER for module in (cprofile, pprof, v8, speedscope, callgrind, perf, folded)
)
