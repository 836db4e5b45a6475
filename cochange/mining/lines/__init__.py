"""The history of every line, from one pass over the patches.

git's patches → `scanning` → tokens, which are cached → `versions` (what each patch applies to) →
`replay` (with `matching`) → a `LineHistory`. No text is kept: a line is known by its checksum.
"""
