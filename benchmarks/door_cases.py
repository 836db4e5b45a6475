"""What doors.py times: for each kind of input, its commands, their functions and their floors.

In a command, {source} is the input, {repo} the repository given with it, and {out} a path to write
to. A repository also has {a} and {b}, its busiest source files, and {log}, {owners} and {list}:
files made from it. A function finds the same names as variables. A case is left out for an input
that lacks one of its names.
"""

from typing import NamedTuple


class Case(NamedTuple):
    name: str
    command: str
    function: str
    floors: tuple[str, ...]  # their times are added


# Each floor is a process. The Python programs are in doors.py.
FLOORS = {
    "start": "{python} -c 'import pandas'",
    "read": "{python} -c {read} {source}",
    "read the log": "{python} -c {read} {log}",
    "numstat": "git -C {whole} log --numstat -M",
    "raw": "git -C {whole} log --raw -M",
    "follow": "git -C {whole} log --patch --follow -- {a}",
    "numpy": "{python} -c {multiply} {source}",
    "probes": "sleep 5",
    "workload": "{python} -c {repeat} {source} 2",
    "workloads": "{python} -c {repeat} {source} 6",  # both ends, and four halvings
}
WARM_FLOORS = {"numstat": "raw"}  # what is cached is held against git's cheaper pass
LINES, NAMES, READ = ("start", "numstat"), ("start", "raw"), ("start", "read")


def cochange(name: str, floors: tuple[str, ...] = LINES) -> Case:
    """A command that takes only a repository, and the function of the same name."""
    return Case(name, f"cochange {name} {{source}}", f"cc.{name.replace('-', '_')}(source)", floors)


def linked(name: str, function: str) -> Case:
    return Case(name, f"perfmodel {name} {{source}} --repo {{repo}}", function, (*READ, "numstat"))


REPORTS = [
    Case("report", "perfmodel report {source} -o {out}", "pm.report(source, out)", READ),
    Case(
        "report --repo",
        "perfmodel report {source} --repo {repo} -o {out}",
        "pm.report(source, out, history=repo)",
        (*READ, "numstat"),
    ),
]
WORK = "[sys.executable, 'work.py']"

# fmt: off
CASES = {
    "repository": [
        Case("mine", "cochange mine {source} -o {out}", "cc.save(cc.mine(source), out)", LINES),
        Case("report", "cochange report {source} -o {out}", "cc.report(source, out)", LINES),
        *map(cochange, ["hotspots", "structure", "causes", "hidden", "clusters", "experts"]),
        *map(cochange, ["owners", "blame", "knowledge", "truck-factor", "backtest"]),
        *map(cochange, ["files", "commits"]),
        *(cochange(name, NAMES) for name in ["pairs", "authors", "cocommits"]),
        Case("functions", "cochange functions {source} {a}",
             "cc.pairs(cc.mine_functions(source, [a]))", (*LINES, "follow")),
        Case("evidence", "cochange evidence {source} {a} {b}", "cc.evidence(source, a, b)", LINES),
        Case("graph", "cochange graph {source} -o {out}.graphml",
             "cc.coupling_graph(cc.pairs(source))", LINES),
        Case("codeowners", "cochange codeowners {source} --file {owners}",
             "cc.codeowners(source, file=owners)", LINES),
        Case("check", "cochange check {source}#HEAD --base HEAD~3",
             "cc.check(source + '#HEAD', base='HEAD~3')", NAMES),
        Case("suggest", "cochange suggest {source} {a}", "cc.suggest(source, a)", NAMES),
        Case("corpus", "cochange corpus {list} -o {out} --cache",
             "cc.mine_corpus([source], out, cache=True)", LINES),
        Case("maat", "cochange maat -l {log} -a coupling", "cc.maat(log, 'coupling')",
             ("start", "read the log")),
    ],
    "log": [
        Case("calls", "perfmodel calls {source}", "pm.read_calls(source)", READ),
        Case("calls as CSV", "perfmodel calls {source} --format csv", "", READ),
        Case("findings", "perfmodel findings {source}", "pm.find_losses(source)", READ),
        Case("fit", "perfmodel fit {source}", "pm.fit_roofline(source)", READ),
        Case("compare", "perfmodel compare {source} {source}", "pm.compare_calls(source, source)",
             (*READ, "read")),
        *REPORTS,
        linked("link", "pm.link_owners(source, repo)"),
        linked("map", "pm.map_operators(source, repo)"),
        linked("correlate", "pm.correlate(pm.link_owners(source, repo))"),
        Case("replay", "perfmodel replay {source} --shapes 5 --machine example:reference",
             "pm.replay_calls(source, 'example:reference', shapes=5)", ("numpy",)),
    ],
    "profile": [
        Case("profile", "perfmodel profile {source}", "pm.link_profile(source)", READ),
        Case("profile --repo", "perfmodel profile {source} --repo {repo}",
             "pm.link_profile(source, repo)", (*READ, "numstat")),
        Case("compare", "perfmodel compare {source} {source}",
             "pm.compare_profiles(source, source)", (*READ, "read")),
        *REPORTS,
    ],
    "results": [
        Case("results", "perfmodel results {source}", "pm.read_results(source)", READ),
        Case("regressions", "perfmodel regressions {source}", "pm.find_regressions(source)", READ),
        Case("suspects", "perfmodel regressions {source} --repo {repo} --by suspect",
             "pm.rank_suspects(pm.find_regressions(source, repo), repo)", (*READ, "numstat")),
        *REPORTS,
    ],
    "graph": [Case("cost", "perfmodel cost {source}", "pm.cost_graph(source)", READ)],
    "workload": [
        Case("check", "perfmodel check {source} --base HEAD~16 --head HEAD -- {python} work.py",
             f"pm.check(source, {WORK}, base='HEAD~16', head='HEAD')", ("start", "workload")),
        Case("bisect", "perfmodel bisect {source} --good HEAD~16 --fresh -- {python} work.py",
             f"pm.bisect(source, {WORK}, good='HEAD~16', fresh=True)", ("start", "workloads")),
    ],
    "machine": [
        Case("machine", "perfmodel machine --seconds 5 -o {out}.json",
             "pm.measure_machine(seconds=5)", ("start", "probes")),
    ],
}

# One time over another, on each input of the kind that has both: (case, door), and the aim.
AIMS = [
    ("results", ("report", "warm"), ("regressions", "warm"), 2.5),
    ("results", ("regressions", "cold"), ("regressions", "warm"), 2.5),
    ("log", ("report --repo", "warm"), ("findings", "cold"), 4),
    ("log", ("calls", "second call"), ("read", "floor"), 1),
    ("repository", ("report", "warm"), ("hotspots", "warm"), 2),
    ("repository", ("report", "warm"), ("numstat", "floor"), 0.15),
    ("repository", ("mine", "cold"), ("numstat", "floor"), 0.8),
    ("repository", ("blame", "cold"), ("numstat", "floor"), 1.5),
    ("repository", ("pairs", "cold"), ("raw", "floor"), 2.5),
]
# fmt: on
MOST_GIGABYTES = {"results": 1, "log": 1, "repository": 1.5}
