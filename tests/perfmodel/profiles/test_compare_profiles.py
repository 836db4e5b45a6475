import pytest
from scipy import stats

import perfmodel as pm


def folded(path, prefix, **counts):
    lines = [f"main;{name} ({prefix}/pkg/a.py:{n}) {n}\n" for name, n in counts.items()]
    path.write_text("".join(lines))
    return pm.read_profile(path, rate=100)


def test_changes_are_found_across_folders_and_moved_lines(tmp_path):
    before = folded(tmp_path / "a", "/old", up=100, down=400, level=1000, gone=50, rare=2)
    after = folded(tmp_path / "b", "/new/copy", up=300, down=300, level=1010, new=60, rare=4)
    table = pm.compare_profiles(before, after).set_index("function")
    assert list(table["change"].items()) == [
        ("up", "slower"),
        ("down", "faster"),
        ("new", "added"),
        ("gone", "removed"),
        ("rare", "unclear"),
        ("level", "same"),
    ]
    assert table.loc["up", ["ratio", "seconds_change"]].tolist() == pytest.approx([3, 2])
    interval = stats.binomtest(300, 400).proportion_ci()
    expected = [part / (1 - part) for part in interval]
    assert table.loc["up", ["ratio_low", "ratio_high"]].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("other", ["flat.perf.txt", "lines.perf.txt"])
def test_two_recordings_of_one_program_show_no_change(recordings, other):
    table = pm.compare_profiles(recordings / "stacks.perf.txt", recordings / other)
    assert set(table["change"]) <= {"same", "unclear"}


def test_timed_profiles_are_compared_without_a_test(recordings):
    table = pm.compare_profiles(recordings / "python.prof", recordings / "python.prof")
    assert set(table["change"]) == {"same"}
    assert table["q_value"].isna().all()
