"""Commands that read timing logs."""

from __future__ import annotations

import sys
from typing import Literal

import perfmodel as pm
from cochange.common.cli.running import STDOUT, Output
from cochange.common.errors import CochangeError
from cochange.common.escaping import printable
from cochange.common.notes import overheard
from perfmodel.cli.options import Logs, MachineFile

_FITS_DESCRIBED = 10  # the ceilings are printed for the dtypes of this many code paths


def _for_a_reader(output: Output) -> bool:
    return output.output is None and output.format is None


def calls(logs: Logs, /, *, output: Output = STDOUT) -> None:
    """One row for each call, with its shape, FLOPs, bytes and seconds.

    An unknown cost is left empty.
    """
    output.show(pm.read_calls(logs))


def fit(logs: Logs, /, *, machine: MachineFile = None, output: Output = STDOUT) -> None:
    """Fit overhead, bandwidth and peak for each dtype and code path, with 95% intervals.

    With --format or -o, units are seconds, bytes/s and FLOP/s. Where a path never reaches a roof,
    the value is left empty and its _low column is a lower bound. The best_ columns are what the log
    shows attainable on any path.
    """
    roof = pm.fit_roofline(logs, machine=machine)
    if _for_a_reader(output):
        _print_fit(roof, output)
    else:
        output.show(roof.groups)


def _print_fit(roof: pm.Roofline, output: Output) -> None:
    from perfmodel.roofline.descriptions import best_text, readable

    output.show(readable(roof.groups))
    dtypes = roof.groups["dtype"].head(_FITS_DESCRIBED)
    for best in roof.ceilings[roof.ceilings["dtype"].isin(dtypes)].to_dict("records"):
        line = f"Best attainable, {best['dtype']} on {best['device']}: {best_text(best)}"
        print(printable(line))


def findings(
    logs: Logs,
    /,
    *,
    machine: MachineFile = None,
    phase: str | None = None,
    module: str | None = None,
    by: Literal["phase", "module"] | None = None,
    output: Output = STDOUT,
) -> None:
    """How much of the time could be judged, where it is lost, and why.

    Advice comes first, then what recurs in every step, and then what is paid once.

    Parameters
    ----------
    phase
        Count only the calls of this phase, such as decode or backward.
    module
        Count only the calls in or under this module of the model.
    by
        Split each finding by phase or by module.
    """
    if not _for_a_reader(output):
        output.show(pm.find_losses(logs, machine=machine, phase=phase, module=module, by=by))
        return
    with overheard():  # the notes follow the findings
        from perfmodel.findings.prose import in_prose

        table = pm.read_calls(logs)
        roof = pm.fit_roofline(table, machine=machine, resamples=0)
        print(in_prose(table, roof, phase=phase, module=module, by=by, top=output.top))
        sys.stdout.flush()


def compare(
    before: str,
    after: str,
    /,
    *,
    threshold: float = 0.05,
    rate: float | None = None,
    repo: str | None = None,
    base: str = "HEAD",
    head: str | None = None,
    output: Output = STDOUT,
) -> None:
    """What got slower or faster, by operator and shape, beyond how much runs differ anyway.

    Several runs on each side give a real test. With one on each side, the drift that the other
    operators show is allowed for. Two profiles are compared by function, and two files of
    benchmark results by benchmark.

    Parameters
    ----------
    before
        The log, profile or results of the first run. For several runs, a folder or a quoted pattern
        such as 'old-*.json'.
    after
        The same for the second.
    threshold
        The smallest change worth a verdict: 0.05 is 5%.
    rate
        Samples a second, for two profiles that only count samples.
    repo
        The repository of two profiles. Functions are then ranked as by check.
    base
        With --repo, the revision of the first profile.
    head
        With --repo, the revision of the second. By default the working tree.
    """
    if repo is not None:
        from perfmodel.cli.check import show_functions

        functions = pm.explain_profiles(before, after, repo, base=base, head=head, rate=rate)
        show_functions(functions, output)
        return
    if (base, head) != ("HEAD", None):
        raise CochangeError("--base and --head need --repo.")

    from perfmodel.compare.runs import files_named
    from perfmodel.profiles.compare import compare_profiles
    from perfmodel.profiles.reading import is_profile
    from perfmodel.regressions.comparing import are_results

    if are_results(before, after):
        output.show(pm.compare_results(before, after, threshold=threshold))
        return
    old_runs, new_runs = files_named(before), files_named(after)
    are_profiles = [is_profile(run) for run in (*old_runs, *new_runs)]
    if not any(are_profiles):
        output.show(pm.compare_calls(old_runs, new_runs, threshold=threshold))
        return
    if are_profiles != [True, True]:
        raise CochangeError("Give one profile on each side, or only logs on both.")
    output.show(compare_profiles(old_runs[0], new_runs[0], threshold=threshold, rate=rate))
