"""The libraries that strew is compared with, set up as their own users would."""

import os

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("JAX_PLATFORMS", "cpu")

import awkward as ak
import jax
import jax.numpy as jnp
import numba
import numbagg
import numpy as np
import numpy_groupies
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy
import scipy.sparse
import tensorflow as tf
import torch

__all__ = ["jax", "jitted", "jnp", "numba", "numpy_groupies", "pd", "scipy", "tf", "torch"]
__all__ += ["ak", "numbagg", "pa", "pl"]

jax.config.update("jax_enable_x64", True)
torch.set_grad_enabled(False)


def jitted(function, *arrays):
    """A call of the compiled function on arrays that are already JAX's."""
    compiled, resident = jax.jit(function), [jnp.asarray(array) for array in arrays]
    return lambda: jax.block_until_ready(compiled(*resident))


def in_torch(function, *arrays):
    resident = [torch.from_numpy(array) for array in arrays]
    return lambda: function(*resident)


def in_tensorflow(function, *arrays):
    resident = [tf.constant(array) for array in arrays]
    return lambda: function(*resident)


def versions():
    libraries = (np, scipy, pd, pl, pa, ak, numba, numbagg, numpy_groupies, torch, tf, jax)
    return ", ".join(f"{library.__name__} {library.__version__}" for library in libraries)
