"""One reader for each format of profile. Each knows how to recognise its own."""

from perfmodel.profiles.readers import cprofile, folded, perf, speedscope

READERS = (cprofile.READER, speedscope.READER, perf.READER, folded.READER)
