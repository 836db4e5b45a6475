import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from places import FORMATS

import perfmodel as pm
from cochange.common.errors import CochangeError
from perfmodel.link.sources.maps import OperatorMap
from perfmodel.link.sources.rules import Rule, Target

SAMPLE = FORMATS / "map-v1.toml"
RULE = '[[rule]]\noperator = "mm"\n'


def test_version_1_still_reads():
    found = pm.read_map(SAMPLE)
    assert (found.note, found.revisions) == ("A sample of every key.", {"engine": "0123456789ab"})
    assert found.rules[0].files == (
        Target("src/dispatch.c"),
        Target("engine/src/gemm.c", "gemm", 3, 3, "gemm.c:3: void gemm() {"),
    )
    call = {
        "kind": "matmul",
        "implementation": "jit:avx2",
        "code_path": "",
        "dtype": "float32",
        "library": "",
    }
    calls = pd.DataFrame(
        {
            "operator": [
                "nn::matmul",
                "nn::addmm",
                "nn::mul",
                "nn::matmul",
                "nn::matmul",
                "nn::matmul",
            ],
            "m": pd.array([16, 1, 1, 17, None, 1], "Int64"),
            "k": [64, 128, 64, 64, 64, 65],
        }
    ).assign(**call, device="cpu", batch=1, n=8)
    assert found.rules[0].matches(calls).tolist() == [True, True, False, False, False, False]


names = st.text(st.characters(codec="utf-8"), min_size=1).filter(lambda text: text == text.strip())


@given(operator=names, path=names, evidence=names)
def test_any_text_survives_saving(tmp_path_factory, operator, path, evidence):
    target = Target(path, evidence, 7, 0.5, evidence)
    written = OperatorMap(
        (Rule({"operator": (operator,)}, (target,), (target,)),), evidence, {path: "abc"}
    )
    written.save(file := tmp_path_factory.getbasetemp() / "any.toml")
    read = pm.read_map(file)
    assert (read.rules[0].when, read.rules[0].files) == ({"operator": (operator,)}, (target,))
    assert (read.note, read.revisions) == (evidence, {path: "abc"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_map_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "map").write_text(SAMPLE.read_text(), encoding=encoding, newline="\r\n")
    assert pm.read_map(tmp_path / "map") == pm.read_map(SAMPLE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no rule"),
        ("operator,path\nmm,a.c\n", "not a map file"),
        ("version = 2\n" + RULE + "files = []", "version is 2"),
        (RULE, "rule 1 has no files"),
        (RULE + 'file = ["a.c"]', "unknown key 'file'. Write 'files'"),
        ('[[rule]]\nfiles = ["a.c"]', "names no calls"),
        (RULE + 'm = "small"\nfiles = ["a.c"]', "m of rule 1 is 'small'"),
        (RULE + 'files = [{path = "a.c", weight = 0}]', "weight of a file of rule 1 is 0"),
        (RULE + 'files = [{path = "a.c", weight = nan}]', "is nan"),
        (RULE + 'files = [{path = "a.c", line = "3"}]', "line number"),
        (RULE + "files = [3]", "a path in quotes"),
        pytest.param("rule = " + "[" * 5000, "not a map file", id="deep"),
    ],
)
def test_a_bad_map_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(CochangeError, match=message) as refusal:
        pm.read_map(tmp_path / "bad.toml")
    assert "bad.toml" in str(refusal.value)


def test_a_map_pasted_from_a_page_reads_the_same(tmp_path):
    pasted = "```toml\n" + SAMPLE.read_text().replace(" = ", "\xa0=\xa0") + "```\n"
    (tmp_path / "map").write_text(pasted, encoding="utf-8")
    assert pm.read_map(tmp_path / "map").rules == pm.read_map(SAMPLE).rules
