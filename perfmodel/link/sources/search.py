"""Finding each operator's source files without a map.

1. The calls are grouped into routes, each of which runs the same code (`routes`).
   PyTorch's and NumPy's are answered by those libraries' own rules (`conventions`).
2. The sources are read, and every line that defines, registers or declares one of the routes'
   names is a candidate (`scanning`, `clues`).
3. Each candidate gets points for how well its line, path and class fit the call (`scoring`).
4. For each name the best file is chosen, if it is good enough, and the next few are kept as
   runners-up. They make the route's rule in the map.

The search matches text, and follows no calls from one function to another.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import pandas as pd

from cochange import History
from cochange.common.public import public
from cochange.common.sources import SourceName
from cochange.history import HistorySource
from perfmodel.link.revisions import code_that_ran
from perfmodel.link.sources.clues import Clue
from perfmodel.link.sources.conventions.answers import Answer, Conventions
from perfmodel.link.sources.conventions.aten import Aten
from perfmodel.link.sources.conventions.numpy_rules import Numpy
from perfmodel.link.sources.libraries import libraries_of, library_of_call
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.sources.routes import Route
from perfmodel.link.sources.rules import Rule, Target
from perfmodel.link.sources.scanning import Hit, Scan
from perfmodel.link.sources.scoring import MISFIT, Scorer, logged_cpus, words_of
from perfmodel.logs.reading import read_calls

RUNNERS_UP = 3

_CONVENTIONS: dict[str, Callable[[History, str], Conventions]] = {"pytorch": Aten, "numpy": Numpy}

_NESTED_PRIMITIVE = {
    "deconvolution": "convolution_backward_data",
    "deconvolution_backward_data": "convolution",
    "deconvolution_backward_weights": "convolution_backward_weights",
}
"""In an implementation ``a+b`` of one of these operators, the primitive that ``b`` belongs to."""


class _Candidate(NamedTuple):
    target: Target
    score: float
    can_be_chosen: bool  # if not, it is still worth showing as a runner-up


@public
def map_operators(
    calls: pd.DataFrame | SourceName | Sequence[SourceName], history: HistorySource
) -> OperatorMap:
    """Search the sources for the definition or registration of each operator and implementation.

    The repositories are read at their revisions. Tests, docs, examples, benchmarks, and vendored
    or generated files do not count.

    Parameters
    ----------
    calls
        A log, or its calls.
    history
        The repository itself, or its History. A saved history holds no sources.

    Returns
    -------
    OperatorMap
        One rule for each operator and implementation, the one with most time first. It names the
        best candidate, with its line as evidence, and keeps up to three runners-up: see
        ``.candidates``, or ``.save(path)`` the map and edit it.

    Examples
    --------
    >>> import perfmodel as pm
    >>> import pathlib, subprocess, tempfile
    >>> import pandas as pd, cochange as cc, perfmodel as pm
    >>> calls = pm.read_calls(pd.DataFrame([dict(operator="mm", m=8, n=8, k=8, seconds=1.0)]))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "products.c").write_text("void mm(float *a) {}")
    ...     git = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    ...     for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add mm"]):
    ...         _ = subprocess.run([*git, *command], check=True)
    ...     pm.map_operators(calls, cc.mine(folder))
    OperatorMap of 1 rule
      operator mm: products.c
    """
    calls = read_calls(calls)
    history = code_that_ran(history, calls)
    history.require_contents("Searching for operators")
    routes = _routes(calls)
    keys = _distinguishing_keys(routes)
    cpus = logged_cpus(routes)
    answers = _by_convention(routes, history)
    by_name = [route for route in routes if route not in answers]
    scan = Scan(history, by_name)
    answers |= {route: _by_name(Scorer(route, cpus), scan) for route in by_name}
    rules = tuple(_rule(route, keys, answers[route]) for route in routes)
    return OperatorMap(
        rules,
        note=_foreign_namespaces_note(history, routes, rules, scan),
        revisions={source.name: source.revision for source in history.provenance.sources},
        name="the map found by search",
    )


def _routes(calls: pd.DataFrame) -> list[Route]:
    """The log's routes, the one with most time first."""
    seconds = calls.groupby(list(Route._fields))["seconds"].sum()
    return [Route(*key) for key in seconds.sort_values(ascending=False, kind="stable").index]


def _distinguishing_keys(routes: Sequence[Route]) -> list[str]:
    """What a rule must name to tell these routes apart: the operator, and whatever varies."""
    keys = []
    for key in Route._fields:
        varies = len({getattr(route, key) for route in routes}) > 1
        if key == "operator" or varies:
            keys.append(key)
    operators = {route.operator for route in routes}
    operators_and_kinds = {(route.operator, route.kind) for route in routes}
    if "kind" in keys and len(operators_and_kinds) == len(operators):
        keys.remove("kind")  # the operator already tells it
    return keys


def _rule(route: Route, keys: Sequence[str], answer: Answer) -> Rule:
    when = {key: (getattr(route, key),) for key in keys}
    return Rule(when=when, files=answer.files, others=answer.others)


def _by_convention(routes: Sequence[Route], history: History) -> dict[Route, Answer]:
    """The answers of the repositories whose own rules are known, for their operators.

    An operator that names no library is taken to be the repository's, if there is only one.
    """
    libraries = libraries_of(history, set(history.files["path"]))
    answers = {}
    for prefix, library in libraries.items():
        own = []
        for route in routes:
            named = library_of_call(route.operator, route.library)
            if named == library or (not named and not route.namespace and len(libraries) == 1):
                own.append(route)
        if own and library in _CONVENTIONS:
            conventions = _CONVENTIONS[library](history, prefix)
            for route in own:
                if (answer := conventions.answer(route)) is not None:
                    answers[route] = answer._replace(others=answer.others[:RUNNERS_UP])
    return answers


def _by_name(scorer: Scorer, scan: Scan) -> Answer:
    """For each of a route's names, the best file and the runners-up."""
    route = scorer.route
    searches = [_by_identifier(name, scorer, scan) for name in route.identifiers]
    searches += [_by_declaration(name, scorer, scan) for name in route.implementations]
    chosen: list[Target] = []
    runners_up: list[Target] = []
    for candidates in searches:
        ranking = _best_of_each_file(candidates)
        if ranking and ranking[0].can_be_chosen:
            chosen.append(ranking.pop(0).target)
        runners_up.extend(candidate.target for candidate in ranking[:RUNNERS_UP])
    return Answer(tuple(dict.fromkeys(chosen)), tuple(runners_up))


def _by_identifier(name: str, scorer: Scorer, scan: Scan) -> list[_Candidate]:
    """A candidate for each file that defines or registers the name."""
    route = scorer.route
    is_implementation = name == route.implementation
    library = library_of_call("" if is_implementation else route.operator, route.library)
    clues_by_path: dict[str, list[Clue]] = defaultdict(list)
    for path, clue in scan.of_library(scan.by_identifier[name], library):
        clues_by_path[path].append(clue)
    candidates = []
    for path, clues in clues_by_path.items():
        best_line = max(clues, key=scorer.line_score)
        score = scorer.file_score(path, name, clues)
        target = scan.target(Hit(path, best_line))
        candidates.append(_Candidate(target, score, can_be_chosen=score > 0))
    return candidates


def _by_declaration(name: str, scorer: Scorer, scan: Scan) -> list[_Candidate]:
    """A candidate for each line that declares the implementation.

    A name such as ``jit:uni`` is declared by a dozen primitives. So a declaration by another
    primitive than the call's is chosen only if no second file fits.
    """
    route = scorer.route
    if name != route.implementations[0]:
        nested = _NESTED_PRIMITIVE.get(route.operator, route.operator)
        scorer = Scorer(route._replace(operator=nested), scorer.cpus)

    hits = scan.of_library(scan.by_implementation[name], library_of_call("", route.library))
    places = [(hit, words_of(f"{hit.path} {hit.clue.symbol}")) for hit in hits]
    fitting = {hit for hit, place in places if scorer.fit(place) > MISFIT}
    one_file_fits = len({hit.path for hit in fitting}) == 1
    candidates = []
    for hit, place in places:
        can_be_chosen = hit in fitting and (one_file_fits or scorer.names_the_primitive(place))
        score = scorer.declaration_score(place, hit.clue)
        candidates.append(_Candidate(scan.target(hit), score, can_be_chosen))
    return candidates


def _best_of_each_file(candidates: list[_Candidate]) -> list[_Candidate]:
    """Each file's best candidate. Those that can be chosen come first, by score."""

    def order(candidate: _Candidate) -> tuple[bool, float, str]:
        return not candidate.can_be_chosen, -candidate.score, candidate.target.path

    best: dict[str, _Candidate] = {}
    for candidate in sorted(candidates, key=order):
        best.setdefault(candidate.target.path, candidate)
    return list(best.values())


def _foreign_namespaces_note(
    history: History, routes: Sequence[Route], rules: Sequence[Rule], scan: Scan
) -> str:
    """A caveat if, say, ``aten::mm`` was matched in a repository that never mentions aten."""
    matched = {
        route.operator.partition("::")[0]
        for route, rule in zip(routes, rules, strict=True)
        if rule.files
    }
    foreign = sorted(scan.unmentioned_namespaces & matched)
    if not foreign:
        return ""
    return (
        f"No source of {history.name} mentions {', '.join(foreign)}: "
        "those operators match by name alone, and may run other code."
    )
