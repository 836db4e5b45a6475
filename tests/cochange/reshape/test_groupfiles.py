import unicodedata

import pytest
from repos import synthetic_history

import cochange as cc
from cochange.reshape.components import component_names

PATHS = ["include/a.h", "src/ops/a.c", "src/rt/a.c"]
PEOPLE = ["Ada Lovelace", "Grace Hopper", "José Díaz"]


def components_of(paths, text, tmp_path):
    (tmp_path / "parts").write_text(text, encoding="utf-8")
    return component_names(synthetic_history([paths]).files["path"], components=tmp_path / "parts")


@pytest.mark.parametrize(
    "text",
    [
        "name,component,path\nAnn,ops,src/ops/\nAnn,rt,src/rt/\nBo,rt,include/",
        'component,globs,notes\nops,src/ops/,fast\nrt,"src/rt/, include/",',
        "component,globs\nops,src/ops/\nrt,src/rt/,include/",
        'component;paths\nops;src/ops/\nrt;"src/rt/\ninclude/"',
        "src/ops/ => ops  # kernels\n# the rest\nsrc/rt/ include/ => rt",
        "ops: src/ops/\nrt: src/rt/, include/",
        "ops,src/ops/\nrt,src/rt/,include/",
        "*.{c,h} !src/ops/* => rt\nsrc/ops/ => ops",
        "| Component | Paths |\n|---|---|\n| ops | src/ops/ |\n| rt | src/rt/; include/ |",
    ],
)
def test_components_as_people_write_them(text, tmp_path):
    assert components_of(PATHS, text, tmp_path) == ["rt", "ops", "rt"]


@pytest.mark.parametrize("in_git", ["NFC", "NFD"])
@pytest.mark.parametrize("in_file", ["NFC", "NFD"])
def test_accents_spaces_and_hashes_in_names(in_git, in_file, tmp_path):
    path = unicodedata.normalize(in_git, "mön dossier/a.cs")
    text = unicodedata.normalize(in_file, "mön dossier/ => Cöre C#")
    assert components_of([path], text, tmp_path) == ["Cöre C#"]


@pytest.mark.parametrize("analysis", [cc.by_component, cc.structure_matrix])
def test_a_pattern_that_matches_nothing_gets_a_note(analysis):
    with pytest.warns(cc.CochangeWarning, match=r"No file matches 'inculde/' \(rt\)"):
        analysis(synthetic_history([PATHS]), components={"rt": ["src/", "inculde/"]})


@pytest.mark.parametrize(
    "text",
    [
        "id,name,email,team\n1,Ada Lovelace,a@x.org,A\n2,Grace Hopper,,A\n3,José Díaz,j@x.org,B",
        'name,members\nA,"Ada Lovelace, Grace Hopper"\nB,José Díaz',
        "team,members\nA,Ada Lovelace; Grace Hopper  # founders\nB,José Díaz",
        unicodedata.normalize("NFD", "Ada Lovelace => A\nGrace Hopper => A\nJosé Díaz => B"),
    ],
)
def test_teams_as_people_write_them(text, tmp_path):
    (tmp_path / "teams").write_text(text, encoding="utf-8")
    history = cc.by_team(synthetic_history([["a"]] * 3, PEOPLE), tmp_path / "teams")
    assert history.commits["author"].tolist() == ["A", "A", "B"]
