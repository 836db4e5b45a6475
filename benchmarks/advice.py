"""Whether the top advice names a mistake that was really made, and predicts what mending it saves.

Usage: python benchmarks/advice.py [tuning|first|second|scoring [MISTAKE...]]

A set has a decoder, an encoder and a CNN, built from their configurations with random weights. The
rules were written on "tuning", and mended on "first" and "second".
It needs the ``benchmarks`` extra.

Each mistake is made in each model that can have it, and the model is recorded. The real saving is
then the median of 11 rounds with and without the mistake, in turns. That is CPU time,
but wall time for threads, whose point is to trade one for the other. A mistake that costs under 5%
here is no mistake on this machine: it counts with the sound models, which must get no advice that
saves nothing. A type that the processor lacks is float16; on one that has it, that case is sound.

The real saving is measured a second time, only to show how well that measurement repeats.
"""

from __future__ import annotations

import copy
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import torch
import transformers
from turns import verdict

import perfmodel as pm
from perfmodel.kernels.host import usable_cpus


def text(width: int, layers: int, words: int, **more: object) -> dict[str, object]:
    sizes = {"hidden_size": width, "intermediate_size": 3 * width, "num_hidden_layers": layers}
    return sizes | {"vocab_size": words, "num_attention_heads": 4, "pad_token_id": 0} | more


# For each role: the model's type in transformers, its configuration, and the shape of its input.
MODELS = {
    "tuning": {
        "decoder": ("llama", text(256, 3, 12000), (1, 64)),
        "encoder": ("bert", text(256, 3, 8000), (8, 24)),
        "cnn": ("resnet", {"depths": [1, 1, 1, 1], "hidden_sizes": [64, 128, 256, 512]}, (8, 64)),
    },
    "first": {
        "decoder": (
            "gpt2",
            {"vocab_size": 16000, "n_embd": 320, "n_layer": 3, "n_head": 5},
            (1, 48),
        ),
        "encoder": (
            "distilbert",
            {"dim": 320, "hidden_dim": 1280, "n_layers": 2, "n_heads": 5},
            (12, 16),
        ),
        "cnn": ("mobilenet_v2", {"depth_multiplier": 0.5}, (6, 64)),
    },
    "second": {
        "decoder": ("qwen2", text(192, 4, 20000, num_key_value_heads=2), (2, 40)),
        "encoder": ("electra", text(192, 4, 10000), (10, 20)),
    },
    "scoring": {
        "decoder": ("opt", text(256, 3, 14000, ffn_dim=1024, word_embed_proj_dim=256), (1, 56)),
        "encoder": ("mpnet", text(224, 3, 9000, pad_token_id=1), (8, 22)),
        "cnn": (
            "regnet",
            {"depths": [1, 1, 2, 1], "hidden_sizes": [32, 64, 128, 256], "groups_width": 16},
            (8, 80),
        ),
    },
}
NEW_TOKENS = 6
ROUNDS = 11
LEAST_COST = 0.05
NOTHING = 0.02  # of the time
TOLERANCE = 0.25


@dataclass(frozen=True)
class Way:
    """How a model is run. The defaults are sound."""

    dtype: torch.dtype = torch.float32
    autocast: bool = False
    all_logits: bool = False
    generates: bool = False
    cache: bool = True
    gradients: bool = False
    training: bool = False
    threads: int = 1
    channels_last: bool = True
    one_by_one: bool = False


SOUND = Way()
ALL = ("decoder", "encoder", "cnn")
CORES = usable_cpus()
# The way with the mistake and without, the cause that names it, and the roles that can have it.
MISTAKES = {
    "lacking type": (Way(dtype=torch.float16), SOUND, "slow dtype", ALL),
    "float64": (Way(dtype=torch.float64), SOUND, "slow dtype", ALL),
    "logits": (Way(all_logits=True), SOUND, "logits", ["decoder"]),
    "no cache": (Way(generates=True, cache=False), Way(generates=True), "no cache", ["decoder"]),
    "gradients": (Way(gradients=True), SOUND, "training", ALL),
    "training": (Way(training=True), SOUND, "training", ALL),
    "many threads": (Way(threads=8 * CORES), SOUND, "threads", ALL),
    "few threads": (SOUND, Way(threads=CORES), "threads", ALL),
    "casts": (Way(autocast=True), Way(dtype=torch.bfloat16), "reorder", ALL),
    "format": (Way(channels_last=False), SOUND, "memory format", ["cnn"]),
    "tiny calls": (Way(one_by_one=True), SOUND, "overhead", ["encoder", "cnn"]),
    "none": (SOUND, SOUND, "", ALL),
    "none, generating": (Way(generates=True), Way(generates=True), "", ["decoder"]),
    "none, bfloat16": (Way(dtype=torch.bfloat16), Way(dtype=torch.bfloat16), "", ALL),
}


def built(role: str, name: str, sizes: dict[str, object]) -> torch.nn.Module:
    torch.manual_seed(0)
    kind = transformers.AutoModelForCausalLM if role == "decoder" else transformers.AutoModel
    model = kind.from_config(transformers.AutoConfig.for_model(name, **sizes))
    for module in model.modules():  # untrained statistics would let the signal fade to subnormals
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = None
    if role == "cnn":
        with torch.no_grad():
            model.train()(torch.randn(8, 3, 64, 64))
    return model


def step_of(role: str, model: torch.nn.Module, shape: tuple[int, int], way: Way) -> Callable:
    """The model run in this way, but for the threads."""
    model = copy.deepcopy(model).to(way.dtype).train(way.training)
    options = {}
    if role == "cnn":
        layout = torch.channels_last if way.channels_last else torch.contiguous_format
        model = model.to(memory_format=layout)
        inputs = torch.randn(shape[0], 3, shape[1], shape[1]).to(way.dtype, memory_format=layout)
    else:
        inputs = torch.randint(3, 1000, shape)
    if way.generates:
        options = {
            "max_new_tokens": NEW_TOKENS,
            "min_new_tokens": NEW_TOKENS,
            "use_cache": way.cache,
        }
    elif role == "decoder":
        options = {"logits_to_keep": 0 if way.all_logits else 1}
    run = model.generate if way.generates else model

    def step() -> object:
        gradients = nullcontext() if way.gradients else torch.no_grad()
        with gradients, torch.autocast("cpu", enabled=way.autocast):
            return [
                run(part, **options) for part in inputs.split(1 if way.one_by_one else len(inputs))
            ]

    return step


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    torch.set_num_threads(count)
    yield
    torch.set_num_threads(1)


def measured(make: Callable[[Way], Callable], before: Way, after: Way) -> tuple[float, float]:
    """The seconds before the change, and those that it saves."""
    clock = time.process_time if before.threads == after.threads else time.perf_counter
    steps = [(make(way), way.threads) for way in (before, after)]
    seconds = np.zeros((ROUNDS, 2))
    for row in seconds:
        for place, (step, threads) in enumerate(steps):
            with on_threads(threads):
                step()
                start = clock()
                step()
                row[place] = clock() - start
        if row[1] > 5 * row[0]:  # more threads on busy cores: spare the machine the other rounds
            return row[0], row[0] - row[1]
    old = np.median(seconds[:, 0])
    return old, old * np.median(1 - seconds[:, 1] / seconds[:, 0])


def followed(way: Way, advice: pd.Series) -> Way:
    """The way of running after this advice. It is unchanged if the advice cannot be followed."""
    if advice["cause"] == "threads":
        return replace(way, threads=int("".join(filter(str.isdigit, advice["advice"]))))
    changes = {
        "slow dtype": {"dtype": torch.float32, "autocast": False},
        "logits": {"all_logits": False},
        "no cache": {"cache": True},
        "training": {"gradients": False, "training": False},
        "reorder": {"autocast": False, "dtype": torch.bfloat16} if way.autocast else {},
        "memory format": {"channels_last": True},
        "overhead": {"one_by_one": False},
    }
    return replace(way, **changes[advice["cause"]])


def trial(make: Callable[[Way], Callable], wrong: Way, right: Way, cause: str) -> dict[str, object]:
    with on_threads(wrong.threads):
        calls = pm.record(make(wrong))
    findings = pm.find_losses(calls)
    advice = findings[findings["advice"] != ""]
    own = advice[advice["cause"] == cause]
    if cause == "threads" and len(own):
        right = followed(wrong, own.iloc[0])
    seconds, saved = measured(make, wrong, right) if wrong != right else (np.nan, 0.0)
    row = {"seconds": seconds, "saved": saved, "costs": saved >= LEAST_COST * seconds}
    row |= {
        "top": findings["finding"].iloc[0],
        "named": findings["cause"].iloc[0] == cause and len(own) > 0,
    }
    row |= {"predicted": own["seconds_saved"].max(), "useless": 0}
    row["recorded"] = calls.attrs["recording"]["seconds" if cause == "threads" else "cpu_seconds"]
    row["again"] = measured(make, wrong, right)[1] if row["costs"] else np.nan
    if not row["costs"]:
        for _, one in advice.iterrows():
            way = followed(wrong, one)
            seconds, saved = measured(make, wrong, way) if way != wrong else (1, 0)
            row["useless"] += saved < NOTHING * seconds
    return row


def main() -> None:
    transformers.logging.set_verbosity_error()
    torch.set_num_threads(1)
    rows = []
    for role, (name, sizes, shape) in MODELS[sys.argv[1] if sys.argv[1:] else "scoring"].items():
        make = partial(step_of, role, built(role, name, sizes), shape)
        for mistake in sys.argv[2:] or MISTAKES:
            wrong, right, cause, roles = MISTAKES[mistake]
            if role in roles:
                rows.append({"model": name, "mistake": mistake} | trial(make, wrong, right, cause))
                print(*rows[-1].values(), file=sys.stderr, flush=True)
    results = pd.DataFrame(rows)
    print(results.round(4).to_string())
    costly, sound = results[results["costs"]], results[~results["costs"]]
    sized = costly.dropna(subset="predicted")
    is_close = (sized["predicted"] / sized["saved"] - 1).abs() <= TOLERANCE
    verdict(f"Named on top, of {len(costly)}", costly["named"].mean(), at_least=0.85)
    verdict(f"Saving within 25%, of {len(sized)}", is_close.mean(), at_least=0.8)
    shares = sized["predicted"] / sized["recorded"] / (sized["saved"] / sized["seconds"])
    print(
        f"As a share of the run, which drift spares: {((shares - 1).abs() <= TOLERANCE).mean():.3g}"
    )
    repeats = (sized["again"] / sized["saved"] - 1).abs() <= TOLERANCE
    print(f"A second measurement is within 25% of the first: {repeats.mean():.3g}")
    verdict(f"No useless advice, of {len(sound)}", (sound["useless"] == 0).mean(), at_least=0.95)


if __name__ == "__main__":
    main()
