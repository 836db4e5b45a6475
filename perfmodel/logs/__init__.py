"""Timing logs, all ending in the calls table.

`reading` opens a file and asks `readers` whose format it is. That reader describes each call as a
`work.Work` and a time, and `records.Records` makes the table.
"""
