"""The history of every line, from one pass over the patches.

git's patches → `scanning` → tokens, which are cached → `versions` (what each patch applies to) →
`spacing` (which looks through white space) → `replay` (with `matching`) → a `LineHistory`.
No text is kept: a line is known by its checksum.

``git blame`` would walk the history again for every file. The patches have one line of context,
since with none git counts other lines than ``--numstat`` in one change of 400.
"""
