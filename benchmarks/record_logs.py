"""Record real logs of common models, for the trials of planted faults.

Usage: python benchmarks/record_logs.py FOLDER [tuning|scoring]

Each model gives a PyTorch trace, and the lines that oneDNN and MKL print while it runs. The rules
of `findings` are tuned on the first set of models and scored on the second. The models are built
from their configurations with random weights. It needs the ``benchmarks`` extra.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

STEPS = 8
IMAGE_SIZE = 96
TOKENS = 48
TEXT_SIZES = {
    "vocab_size": 8000,
    "hidden_size": 384,
    "intermediate_size": 1024,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
}
VISION_SIZES = {
    "image_size": IMAGE_SIZE,
    "hidden_size": 192,
    "intermediate_size": 768,
    "num_hidden_layers": 3,
    "num_attention_heads": 3,
}
# The model's type in transformers, its configuration, and how it is run.
MODELS = {
    "tuning": [
        ("gpt2", {"vocab_size": 6000, "n_embd": 512, "n_layer": 2, "n_head": 8}, "generate"),
        ("bert", TEXT_SIZES, "autocast"),
        ("mobilenet_v1", {"depth_multiplier": 0.5}, "classify"),
        ("convnext", {"depths": [1, 1, 2, 1], "hidden_sizes": [32, 64, 128, 256]}, "train"),
    ],
    "scoring": [
        ("llama", TEXT_SIZES, "generate"),
        ("gpt_neox", TEXT_SIZES, "autocast"),
        ("resnet", {"depths": [1, 1, 1, 1], "hidden_sizes": [64, 128, 256, 512]}, "classify"),
        ("vit", VISION_SIZES, "train"),
    ],
}


def logs(folder: Path, models: str) -> list[Path]:
    """The logs of the "tuning" or the "scoring" models. Any that the folder lacks are recorded."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for suffix in (".json", ".log"):
        wanted = [folder / f"{name}{suffix}" for name, _, _ in MODELS[models]]
        if not all(path.exists() for path in wanted):
            verbose = {"ONEDNN_VERBOSE": "1", "MKL_VERBOSE": "1"} if suffix == ".log" else {}
            command = [sys.executable, __file__, "--record", str(folder), models, suffix]
            subprocess.run(command, check=True, env=os.environ | verbose)
        paths += wanted
    return paths


def _step(name: str, sizes: dict[str, object], mode: str) -> Callable[[], object]:
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    config = transformers.AutoConfig.for_model(name, **sizes)
    if mode in ("generate", "autocast"):
        model = transformers.AutoModelForCausalLM.from_config(config)
        batch = torch.randint(3, config.vocab_size, (1, TOKENS))
    else:
        model = transformers.AutoModelForImageClassification.from_config(config)
        batch = torch.randn(2, 3, IMAGE_SIZE, IMAGE_SIZE)
    model.train(mode == "train")
    optimizer = torch.optim.SGD(model.parameters())

    def step() -> None:
        if mode == "train":
            optimizer.zero_grad()
            model(batch, labels=torch.tensor([0, 1])).loss.backward()
            optimizer.step()
        elif mode == "generate":
            model.generate(batch, max_new_tokens=3, min_new_tokens=3)
        else:
            with torch.no_grad(), torch.autocast("cpu", enabled=mode == "autocast"):
                model(batch)

    return step


def _record(folder: Path, models: str, suffix: str) -> None:
    import ctypes

    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    for name, sizes, mode in MODELS[models]:
        step = _step(name, sizes, mode)
        path = folder / f"{name}{suffix}"
        if suffix == ".json":
            with torch.profiler.profile(record_shapes=True) as profiler:
                for _ in range(STEPS):
                    step()
            profiler.export_chrome_trace(str(path))
        else:
            with path.open("w") as log:
                os.dup2(log.fileno(), sys.stdout.fileno())
                for _ in range(STEPS):
                    step()
                ctypes.CDLL(None).fflush(None)  # the libraries print through C's buffer


if __name__ == "__main__":
    if sys.argv[1] == "--record":
        _record(Path(sys.argv[2]), sys.argv[3], sys.argv[4])
    else:
        logs(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else "scoring")
