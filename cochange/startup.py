"""What must happen before a command imports anything else."""

import os
import sys


def ignore_working_folder() -> None:
    """Stop ``python -m`` from searching the working folder, often the analysed repository, whose code must not run."""
    os.environ["PYTHONSAFEPATH"] = "1"  # the same for worker processes
    here = os.getcwd()
    if sys.path[0] == here and here != os.path.dirname(os.path.dirname(__file__)):
        del sys.path[0]
