"""``python -m perfmodel``. A new command is a function in this folder and a line here."""

from cochange.common.cli.commands import Command, build_app
from cochange.common.cli.running import run_and_exit

_SUMMARY = "Where operators lose time against the roofline, and who to ask about it."
_JOBS = {
    "Find lost time": [
        Command("report:report", "Write the performance report as one offline page."),
        Command("logs:findings", "Where the time is lost, largest loss first."),
        Command("logs:fit", "Fit overhead, bandwidth and peak to a log."),
        Command("logs:calls", "One row for each call in a timing log."),
        Command("cost:cost", "FLOPs and bytes of each operator in compiler IR."),
    ],
    "Find what got slower": [
        Command("check:check", "Whether a branch makes a command slower, and why."),
        Command("regressions:regressions", "Which commits made benchmarks slower or faster."),
        Command("bisect:bisect", "Find the commit that slowed a command, by running it."),
        Command("regressions:results", "One row for each measurement in benchmark results."),
        Command("logs:compare", "What got slower or faster between two runs."),
    ],
    "Tie time to code and people": [
        Command("profile:profile", "A profile's time by file, function, line or person."),
        Command("link:link", "Join lost time to source files and their owners."),
        Command("link:map_command", "Write a map of each operator's source files.", name="map"),
        Command("link:correlate", "Test whether efficiency goes with ownership."),
    ],
    "Measure this machine": [
        Command("machine:machine", "Measure this machine's roofs."),
        Command("machine:replay", "Run a log's shapes on this machine."),
    ],
}

app = build_app("perfmodel", _SUMMARY, _JOBS)


def main() -> None:
    """Run the command line."""
    run_and_exit(app)
