"""A program's list of commands, from which --help is made without importing any of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cyclopts import App, Group, Parameter

from cochange import __version__


class Command(NamedTuple):
    """One line of --help.

    Attributes
    ----------
    function
        ``module:function`` inside the package's cli folder. It is imported only when it runs.
    summary
        What the command gives, in a few words.
    name
        What the user types. By default, the function's name with hyphens for underscores.
    """

    function: str
    summary: str
    name: str | None = None


def build_app(package: str, summary: str, jobs: Mapping[str, Sequence[Command]]) -> App:
    """A program whose --help has a heading for each job, and keeps the order given here."""
    app = App(
        name=package,
        help=summary,
        version=__version__,
        help_format="plaintext",
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    for job_number, (job, commands) in enumerate(jobs.items()):
        group = Group(job, sort_key=job_number)
        for number, command in enumerate(commands):
            _, function_name = command.function.split(":")
            app.command(
                f"{package}.cli.{command.function}",
                name=command.name or function_name.replace("_", "-"),
                help=command.summary,
                group=group,
                sort_key=number,
            )
    about = Group("About", sort_key=len(jobs))
    for flag in ("--help", "--version"):
        app[flag].group = about
    return app
