"""``python -m cochange``. A new command is a function in this folder and a line here."""

from cochange.common.cli.commands import Command, build_app
from cochange.common.cli.running import run_and_exit
from cochange.common.process.startup import rest_idle_threads, reuse_freed_memory

_JOBS = {
    "Review a repository": [
        Command("report:report", "Write an architecture review as one offline page."),
        Command("ownership:hotspots", "Large files that change often."),
        Command("coupling:structure", "Cycles of imports, and imports against the layers."),
        Command("faults:causes", "The commit that caused each fix."),
        Command("functions:functions", "Pairs and hotspots of the functions in some files."),
    ],
    "See what changes together": [
        Command("coupling:pairs", "Files that change together."),
        Command("coupling:evidence", "The commits behind a pair."),
        Command("coupling:hidden", "Significant pairs with no import or include between them."),
        Command("coupling:clusters", "Groups of files that change together."),
        Command("coupling:graph", "Write the coupling graph as GraphML, GEXF or DOT."),
    ],
    "Find who knows the code": [
        Command("ownership:experts", "Who to ask about a file today."),
        Command("ownership:owners", "Each author's share of each file."),
        Command("ownership:codeowners", "Whether the owners in CODEOWNERS do the work."),
        Command("ownership:blame", "Who wrote the lines that are there now."),
        Command("ownership:knowledge", "How knowledge is spread, or what leaves with someone."),
        Command("ownership:truck_factor", "The people without whom most files have no author."),
    ],
    "Check a change": [
        Command("predict:check", "Files that a branch or the working tree probably forgot."),
        Command("predict:suggest", "Files likely to change with the given ones."),
        Command("predict:backtest", "How well each method predicts this history."),
    ],
    "Save and inspect histories": [
        Command("mine:mine", "Save a history as one file."),
        Command("inventory:files", "Each file's role (code, test, generated …), and why."),
        Command("inventory:commits", "Each commit's kind (fix, release, formatting …), and why."),
        Command("mine:authors", "The names and addresses that were taken for one person."),
        Command("corpus:corpus", "Mine a list of repositories."),
    ],
    "Reproduce other tools' tables": [
        Command("compat:maat", "code-maat's analyses, flags and CSV."),
        Command("compat:cocommits", "The five-column co-commit table, by Sokrates' method."),
    ],
}

app = build_app("cochange", "Which files change together, and who owns them.", _JOBS)


def main() -> None:
    """Run the command line."""
    rest_idle_threads()
    reuse_freed_memory()
    run_and_exit(app)
