"""Building a repository's revisions in scratch clones, and timing a command in each by turns.

A `recipe` says what to run. `checkouts` builds and times one revision, through `processes`, whose
`keeper` ends whatever a command leaves behind. `rounds` runs revisions in turns and keeps the times
in a `journal`, and `comparing` judges them.
"""
