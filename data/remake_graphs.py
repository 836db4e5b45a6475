"""Write the example graphs, data/*.ir, from the programs here. It needs PyTorch and JAX."""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import torch
from torch import nn

DATA = Path(__file__).resolve().parent


def normal_cdf(x):
    return 0.5 * jax.lax.erfc(-x * 0.5**0.5)


def options(spot, strike, volatility, years):
    """Black-Scholes prices of European calls, with the volatility raised for the cost of daily rehedging."""
    rate, dividend, trading_cost = 0.03, 0.01, 0.002
    adjusted = volatility * jnp.sqrt(1 + (2 / jnp.pi) ** 0.5 * trading_cost / (volatility / 252**0.5))
    spread = adjusted * jnp.sqrt(years)
    forward = spot * jnp.exp((rate - dividend) * years)
    upper = jnp.log(forward / strike) / spread + spread / 2
    lower = upper - spread
    return jnp.exp(-rate * years) * (forward * normal_cdf(upper) - strike * normal_cdf(lower))


def recurrent(inputs, input_weights, state_weights):
    """A gated recurrent layer over 50 steps."""

    def step(state, x):
        gate, candidate = jnp.split(x @ input_weights + state @ state_weights, 2, axis=-1)
        gate = jax.nn.sigmoid(gate)
        return gate * state + (1 - gate) * jnp.tanh(candidate), None

    return jax.lax.scan(step, jnp.zeros((inputs.shape[1], 512), inputs.dtype), inputs)[0]


class Block(nn.Module):
    """One layer of a transformer: 512 wide, with 8 heads and a gated feed-forward part."""

    def __init__(self):
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(512), nn.LayerNorm(512)])
        self.qkv, self.out = nn.Linear(512, 1536), nn.Linear(512, 512)
        self.gate, self.up, self.down = nn.Linear(512, 1408), nn.Linear(512, 1408), nn.Linear(1408, 512)

    def forward(self, x):
        q, k, v = self.qkv(self.norms[0](x)).unflatten(-1, (3, 8, 64)).permute(2, 0, 3, 1, 4).unbind()
        scores = q @ k.transpose(-1, -2) / 8
        mixed = scores.softmax(-1) @ v
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        y = self.norms[1](x)
        gate = self.gate(y)
        return x + self.down(gate * torch.sigmoid(gate) * self.up(y))


def write(name, text):
    """Source paths are cut to what is the same on every machine."""
    text = re.sub(r'[^\s"]*site-packages/', "", text.replace(f"{DATA.parent.as_posix()}/", ""))
    (DATA / f"{name}.ir").write_text(text.rstrip() + "\n", encoding="utf-8", newline="\n")


def main():
    jax.config.update("jax_enable_x64", True)
    contracts, maturities = jax.ShapeDtypeStruct((32_768, 32), "float64"), jax.ShapeDtypeStruct((32,), "float64")
    write(
        "options", jax.jit(options).lower(contracts, contracts, contracts, maturities).as_text("hlo", debug_info=True)
    )

    (batch,) = jax.export.symbolic_shape("batch")
    arguments = [jax.ShapeDtypeStruct(shape, "float32") for shape in [(50, batch, 256), (256, 1024), (512, 1024)]]
    write("recurrent", jax.export.export(jax.jit(recurrent))(*arguments).mlir_module())

    write("transformer", str(torch.jit.trace(Block().eval(), torch.zeros(4, 256, 512)).inlined_graph))


if __name__ == "__main__":
    main()
