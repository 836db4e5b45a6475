"""A source and its loaded object give the command's table, and each result keeps its notes."""

import shutil

import pandas as pd
import pytest

import perfmodel as pm
from cochange.common.errors import CochangeError
from cochange.common.notes import notes_of

MACHINE = "example:reference"
NO_COST = "too little to cost"


@pytest.fixture
def log(tmp_path, samples):
    """A log in which some calls have no known cost."""
    return shutil.copy(samples / "mkl_verbose.log", tmp_path / "run.log")


@pytest.mark.parametrize(
    "command, function",
    [
        ("findings", lambda calls, machine: pm.find_losses(calls, machine=machine)),
        ("findings", lambda calls, m: pm.find_losses(calls, pm.fit_roofline(calls, machine=m))),
        ("fit", lambda calls, machine: pm.fit_roofline(calls, machine=machine).groups),
    ],
)
def test_python_gives_the_table_and_the_notes_of_the_command(cli, log, tmp_path, command, function):
    done = cli("perfmodel", command, log, "--machine", MACHINE, "-o", tmp_path / "out.parquet")
    printed = {line.removeprefix("note: ") for line in done.err.splitlines()}
    assert NO_COST in done.err and "too noisy" in done.err
    for inputs in (log, MACHINE), (pm.read_calls(log), pm.read_machine(MACHINE)):
        table = function(*inputs)
        pd.testing.assert_frame_equal(table, pd.read_parquet(tmp_path / "out.parquet"))
        assert set(notes_of(table)) == printed


def test_the_machine_is_asked_for_in_the_words_of_the_reader(cli, zendnn):
    notes = notes_of(pm.find_losses(zendnn))
    assert "could be judged" in notes[0]
    assert "(machine=)" in " ".join(notes) and "--" not in " ".join(notes)
    assert "(--machine)" in cli("perfmodel", "findings", "example:zendnn").out


def test_a_machine_beside_fitted_roofs_is_refused(zendnn):
    with pytest.raises(CochangeError, match="not both"):
        pm.find_losses(zendnn, pm.fit_roofline(zendnn, resamples=0), machine=MACHINE)


def test_runs_are_a_folder_a_pattern_or_tables_and_their_notes_name_the_side(cli, log, tmp_path):
    (tmp_path / "old").mkdir()
    runs = [shutil.copy(log, tmp_path / "old" / name) for name in ("1.log", "2.log")]
    (tmp_path / "old" / ".DS_Store").write_bytes(b"\0")
    cli("perfmodel", "compare", tmp_path / "old", log, "-o", tmp_path / "out.parquet")
    for before in tmp_path / "old", tmp_path / "old/*.log", list(map(pm.read_calls, runs)):
        table = pm.compare_calls(before, pm.read_calls(log))
        pd.testing.assert_frame_equal(table, pd.read_parquet(tmp_path / "out.parquet"))
        sides = [note.split(":")[0] for note in notes_of(table) if NO_COST in note]
        assert sorted(sides) == ["After", "Before", "Before"]


@pytest.mark.parametrize("command", ["calls", "fit", "findings", "compare"])
def test_no_input_is_written_over(cli, log, tmp_path, command):
    machine = tmp_path / "machine.json"
    pm.read_machine(MACHINE).save(machine)
    others = {"calls": [], "compare": [log]}.get(command, ["--machine", machine])
    for target in [log, machine] if machine in others else [log]:
        before = target.read_bytes()
        done = cli("perfmodel", command, log, *others, "-o", target)
        assert (done.status, target.read_bytes()) == (2, before)
