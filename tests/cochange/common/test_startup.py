import sys

from cochange.common.process.startup import load_when_used


def test_a_submodule_runs_only_when_it_is_used(tmp_path, monkeypatch, capsys):
    (tmp_path / "shelf").mkdir()
    (tmp_path / "shelf" / "heavy.py").write_text("print('loaded'); answer = 42")
    monkeypatch.syspath_prepend(tmp_path)
    load_when_used("shelf.heavy", "shelf.gone")
    heavy = sys.modules["shelf"].heavy
    assert capsys.readouterr().out == ""
    assert (heavy.answer, capsys.readouterr().out) == (42, "loaded\n")
    load_when_used("shelf.heavy")
    assert sys.modules.pop("shelf.heavy") is sys.modules.pop("shelf").heavy is heavy
