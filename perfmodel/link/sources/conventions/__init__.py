"""How particular libraries lead from an operator's name to its code.

A large library has dozens of functions called ``add``, and matching names picks the wrong one too
often. Where a repository is one of these libraries, its own tables and naming rules are followed.
"""
