"""What must happen before a command imports anything else."""

import os
import sys
from pathlib import Path

ENVIRONMENT_AT_START = dict(os.environ)
"""The variables as the user set them, for running the user's own commands."""


def ignore_working_folder() -> None:
    """Stop ``python -m`` from searching the working folder for modules.

    That folder is often the analysed repository, whose code must not run.
    """
    os.environ["PYTHONSAFEPATH"] = "1"  # the same for worker processes
    here = os.getcwd()
    holds_this_package = Path(here) == Path(__file__).parents[3]
    if sys.path[0] == here and not holds_this_package:
        del sys.path[0]
