"""``python -m cochange``."""

from cochange.common.cli.running import build_app, run_and_exit

app = build_app(
    "cochange",
    "Which files change together, and who owns them.",
    {
        "report": ("report:report", "Write an architecture review as one offline page."),
        "mine": ("mine:mine", "Save a history as one file."),
        "pairs": ("coupling:pairs", "Files that change together."),
        "evidence": ("coupling:evidence", "The commits behind a pair."),
        "hidden": ("coupling:hidden", "Significant pairs with no import or include between them."),
        "clusters": ("coupling:clusters", "Groups of files that change together."),
        "graph": ("coupling:graph", "Write the coupling graph as GraphML, GEXF or DOT."),
        "hotspots": ("ownership:hotspots", "Large files that change often."),
        "owners": ("ownership:owners", "Each author's share of each file."),
        "truck-factor": (
            "ownership:truck_factor",
            "The people without whom most files have no author.",
        ),
        "knowledge": (
            "ownership:knowledge",
            "How each file's knowledge is spread, or what leaves with someone.",
        ),
        "authors": ("mine:authors", "The names and addresses that were taken for one person."),
        "functions": ("functions:functions", "Pairs and hotspots of the functions in some files."),
        "suggest": ("predict:suggest", "Files likely to change with the given ones."),
        "check": ("predict:check", "Files that a branch or the working tree probably forgot."),
        "backtest": ("predict:backtest", "How well each method predicts this history."),
        "corpus": ("corpus:corpus", "Mine a list of repositories."),
        "cocommits": ("compat:cocommits", "The five-column co-commit table, by Sokrates' method."),
        "maat": ("compat:maat", "code-maat's analyses, flags and CSV."),
    },
)


def main() -> None:
    """Run the command line."""
    run_and_exit(app)
