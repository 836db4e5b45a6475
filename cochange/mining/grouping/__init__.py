"""Which commits make one change, and which only repeat or undo another.

It is worked out once, while the whole graph and all messages are at hand, and is kept in
``History.grouping``. So no selection alters it, and an anonymized history still knows it.
"""
