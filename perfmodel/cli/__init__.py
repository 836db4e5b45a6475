"""``python -m perfmodel``."""

from cochange.common.cli.running import build_app, run_and_exit

app = build_app(
    "perfmodel",
    "Where operators lose time against the roofline, and who to ask about it.",
    {
        "report": ("report:report", "Write the performance report as one offline page."),
        "calls": ("logs:calls", "One row for each call in a timing log."),
        "fit": ("logs:fit", "Fit overhead, bandwidth and peak to a log."),
        "findings": ("logs:findings", "Where the time is lost, largest loss first."),
        "compare": ("logs:compare", "What got slower or faster between two runs."),
        "link": ("link:link", "Join lost time to source files and their owners."),
        "map": ("link:map_command", "Find each operator's source files and write a map file."),
        "correlate": ("link:correlate", "Test whether efficiency goes with ownership."),
        "machine": ("machine:machine", "Measure this machine's roofs."),
        "replay": ("machine:replay", "Run a log's shapes on this machine."),
        "cost": ("cost:cost", "FLOPs and bytes of each operator in compiler IR."),
    },
)


def main() -> None:
    """Run the command line."""
    run_and_exit(app)
