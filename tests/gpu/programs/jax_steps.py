"""Steps of a jitted MLP, recorded once it has been compiled and tuned. Prints what its products should cost."""

import ctypes
import json

import jax
import jax.numpy as jnp
import numpy as np

STEPS, TOKENS, WIDTH, HIDDEN = 20, 512, 1024, 4096


@jax.jit
def step(x: jax.Array, up: jax.Array, down: jax.Array) -> jax.Array:
    for layer in range(3):
        with jax.named_scope(f"layer_{layer}"):
            x = jax.nn.softmax(jnp.tanh(x @ up) @ down)
    return x


shapes = (TOKENS, WIDTH), (WIDTH, HIDDEN), (HIDDEN, WIDTH)
first, *weights = (jax.device_put(np.ones(shape, np.float16)) for shape in shapes)
results = [step(first, *weights).block_until_ready()]

driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
driver.cuProfilerStart()
for _ in range(STEPS):
    # Results are kept for a while, so that buffers move and XLA changes its graph.
    results = [*results[-2:], step(results[-1], *weights)]
results[-1].block_until_ready()
print(json.dumps({"flops": STEPS * 3 * 4 * TOKENS * WIDTH * HIDDEN}))
