"""Lazy ops on a real cluster: worker processes on loopback, each with a memory limit."""

import os
import signal
from functools import partial

import numpy as np
import pytest

import strew

from ..support import assert_same, unavailable

try:
    import dask
    import dask.array as da
    import pandas as pd
    import xarray as xr

    from benchmarks.dask_cluster import local_client, peak_memory
except ImportError:
    dask = None

LIMIT = 400 * 2**20
# Only against a hang. After a kill, the other worker may spend 30 s calling the dead one.
TIMEOUT = 600


@pytest.fixture(scope="module")
def client():
    if dask is None:
        unavailable("dask and distributed are not installed")
    # By default, the cluster gives up for good on a killed worker that takes 15 s to restart.
    patience = dask.config.set({"distributed.deploy.lost-worker-timeout": TIMEOUT})
    with patience, local_client(2, LIMIT) as client:
        yield client


def fetch(client, lazy):
    return client.compute(lazy).result(TIMEOUT)


def test_every_op_and_reduction(client):
    rng = np.random.default_rng(0)
    data, ids = rng.integers(1, 9, 600), rng.integers(0, 50, 600)
    names = "sum mean prod min max first last count argmin argmax var std logsumexp"
    calls = [partial(strew.segment_reduce, reduce=name) for name in names.split()]
    calls += [
        lambda x, i: strew.scatter_nd(i, x, 60, reduce="min", default_value=-1),
        lambda x, i: strew.sparse_to_dense(i, x, 60),
        lambda x, i: strew.bincount(i, 60, weights=x),
        lambda x, i: strew.one_hot(i, 60),
        lambda x, i: strew.gather(x, i * 12),
        lambda x, i: strew.segment_reduce(x, np.sort(ids), reduce=("sum", "var"), weights=i + 1)[1],
        lambda x, i: strew.segment_top_k(x if x is data else x.rechunk(-1), i, 50, k=2).values,
    ]
    lazy = [call(da.from_array(data, 150), da.from_array(ids, 200)) for call in calls]
    for call, got in zip(calls, client.compute(lazy), strict=True):
        np.testing.assert_allclose(got.result(TIMEOUT), call(data, ids), 1e-12, strict=True)


def test_labelled_groups(client):
    time = pd.date_range("2001", periods=900)
    x = xr.DataArray(np.random.default_rng(0).random((900, 8)), {"time": time}, ("time", "site"))
    for by in "time.month", "time.year":
        eager, lazy = (strew.groupby(data, by) for data in (x, x.chunk(time=365)))
        for call in (lambda g: g.median(), lambda g: g.transform("mean"), lambda g: g.rank()):
            np.testing.assert_allclose(fetch(client, call(lazy).data), call(eager), 1e-12)


def test_an_error_arrives_with_its_global_position(client):
    with pytest.raises(IndexError, match=r"bincount: x\[70\] is 70, but size is 70"):
        fetch(client, strew.bincount(da.arange(100, chunks=8), 70))


def test_a_result_larger_than_all_workers(client):
    cells, workers = 2**27, client.run(os.getpid)
    indices = da.arange(2**18, chunks=2**16) * 7919 % cells
    with dask.config.set({"array.chunk-size": "16MiB"}):
        dense = strew.scatter_nd(indices, 3.0, cells, default_value=1)
    assert dense.nbytes > 2 * LIMIT
    assert fetch(client, dense.sum()) == cells + 2 * 2**18
    assert client.run(os.getpid) == workers
    assert peak_memory(client) < LIMIT


def test_a_worker_killed_in_mid_run_changes_no_bit(client, tmp_path):
    victim = tmp_path / "victim"

    def load(block, block_id):
        if block_id == (25,) and not victim.exists():
            victim.write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    rng = np.random.default_rng(0)
    data, ids = da.from_array(rng.normal(size=40_000), 1000), rng.integers(0, 300, 40_000)
    workers = client.run(os.getpid).values()

    def results(values):
        with dask.config.set({"array.chunk-size": "1KiB"}):
            return da.stack([strew.segment_reduce(values, ids, reduce=r) for r in ("sum", "last")])

    got = fetch(client, results(data.map_blocks(load, meta=np.empty(0))))
    assert int(victim.read_text()) in workers
    assert_same(got, results(data).compute(scheduler="sync"))
    client.wait_for_workers(2, TIMEOUT)
    assert int(victim.read_text()) not in client.run(os.getpid).values()
