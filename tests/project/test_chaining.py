"""Every public function, given every other's result, works or says what it wants."""

import inspect
import re
from contextlib import suppress

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from benchmark_results import as_results, noise
from repos import Repo

import cochange as cc
import perfmodel as pm

pytestmark = pytest.mark.filterwarnings(
    "ignore::cochange.CochangeWarning", "ignore:More than 20 fig"
)

FUNCTIONS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (cc, cc.plot, pm, pm.plot)
    for name in module.__all__
    if inspect.isfunction(getattr(module, name))
}
# These time the machine or run the user's code, or take no result at all.
NOT_RUN = re.compile(
    r"\.(measure_machine|replay_\w+|compile_graph|gemm|fusion|bisect|record|style)$"
    r"|perfmodel\.check$|mine_corpus|load_ipython"
)
TAKES_A_RESULT = re.compile(r"DataFrame|Source|Paths|Globs|Iterable|Roof|Machine|Graph|Correlation")
FIRST_PLACE_ONLY = {"report", "regression_risk"}  # a run takes seconds
SAME_KIND = {"cochange.report"}  # as the quicker perfmodel.report gives
A_FEW = ["cochange.hotspots", "perfmodel.find_losses", "cochange.anonymize"]  # the last: a History
QUICK = {"resamples": 0, "permutations": 9, "shuffles": 2, "queries": 5}
FILES = ["src/a.py", "src/b.py", "lib/[c] d.py"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """A small synthetic argument for each name of a parameter, or for ``function.name``."""
    folder = tmp_path_factory.mktemp("chaining")
    repo = Repo(folder / "repo")
    repo.import_commits([FILES[:2], FILES, ["other.py"]] * 5)
    history = cc.mine(repo)
    hashes = history.commits["hash"].tolist()
    times = noise(2, len(hashes))
    times[0, 8:] += 1
    results = pm.read_results(as_results(times, hashes))
    calls = pm.read_calls("example:zendnn").iloc[::20]
    (folder / "stacks.txt").write_text("main (src/a.py:1);work (src/b.py:2) 200\n")
    profile = pm.read_profile(folder / "stacks.txt", rate=100)
    zendnn = cc.mine("example:zendnn")
    links = pm.link_owners(calls, zendnn, map="example:zendnn")
    return {
        **dict.fromkeys(["history", "repo", "table", "pairs", "clusters", "owners"], history),
        **dict.fromkeys(["matrix", "mine.source"], history),
        **dict.fromkeys(["calls", "read_calls.source", "explore.source"], calls),
        **dict.fromkeys(["compare_calls.before", "compare_calls.after"], calls),
        **dict.fromkeys(["profile", "before", "after", "read_profile.source"], profile),
        **dict.fromkeys(["results", "read_results.source"], results),
        **dict.fromkeys(["compare_results.before", "compare_results.after"], results),
        **dict.fromkeys(["graph", "read_graph.source"], pm.read_graph("example:options")),
        **dict.fromkeys(["machine", "read_machine.source"], pm.read_machine("example:reference")),
        "read_map.source": "example:zendnn",
        "read_cocommits.path": "example:flexflow",
        "steps": pm.find_regressions(results, history),
        "findings": pm.find_losses(calls),
        "links": links,
        "files": pm.link_profile(profile, history, by="file"),
        "paths": FILES[0],
        "file_a": FILES[0],
        "file_b": FILES[1],
        "lines": {FILES[0]: [range(1, 2)]},
        "wanted": bool,
        "people": "Ada Lovelace",
        "teams": {"Ada Lovelace": "core"},
        "folder": folder / "report",
        "path": folder / "saved.cochange",
    }


def usual_arguments(function, samples):
    """A parameter that has no sample gets None, which must be refused like any other."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if name in QUICK:
            arguments[name] = QUICK[name]
        elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            arguments[name] = samples.get(f"{function.__name__}.{name}", samples.get(name))
    return arguments


def kind_of(result):
    return (type(result), *result.columns) if isinstance(result, pd.DataFrame) else type(result)


@pytest.fixture(scope="module")
def results(samples):
    """One result of each kind, by the name of a function that gives it."""
    kinds = {kind_of(samples["links"]): ("link_owners", samples["links"])}
    for name, function in FUNCTIONS.items():
        if not NOT_RUN.search(name) and ".plot." not in name and name not in SAME_KIND:
            with suppress(cc.CochangeError):
                result = function(**usual_arguments(function, samples))
                kinds.setdefault(kind_of(result), (name, result))
    return {name: result for name, result in kinds.values() if result is not None}


def test_there_are_results_of_most_functions(results):
    assert len(results) > 40


def trials(function, usual, results):
    """Every result as the first argument, and a few as each other that may be a result."""
    first, *others = inspect.signature(function).parameters.values()
    for maker, result in results.items():
        if kind_of(result) != kind_of(usual.get(first.name)):  # its own tests do that
            yield first.name, maker
    for one in () if function.__name__ in FIRST_PLACE_ONLY else others:
        is_a_place = one.name in usual or TAKES_A_RESULT.search(one.annotation)
        if is_a_place and one.kind != one.VAR_POSITIONAL and one.name not in QUICK:
            for maker in results if "DataFrame" in one.annotation else A_FEW:
                yield one.name, maker


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if not NOT_RUN.search(name)])
def test_any_result_is_taken_or_refused_in_words(name, samples, results):
    function = FUNCTIONS[name]
    usual = usual_arguments(function, samples)
    failures = {}
    for place, maker in trials(function, usual, results):
        try:
            function(**usual | {place: results[maker]})
        except cc.CochangeError:
            pass
        except Exception as error:
            failures.setdefault(f"{place}: {error!r}", maker)
    plt.close("all")
    assert not failures
