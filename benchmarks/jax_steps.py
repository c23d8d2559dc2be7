"""Forward and backward under `jax.jit`, beside `jax.ops`: `python -m benchmarks.jax_steps`."""

from functools import partial

import jax
import jax.numpy as jnp

import strew

from . import race, timing
from .workloads.case import Case, draw_ids, draw_values, generator

NODES, EDGES, WIDTH, HEADS = 30_000, 300_000, 64, 4


def plain_mean(x, targets, sources):
    counts = jax.ops.segment_sum(jnp.ones(EDGES), targets, NODES)
    return jax.ops.segment_sum(x, targets, NODES) / jnp.maximum(counts, 1)[:, None]


def plain_max(x, targets, sources):
    best = jax.ops.segment_max(x, targets, NODES)
    return jnp.where(best == -jnp.inf, 0, best)


def plain_attention(x, targets, sources):
    scores = (x[targets] * x[sources]).sum(-1)
    tops = jax.lax.stop_gradient(jax.ops.segment_max(scores, targets, NODES))
    weights = jnp.exp(scores - tops[targets])
    shares = weights / jax.ops.segment_sum(weights, targets, NODES)[targets]
    return jax.ops.segment_sum(shares[..., None] * x[sources], targets, NODES)


def reduce(name, x, targets, sources):
    return strew.segment_reduce(x, targets, NODES, reduce=name, default_value=0)


def attention(x, targets, sources):
    shares = strew.segment_softmax(strew.gather_dot(x, targets, x, sources), targets, NODES)
    return strew.sparse_segment_reduce(x, sources, targets, NODES, weights=shares)


# For each: the shape of the features, strew's way and that of jax.ops.
STEPS = {
    "sum": (
        (EDGES, WIDTH),
        partial(reduce, "sum"),
        lambda x, t, s: jax.ops.segment_sum(x, t, NODES),
    ),
    "mean": ((EDGES, WIDTH), partial(reduce, "mean"), plain_mean),
    "max": ((EDGES, WIDTH), partial(reduce, "max"), plain_max),
    "neighbour pooling": (
        (NODES, WIDTH),
        lambda x, t, s: strew.sparse_segment_reduce(x, s, t, NODES),
        lambda x, t, s: jax.ops.segment_sum(x[s], t, NODES),
    ),
    "attention": ((NODES, HEADS, WIDTH // HEADS), attention, plain_attention),
}


def compiled(layer, arguments):
    jax.clear_caches()
    step = jax.value_and_grad(lambda *given: (layer(*given) ** 2).mean())
    return jax.jit(step).lower(*arguments).compile()


def case(name):
    shape, *layers = STEPS[name]
    edges = draw_ids(EDGES, NODES, "zipf"), generator().integers(0, NODES, EDGES)
    arguments = [jnp.asarray(x) for x in (draw_values(*shape), *edges)]
    times = timing.interleaved(
        {n: partial(compiled, x, arguments) for n, x in enumerate(layers)}, 3
    )
    new, old = times[0] * 1e3, times[1] * 1e3
    print(f"| {name}: compiling | {new:.0f} | jax.ops {old:.0f} | {old / new:.2f} |")
    ours, theirs = (compiled(layer, arguments) for layer in layers)
    peers = {"jax.ops": lambda: jax.block_until_ready(theirs(*arguments))}
    return Case(lambda: jax.block_until_ready(ours(*arguments)), peers, tolerance=1e-6)


if __name__ == "__main__":
    race.main(__doc__, {"JAX": {name: partial(case, name) for name in STEPS}})
