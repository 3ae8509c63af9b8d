"""jax_models.py block|scan: a jitted attention and MLP block, or steps down the gradient of a scan over six layers."""

import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax._src import hardware_utils

# JAX passes CUDA by unless it finds /dev/nvidia*.
hardware_utils.has_visible_nvidia_gpu = lambda: True


def ones(*shape):
    return jax.device_put(np.ones(shape, np.float16))


@jax.jit
def transformer(x, query, up, down):
    with jax.named_scope("attention"):
        x = x + jax.nn.softmax(jnp.einsum("bsd,btd->bst", x @ query, x) / 16) @ x
    with jax.named_scope("mlp"):
        normed = (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
        return x + jax.nn.gelu(normed @ up) @ down


def block():
    """It keeps some results, so that buffers move between steps."""
    weights = ones(256, 256), ones(256, 1024), ones(1024, 256)
    results = [ones(4, 128, 256)]
    for _ in range(50):
        results = [*results[-2:], transformer(results[-1], *weights)]
    return results[-1]


def loss(weights, x):
    with jax.named_scope("layers"):
        y, _ = jax.lax.scan(lambda hidden, weight: (jnp.tanh(hidden @ weight), None), x, weights)
    return (y * y).mean()


def scan():
    descend = jax.jit(lambda weights, x: weights - 0.1 * jax.grad(loss)(weights, x))
    weights, x = ones(6, 512, 512), ones(256, 512)
    for _ in range(20):
        weights = descend(weights, x)
    return weights


{"block": block, "scan": scan}[sys.argv[1]]().block_until_ready()
