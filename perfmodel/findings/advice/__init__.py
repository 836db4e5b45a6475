"""What to change in a model, and what that should save.

A rule looks at all the calls, and gives each its saving. Savings overlap, so they do not add up.
"""

from perfmodel.findings.advice.rules import DESCHEDULED, advise
from perfmodel.findings.advice.subject import Advice, Subject

__all__ = ["DESCHEDULED", "Advice", "Subject", "advise"]
