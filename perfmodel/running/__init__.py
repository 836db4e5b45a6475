"""Building a repository's revisions in scratch clones, and measuring a command in each by turns.

A `recipe` says what to run. `checkouts` builds and measures one revision, which may be the
`uncommitted` edits, through `processes`, whose `keeper` ends whatever a command leaves behind.
`rounds` runs revisions in turns and keeps the readings in a `journal`, and `comparing` judges them.
`watching` looks inside a command's Python processes, and `instructions` counts what it executes.
"""
