"""One reader for each format of profile. Each knows how to recognise its own."""

from perfmodel.profiles.readers import callgrind, cprofile, folded, perf, pprof, speedscope, v8

READERS = tuple(
    module.READER for module in (cprofile, pprof, v8, speedscope, callgrind, perf, folded)
)
