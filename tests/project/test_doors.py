"""benchmarks/doors.py must time every command."""

import re
import runpy
from pathlib import Path

import cochange.cli
import perfmodel.cli

TABLE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "benchmarks" / "door_cases.py"))
CASES = [case for cases in TABLE["CASES"].values() for case in cases]


def test_every_command_has_a_case_with_its_function():
    apps = (cochange.cli.app, perfmodel.cli.app)
    commands = {(app.name[0], name) for app in apps for name in app if not name.startswith("-")}
    assert {tuple(case.command.split()[:2]) for case in CASES if case.function} == commands


def test_the_cases_name_public_functions_and_known_floors():
    public = {"cc": cochange.__all__, "pm": perfmodel.__all__}
    for case in CASES:
        assert set(case.floors) <= TABLE["FLOORS"].keys()
        for package, name in re.findall(r"\b(cc|pm)\.(\w+)", case.function):
            assert name in public[package]
