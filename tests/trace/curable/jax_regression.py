"""Training in JAX that makes each batch with NumPy, and logs the loss at every step."""

import os

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy
from turns import take_turns

WIDTH = 4096
random = numpy.random.default_rng(0)
weights = [jnp.full((WIDTH, WIDTH), 1 / WIDTH, jnp.bfloat16) for _ in range(6)]
losses: list[object] = []


def loss_of(layers: list[jax.Array], batch: jax.Array) -> jax.Array:
    hidden = jnp.tile(batch.astype(jnp.bfloat16), (1, WIDTH // batch.shape[1]))
    for layer in layers:
        hidden = jnp.tanh(hidden @ layer)
    return jnp.square(hidden.astype(jnp.float32)).mean()


@jax.jit
def train(layers: list[jax.Array], batch: jax.Array) -> tuple[list[jax.Array], jax.Array]:
    loss, slopes = jax.value_and_grad(loss_of)(layers, batch)
    return [layer - 1e-3 * slope for layer, slope in zip(layers, slopes, strict=True)], loss


def step(cured: set[str]) -> None:
    batch = random.standard_normal((8192, 32), numpy.float32)
    weights[:], loss = train(weights, batch)
    losses.append(loss if "log" in cured else float(loss))  # cure: log


take_turns(step, lambda: jax.block_until_ready(weights), steps=60)
