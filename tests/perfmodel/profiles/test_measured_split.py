import pandas as pd
import pytest

import cochange as cc
import perfmodel as pm


def calls_of(**seconds):
    table = pd.DataFrame({"operator": list(seconds), "seconds": list(seconds.values())})
    return pm.read_calls(table.assign(m=8, n=8, k=8))


def map_of(tmp_path, **files):
    rules = [f'[[rule]]\noperator = "{name}"\nfiles = {paths}\n' for name, paths in files.items()]
    (tmp_path / "map.toml").write_text("version = 1\n" + "".join(rules))
    return tmp_path / "map.toml"


def test_a_profile_replaces_the_even_split(recordings, history, tmp_path):
    calls = calls_of(sweep=7.0, other=1.0)
    files = {"sweep": ["src/grid.cpp", "src/mesh.cpp"], "other": ["app/model.py", "app/tree.py"]}
    operator_map = map_of(tmp_path, **files)
    guessed = pm.link_owners(calls, history, map=operator_map)
    assert list(guessed["seconds"].sort_values()) == [0.5, 0.5, 3.5, 3.5]
    assert set(guessed["split"]) == {"guess"}
    assert "100% of the time is split evenly" in " ".join(guessed.attrs["notes"])

    profile = recordings / "stacks.perf.txt"
    links = pm.link_owners(calls, history, map=operator_map, profile=profile).set_index("path")
    assert list(links.loc[files["sweep"], "seconds"]) == pytest.approx([7 * 72 / 98, 7 * 26 / 98])
    assert links.loc["src/mesh.cpp", ["function", "split", "ask"]].tolist() == [
        "demo::Mesh::sweep",
        "measured",
        "Ben Okri",
    ]
    assert set(links.loc[files["other"], "split"]) == {"guess"}
    assert links["seconds"].sum() == pytest.approx(8)


def test_a_shared_kernel_counts_for_the_operator_that_called_it(repo, tmp_path, cli):
    repo.commit(files={f"{name}.c": f"void {name}() {{ }}\n" for name in ("a", "b", "k", "deep")})
    (tmp_path / "folded").write_text("a 30\na;k 10\nb 10\nb;k 60\nb;k;deep;memcpy 30\n")
    operator_map = map_of(tmp_path, a=["a.c", "k.c"], b=["b.c", "k.c"])
    calls = calls_of(a=4.0, b=10.0)
    links = pm.link_owners(calls, cc.mine(repo), map=operator_map, profile=tmp_path / "folded")
    assert links.set_index(["operator", "path"])["seconds"].to_dict() == pytest.approx(
        {("a", "a.c"): 3, ("a", "k.c"): 1, ("b", "b.c"): 1, ("b", "k.c"): 6, ("b", "deep.c"): 3}
    )
    calls.to_csv(tmp_path / "log.csv", index=False)
    options = ["--repo", repo, "--map", operator_map, "--profile", tmp_path / "folded"]
    assert "measured" in cli("perfmodel", "link", tmp_path / "log.csv", *options).out
