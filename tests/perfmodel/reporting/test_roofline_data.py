"""The roofline's data, and the calls behind a selection. The calls are synthetic."""

import numpy as np
import pandas as pd
import pytest

import perfmodel as pm
from cochange.common.errors import CochangeError
from perfmodel.findings import explain_calls
from perfmodel.views.roofline import RooflineChart, data


@pytest.fixture(scope="module")
def judged():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"m": random.integers(1, 200, 2000), "n": 256, "k": 256})
    calls = pm.read_calls(
        table.assign(
            ms=table["m"] * random.lognormal(0, 0.1, len(table)),
            phase=random.choice(["prefill", "decode"], len(table)),
            module=random.choice(["net.1", "net.1.up", "net.10"], len(table)),
        )
    )
    roof = pm.fit_roofline(calls, resamples=0)
    return explain_calls(calls, roof), pm.find_losses(calls, roof), roof


def test_a_large_log_is_made_coarser_and_loses_no_call(judged, monkeypatch):
    monkeypatch.setattr(data, "MOST_SHAPES", 10)
    monkeypatch.setattr(data, "MOST_GROUPS", 20)
    chart = RooflineChart(*judged)
    sent = chart.data()
    groups = pd.DataFrame({name: sent["groups"][name] for name in ("dot", "calls", "seconds")})
    assert len(groups) < 150 and groups["calls"].sum() == 2000 and sent["callsWithoutModule"]
    for dot, sums in groups.groupby("dot").sum().iterrows():
        calls = chart.calls_of({"dots": str(dot)})
        assert len(calls) == sums["calls"] and calls["flops"].max() < 2 * calls["flops"].min()
        assert calls["seconds"].sum() == pytest.approx(sums["seconds"], rel=1e-4)


def test_filters_choose_what_pandas_does(judged):
    calls, losses, _ = judged
    chart = RooflineChart(*judged)
    expected = calls[
        (calls["finding"] == losses["finding"][0])
        & calls["module"].isin(["net.1", "net.1.up"])
        & (calls["phase"] == "decode")
        & calls["shape"].str.contains("7x256:")
    ]
    selected = {"finding": 1, "module": "net.1", "phase": "decode", "search": "7X256: "}
    assert chart.calls_of(selected).index.tolist() == expected.index.tolist() != []
    assert len(chart.calls_of(None)) == len(calls)
    assert chart.calls_of({"dots": 0}).equals(chart.calls_of({"dots": "0"}))
    assert chart.calls_of({"dots": [0, 1, 2, 7]}).equals(chart.calls_of({"dots": "0-2,7"}))
    with pytest.raises(CochangeError, match="no 'operator'"):
        chart.calls_of({"operator": "mm"})
