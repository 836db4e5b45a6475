"""Record real PyTorch traces of two small models, for the trials of compare.

Usage: python benchmarks/record_traces.py FOLDER [RUNS]

Each run is a process of its own, as a user's runs are. The weights are random.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

MODELS = ("transformer", "cnn")
STEPS = 12


def traces(folder: Path, runs: int) -> dict[str, list[Path]]:
    """The traces of each model. Those that the folder lacks are recorded."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = {model: [folder / f"{model}-{run}.json" for run in range(runs)] for model in MODELS}
    for run in range(runs):
        if not all(paths[model][run].exists() for model in MODELS):
            command = [sys.executable, __file__, "--one", str(folder), str(run)]
            subprocess.run(command, check=True, capture_output=True)
    return paths


def _record_one_run(folder: Path, run: str) -> None:
    import torch
    from torch import nn

    torch.set_num_threads(1)
    torch.manual_seed(0)
    torch.backends.mha.set_fastpath_enabled(False)
    block = nn.TransformerEncoderLayer(256, 4, 1024, activation="gelu", batch_first=True)
    transformer = nn.Sequential(
        nn.Embedding(4000, 256), nn.TransformerEncoder(block, 3), nn.Linear(256, 4000)
    )
    layers: list[nn.Module] = []
    for ins, outs in [(3, 16), (16, 32), (32, 64), (64, 128)]:
        for channels in (ins, outs, outs):
            layers += [nn.Conv2d(channels, outs, 3, padding=1), nn.BatchNorm2d(outs), nn.ReLU()]
        layers.append(nn.MaxPool2d(2))
    cnn = nn.Sequential(*layers, nn.Flatten(), nn.Linear(128 * 9, 100))
    jobs = {
        "transformer": (transformer, [torch.randint(4000, (1, tokens)) for tokens in (32, 4)]),
        "cnn": (cnn, [torch.rand(2, 3, 48, 48)]),
    }
    for name, (model, inputs) in jobs.items():
        model.eval()
        with torch.no_grad(), torch.profiler.profile(record_shapes=True) as profiler:
            for _ in range(STEPS):
                for batch in inputs:
                    model(batch)
        profiler.export_chrome_trace(str(folder / f"{name}-{run}.json"))


if __name__ == "__main__":
    if sys.argv[1] == "--one":
        _record_one_run(Path(sys.argv[2]), sys.argv[3])
    else:
        traces(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 10)
