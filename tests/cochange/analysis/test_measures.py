"""The measures of each commit, against figures worked out by hand and a plain recount."""

import numpy as np
import pytest
from repos import Repo, synthetic_history

import cochange as cc

TRAITS = ["hotspot", "fragmented", "unfamiliar", "missing_partner"]


def lines(name, count):
    return "".join(f"{name}_{number} = {name}()\n" for number in range(count))


def test_kameis_measures_by_hand(tmp_path):
    repo = Repo(tmp_path)
    repo.commit(files={"core/io/a.py": lines("a", 10), "core/b.py": lines("b", 4)})
    repo.commit(files={"core/b.py": lines("b", 6)}, days=355, author="Bo Li <bo@example.org>")
    repo.commit("README.md", days=4)
    edits = {"core/io/a.py": lines("a", 8), "core/b.py": lines("b", 8), "ui/c.py": lines("c", 4)}
    repo.commit("README.md", files=edits, days=6, message="Fix a crash")
    table = cc.commit_measures(repo)
    assert table["commit"].tolist() == [0, 1, 3] and np.isnan(table["age_days"][0])
    expected = {
        **{"subsystems": 2, "directories": 3, "files": 3, "new_files": 1, "fix": True},
        **{"added": 6, "deleted": 2, "lines_before": 16 / 3, "entropy": 1.5 / np.log2(3)},
        **{"experience": 1, "recent_experience": 0.5, "subsystem_experience": 1},
        **{"developers": 2, "age_days": (365 + 10) / 2, "last_changes": 2, "recent_commits": 2},
    }
    assert table.iloc[-1][list(expected)].to_dict() == pytest.approx(expected)
    assert (
        cc.commit_measures(cc.mine(repo, lines=False))[["added", "entropy"]].isna().all(axis=None)
    )


@pytest.mark.parametrize("seed", range(3))
def test_traits_equal_a_recount_and_later_commits_change_no_measure(seed):
    random = np.random.default_rng(seed)
    commits = [{f"{n}.py" for n in random.geometric(0.3, 3) ** 2 // 3} for _ in range(450)]
    authors = [f"P{n}" for n in random.geometric(0.3, len(commits))]
    paths = list(map(sorted, commits))
    table = cc.commit_measures(synthetic_history(paths, authors))
    assert table[:200].equals(cc.commit_measures(synthetic_history(paths[:200], authors)))

    for at in range(1, len(commits), 7):
        year = [file for files in commits[max(at - 365, 0) : at] for file in files]
        edge = np.quantile([year.count(file) for file in set(year)], 0.9)
        found = np.zeros(4, bool)
        for file in commits[at]:
            own = [earlier for earlier in range(at) if file in commits[earlier]]
            people = [authors[earlier] for earlier in own]
            left_out = [other for earlier in own for other in commits[earlier] - commits[at]]
            found[0] |= year.count(file) > edge
            if len(own) >= 5:
                found[1] |= max(map(people.count, people)) < len(own) / 3
                found[2] |= people.count(authors[at]) < len(own) / 20
                found[3] |= max(map(left_out.count, left_out), default=0) >= max(5, len(own) / 2)
        assert table.loc[at, TRAITS].tolist() == found.tolist()
    assert table[TRAITS].any().all()


def test_a_history_without_code_has_the_same_columns_and_no_rows():
    with pytest.warns(cc.CochangeWarning, match="no commit edits code"):
        table = cc.commit_measures(synthetic_history([["README.md"]]))
    assert table.empty
    assert table.dtypes.equals(cc.commit_measures(synthetic_history([["a.py"]])).dtypes)
