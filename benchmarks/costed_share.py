"""How much of the time in PyTorch traces of common models has a known cost.

The models are built from their configurations with random weights, so nothing is downloaded. A call
is costed if both its FLOPs and its bytes are known. It needs the ``benchmarks`` extra.

Usage: python benchmarks/costed_share.py [FOLDER]

Traces are kept in FOLDER, and those already there are used again.
"""

from __future__ import annotations

import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
import transformers
from turns import verdict

import perfmodel as pm

TARGET_PERCENT = 98
IDLE_KINDS = ["view", "dispatch"]
Step = Callable[[], object]


def llm() -> tuple[torch.nn.Module, dict[str, torch.Tensor]]:
    config = transformers.LlamaConfig(
        vocab_size=4000,
        hidden_size=256,
        intermediate_size=704,
        num_hidden_layers=4,
        num_attention_heads=8,
        num_key_value_heads=2,
    )
    tokens = torch.randint(3, config.vocab_size, (1, 48))
    return transformers.LlamaForCausalLM(config), {"input_ids": tokens, "labels": tokens}


def images() -> dict[str, torch.Tensor]:
    return {"pixel_values": torch.randn(2, 3, 96, 96), "labels": torch.tensor([0, 1])}


def cnn() -> tuple[torch.nn.Module, dict[str, torch.Tensor]]:
    config = transformers.ResNetConfig(depths=[1, 1, 1, 1], hidden_sizes=[64, 128, 256, 512])
    return transformers.ResNetForImageClassification(config), images()


def vit() -> tuple[torch.nn.Module, dict[str, torch.Tensor]]:
    config = transformers.ViTConfig(
        image_size=96,
        hidden_size=192,
        intermediate_size=768,
        num_hidden_layers=4,
        num_attention_heads=3,
    )
    return transformers.ViTForImageClassification(config), images()


MODELS = {"llm": llm, "cnn": cnn, "vit": vit}
RUNS = [
    ("llm", "float32", "inference"),
    ("llm", "bfloat16", "inference"),
    ("llm", "int8", "inference"),
    ("llm", "float32", "training"),
    ("llm", "bfloat16", "training"),
    ("cnn", "float32", "inference"),
    ("cnn", "float32", "training"),
    ("vit", "float32", "inference"),
    ("vit", "float32", "training"),
]


def inference(model: torch.nn.Module, inputs: dict[str, torch.Tensor]) -> Step:
    model.eval()

    @torch.no_grad()
    def step() -> object:
        if "input_ids" in inputs:
            return model.generate(inputs["input_ids"], max_new_tokens=6, min_new_tokens=6)
        return model(inputs["pixel_values"])

    return step


def training(model: torch.nn.Module, inputs: dict[str, torch.Tensor]) -> Step:
    optimizer = torch.optim.AdamW(model.train().parameters())

    def step() -> None:
        optimizer.zero_grad()
        model(**inputs).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()

    return step


def record(path: Path, name: str, dtype: str, mode: str) -> None:
    """Trace one step, after one that warms up."""
    torch.manual_seed(0)
    model, inputs = MODELS[name]()
    if dtype == "int8":
        model = torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear}, torch.qint8)
    else:
        model = model.to(getattr(torch, dtype))
    step = training(model, inputs) if mode == "training" else inference(model, inputs)
    step()
    with torch.profiler.profile(record_shapes=True) as profiler:
        step()
    profiler.export_chrome_trace(str(path))


def report(path: Path) -> None:
    calls = pm.read_calls(path)
    unknown = calls[calls["flops"].isna() | calls["bytes"].isna()]
    idle = calls[calls["kind"].isin(IDLE_KINDS)]
    seconds = calls["seconds"].sum()
    costed = 100 * (1 - unknown["seconds"].sum() / seconds)
    verdict(f"{path.stem}, % of the time costed", costed, at_least=TARGET_PERCENT)
    print(f"    views and dispatch, costed at 0: {idle['seconds'].sum() / seconds:.1%}")
    for operator, spent in unknown.groupby("operator")["seconds"].sum().nlargest(5).items():
        print(f"    unknown: {operator} {spent / seconds:.2%}")


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(sys.argv[1] if len(sys.argv) > 1 else temporary)
        folder.mkdir(parents=True, exist_ok=True)
        for run in RUNS:
            path = folder / f"{'-'.join(run)}.json"
            if not path.exists():
                record(path, *run)
            report(path)


if __name__ == "__main__":
    main()
