"""Recording real, tiny models. No test depends on how long anything took."""

import shutil
import threading

import numpy as np
import pandas as pd
import pytest
from places import FORMATS

import perfmodel as pm
from cochange import CochangeError
from perfmodel.machine import kept

torch = pytest.importorskip("torch")
nn = torch.nn

from perfmodel.recording.trials import Times, Trials  # noqa: E402


@pytest.fixture(autouse=True)
def kept_machine(monkeypatch, tmp_path):
    monkeypatch.setenv("COCHANGE_CACHE", str(tmp_path))
    kept.kept_path().parent.mkdir()
    shutil.copy(FORMATS / "machine-v2.json", kept.kept_path())
    monkeypatch.setattr("perfmodel.recording.trials.usable_cpus", lambda: 1)
    monkeypatch.setattr("perfmodel.recording.trials._MOST_ROUNDS", 7)
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


class Tiny(nn.Module):
    is_causal = True

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(4000, 64)
        self.layers = nn.ModuleList(nn.Sequential(nn.Linear(64, 64), nn.Dropout()) for _ in "ab")
        self.lm_head = nn.Linear(64, 4000, bias=False)

    def forward(self, tokens):
        hidden = self.embed(tokens)
        for layer in self.layers:
            hidden = layer(hidden).relu()
        return self.lm_head(hidden)


TOKENS = torch.zeros(1, 100, dtype=torch.long)
NAMES = ["layers.0.0", "layers.1.0", "lm_head"]


def products(calls):
    return calls[calls["kind"] == "matmul"]


def test_from_a_model_to_advice_in_python_and_from_a_file(tmp_path, capfd):
    calls = pm.record(Tiny().eval().requires_grad_(False), tokens=TOKENS)
    assert "profiler_start" not in capfd.readouterr().err
    assert products(calls)["module"].tolist() == NAMES
    assert calls["matrix_flops"].sum() == 2 * 100 * 64 * (64 + 64 + 4000)
    assert calls["cpu_seconds"].between(0, calls["seconds"]).all() and calls.attrs["threads"] == 1
    assert products(calls)["seconds_if_one_row"].notna().iloc[-1]

    is_head = (calls["module"] == "lm_head") & (calls["kind"] == "matmul")
    seconds = np.where(is_head, 0.01, 1e-6)  # synthetic
    calls = calls.assign(seconds=3 * seconds, cpu_seconds=seconds, seconds_if_one_row=seconds / 10)
    findings = pm.find_losses(calls)
    assert findings["cause"].head(2).tolist() == ["logits", "descheduled"]
    assert findings["seconds_saved"].head(2).tolist() == pytest.approx([0.009, 0.02], rel=0.02)
    assert findings.loc[0, "modules"] == "lm_head" and "lm_head" in findings.loc[0, "advice"]

    calls.to_parquet(tmp_path / "calls.parquet")
    pd.testing.assert_frame_equal(pm.find_losses(tmp_path / "calls.parquet"), findings)


def test_trials_leave_the_model_as_it_was():
    model = Tiny()
    model.layers[0].eval()
    modes = [module.training for module in model.modules()]
    calls = pm.record(lambda: model(TOKENS))
    facts = calls.attrs["recording"]
    assert facts["keeps_gradients"] and facts["is_training"] and torch.is_grad_enabled()
    assert [module.training for module in model.modules()] == modes
    assert not nn.modules.module._global_forward_hooks

    facts |= {"saved_by_inference": 0.3, "best_threads": 4, "saved_by_threads": 0.5}  # synthetic
    advice = pm.find_losses(calls).set_index("cause")
    assert advice.loc["training", "seconds_saved"] == pytest.approx(0.3 * facts["cpu_seconds"])
    assert advice.loc["threads", "finding"] == "Too few threads"
    assert advice.loc["threads", "seconds_saved"] == pytest.approx(0.5 * facts["seconds"])


def test_a_training_step_is_not_told_to_stop_training():
    model = Tiny()
    calls = pm.record(lambda: model(TOKENS).sum().backward())
    assert set(products(calls[calls["phase"] == "backward"])["module"]) == set(NAMES)
    assert not {"training", "logits"} & set(pm.find_losses(calls)["cause"])


def test_operators_are_replayed_with_each_change_that_applies():
    model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.MaxPool2d(2)).double().requires_grad_(False)
    images = torch.rand(4, 1, 3, 32, 32, dtype=torch.float64)
    calls = pm.record(lambda: [model(image) for image in images])
    replayed = calls[calls["kind"] == "convolution"].filter(like="seconds_if_")
    assert replayed.shape == (4, 3) and (replayed > 0).all(axis=None)
    halved = calls.assign(**dict.fromkeys(replayed, calls["cpu_seconds"] / 100))  # synthetic
    assert {"slow dtype", "memory format"} <= set(pm.find_losses(halved)["cause"])


@pytest.mark.parametrize(
    ("dtype", "autocast", "column"),
    [(torch.float64, False, "seconds_if_float32"), (torch.float32, True, "seconds_if_converted")],
)
def test_a_converted_copy_sets_the_saving_and_leaves_no_trace(monkeypatch, dtype, autocast, column):
    model = nn.Sequential(nn.Linear(256, 256), nn.Tanh()).to(dtype).requires_grad_(False)
    weight, state, seen = model[0].weight.clone(), [torch.rand(64, 256, dtype=dtype)], set()
    model[0].register_forward_pre_hook(lambda one, inputs: seen.add(one.weight.dtype))

    def step():  # it feeds its result back in
        with torch.autocast("cpu", enabled=autocast):
            state[0] = model(state[0])

    def saved_within(trials, change):  # synthetic times
        with change():
            step()
        trials._times = [Times(1e-5, 1e-5)]
        return 0.4

    monkeypatch.setattr(Trials, "saved_within", saved_within)
    calls = pm.record(step)
    assert (calls["cpu_seconds"] - calls[column]).sum() == pytest.approx(4e-6)
    assert seen == {dtype, torch.bfloat16 if autocast else torch.float32}
    assert torch.equal(model[0].weight, weight) and model[0].weight.dtype == dtype
    assert state[0].dtype == (torch.bfloat16 if autocast else dtype)
    assert not any("forward" in vars(module) for module in model.modules())


def test_a_model_that_cannot_be_copied_keeps_its_replays():
    model = nn.Linear(256, 256).double().requires_grad_(False)
    model.lock = threading.Lock()
    calls = pm.record(model, torch.rand(64, 256).double())
    assert (products(calls)["seconds_if_float32"] > 0).all()


def test_an_operator_with_keyword_arguments_is_replayed():
    square = torch.rand(128, 128, dtype=torch.float64)
    calls = pm.record(lambda: torch.addmm(square[0], square, square, alpha=2).add(square, alpha=3))
    assert calls["seconds_if_float32"][calls["flops"] > 0].notna().tolist() == [True, True]


@pytest.mark.slow
def test_compiled_code_keeps_the_modules_names():
    model = torch.compile(Tiny().eval().requires_grad_(False), backend="aot_eager")
    assert products(pm.record(model, TOKENS))["module"].tolist() == NAMES


def test_the_cell_magic(capsys):
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell(user_ns={"model": Tiny().eval().requires_grad_(False), "x": TOKENS})
    shell.run_line_magic("load_ext", "perfmodel")
    shell.run_cell_magic("record", "calls", "logits = model(x)")
    assert products(shell.user_ns["calls"])["module"].tolist() == NAMES
    assert shell.user_ns["logits"].shape == (1, 100, 4000)
    assert "could be judged" in capsys.readouterr().out


def test_what_cannot_be_recorded():
    with pytest.raises(CochangeError, match="given a Tensor"):
        pm.record(TOKENS)
    with pytest.raises(CochangeError, match="ran no PyTorch operator"):
        pm.record(sum, [1, 2])
