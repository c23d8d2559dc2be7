"""The lazy ops with `array.query-planning`, which Dask reads once in each process."""

import importlib.util
import os
import subprocess
import sys

from ..support import unavailable

PROGRAM = """
import dask, dask.array as da, dask.dataframe as dd, numpy as np, pandas as pd, strew

def check(lazy, want):
    assert isinstance(lazy, da.Array) and hasattr(lazy, "expr")
    np.testing.assert_array_equal(lazy.compute(), want, strict=True)
    if not np.isnan(lazy.size):  # In this mode, Dask has no arithmetic for unknown lengths.
        np.testing.assert_array_equal((lazy + 1).sum().compute(), (want + 1).sum())
    np.testing.assert_array_equal(lazy.persist().sum().compute(), want.sum())

ids, data = np.arange(20) % 7, np.arange(40.0).reshape(20, 2)
lazy_ids, lazy_data = da.arange(20, chunks=6) % 7, da.from_array(data / 2, chunks=(7, 1)) * 2
frame = pd.DataFrame({"k": ids, "v": data[:, 0]})
shuffled = dd.from_pandas(frame, 3).shuffle("v")
calls = [
    lambda i, x: strew.segment_reduce(x, i, reduce="mean"),
    lambda i, x: strew.segment_reduce(x, ids, 9, reduce="argmax"),
    lambda i, x: strew.scatter_nd(i[:, None], data, (30, 2)),
    lambda i, x: strew.sparse_to_dense(i, x[:, 0], 8),
    lambda i, x: strew.bincount(i, weights=x.sum(axis=1)),
    lambda i, x: strew.one_hot(i, 30),
    lambda i, x: strew.gather(x, i),
    lambda i, x: strew.segment_reduce(x, ids, reduce=("sum", "mean"), weights=i)[0],
    lambda i, x: strew.segment_scan(x.rechunk({0: -1}) if x is lazy_data else x, i),
]
for size in "128MiB", "100B":
    with dask.config.set({"array.chunk-size": size}):
        for call in calls:
            check(call(lazy_ids, lazy_data), call(ids, data))
        check(strew.segment_reduce(shuffled.v, shuffled.k), strew.segment_reduce(frame.v, ids))
        check(strew.one_hot(dd.from_pandas(frame, 3).k, 7), strew.one_hot(ids, 7))
"""


def test_every_lazy_op_takes_and_gives_expressions():
    if importlib.util.find_spec("dask") is None:
        unavailable("dask is not installed")
    environment = os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"}
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
