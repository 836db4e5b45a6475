import itertools

import numpy as np
import pandas as pd
import pytest
from experiments.calibration import calibrate, synthetic_units
from scipy import stats

import perfmodel as pm
from cochange.common.errors import CochangeError
from perfmodel.link.statistics.ranktest import basis_of, detectable, rank_test


def synthetic_links(units, world="independent", effect=0.0):
    table = synthetic_units(np.random.default_rng(1), units, world, effect)
    return table.assign(
        operator=[f"op{i}" for i in range(units)],
        path=[f"{i:03}.c" for i in range(units)],
        seconds=1.0,
    )


def test_raw_rho_is_spearmans():
    links = synthetic_links(40, "size drives both")
    tests = pm.correlate(links, permutations=999).tests.query("not controlled")
    for row in tests.itertuples():
        assert row.rho == pytest.approx(
            stats.spearmanr(links[row.measure], links["efficiency"]).statistic
        )
        assert row.low < row.rho < row.high
    assert tests["q_value"].tolist() == pytest.approx(
        stats.false_discovery_control(tests["p_value"])
    )


def test_with_few_units_the_controlled_rho_is_the_textbook_partial_correlation():
    links = synthetic_links(15, "size drives both")
    precision = np.linalg.inv(
        links[["fragmentation", "efficiency", "lines", "churn"]].corr("spearman")
    )
    rho = (
        pm.correlate(links, permutations=99)
        .tests.query("controlled and measure == 'fragmentation'")["rho"]
        .item()
    )
    assert rho == pytest.approx(-precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))


def test_the_p_value_is_that_of_every_permutation():
    x, y = np.arange(7.0) - 3, np.array([1.0, 0, 4, 2, 6, 3, 5]) - 3
    statistic = [abs(x @ z) / np.sqrt(x**2 @ np.square(z)) for z in itertools.permutations(y)]
    exact = np.mean(np.array(statistic) >= statistic[0] - 1e-9)
    assert rank_test(
        x, y, basis_of(np.empty((7, 0))), permutations=40_000, seed=0
    ).p_value == pytest.approx(exact, abs=0.005)


def test_operators_that_share_a_file_are_one_unit_even_through_a_third():
    links = synthetic_links(6).assign(
        operator=["a", "b", "b", "c", "d", "e"],
        path=["x.c", "x.c", "y.c", "y.c", "z.c", "(unmapped)"],
        efficiency=[0.1, 0.2, 0.2, 0.4, 0.5, 0.9],
    )
    result = pm.correlate(links)
    assert result.units[["operators", "files"]].to_numpy().tolist() == [
        ["a, b, c", "x.c, y.c"],
        ["d", "z.c"],
    ]
    assert result.units["efficiency"].tolist() == pytest.approx([0.2, 0.5])
    assert result.tests.empty
    assert "Not tested" in result.summary[0] and "2 independent groups" in result.summary[0]


def test_more_operators_in_the_same_files_buy_no_significance():
    links = synthetic_links(20)
    repeated = pd.concat(
        [links.assign(operator=links["operator"] + f"-{copy}") for copy in range(30)]
    )
    pd.testing.assert_frame_equal(
        *(pm.correlate(table, permutations=199).tests for table in (links, repeated))
    )


def test_row_order_does_not_matter():
    links = synthetic_links(20)
    pd.testing.assert_frame_equal(
        *(pm.correlate(table, permutations=199).tests for table in (links, links[::-1]))
    )


def test_size_behind_both_sides_shows_raw_and_fades_when_controlled():
    result = pm.correlate(synthetic_links(100, "size drives both"), permutations=999)
    assert result.tests.groupby("controlled")["significant"].any().to_dict() == {
        False: True,
        True: False,
    }
    assert "only before controlling" in result.summary[1]


def test_false_positives_stay_under_six_percent_when_size_drives_both():
    rates = calibrate("size drives both", 30, trials=400)
    assert rates["raw"] > 0.8
    assert rates["single"] <= 0.06 and rates["controlled"] <= 0.06


def test_a_planted_effect_is_found_with_its_sign():
    rates = calibrate("size drives both", 54, effect=0.8, trials=40)
    assert rates["controlled"] >= 0.9 and rates["rho"] < -0.4


def test_the_stated_power_is_delivered():
    random, units = np.random.default_rng(0), 54
    pearson = 2 * np.sin(np.pi * detectable(units, 6, 5) / 6)
    found = 0
    for _ in range(200):
        x, noise, *controls = random.standard_normal((4, units))
        y = pearson * x + np.sqrt(1 - pearson**2) * noise
        found += (
            rank_test(x, y, basis_of(np.transpose(controls)), permutations=499, seed=0).p_value
            <= 0.01
        )
    assert 0.72 <= found / 200 <= 0.95


def test_what_is_constant_or_unknown_is_not_tested_and_is_said():
    links = synthetic_links(14).assign(active_share=1.0)
    links.loc[:1, "efficiency"] = [np.nan, 0]
    result = pm.correlate(links, permutations=99)
    assert len(result.units) == 12
    assert result.tests.query("measure == 'active_share'")["p_value"].isna().all()
    assert "active_share" in " ".join(result.summary) and "Left out 2 groups" in " ".join(
        result.summary
    )


def test_nothing_mapped_is_nothing_to_test():
    assert (
        "nothing to test" in pm.correlate(synthetic_links(3).assign(path="(unmapped)")).summary[0]
    )


def test_another_table_is_refused():
    with pytest.raises(CochangeError, match="no column 'churn'"):
        pm.correlate(synthetic_links(3).drop(columns="churn"))
