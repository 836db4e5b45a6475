"""Whether a change made a command slower, and in which function the added time begins.

`revisions` finds the two sides, and `verdict` judges their rounds. If it is slower, `recording`
profiles both. `edits` pairs their functions, `sides` places each profile's frames in those, and
`ranking` lays the added time at their doors. `explaining` makes the table of that.
"""
