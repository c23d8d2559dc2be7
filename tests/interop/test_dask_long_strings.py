"""Chunks of StringDType give the strings that NumPy's objects do, on every version of NumPy."""

import dask.array as da
import numpy as np
import pytest

import strew

WORDS = np.array([(f"{n}é" * 300)[:size] for n in range(6) for size in (3, 40, 300)], object)
IDS = np.arange(len(WORDS)) * 7 % 5
CALLS = {
    "first": lambda x, ids: strew.segment_reduce(x, ids, 40, reduce="first", default_value=""),
    "last": lambda x, ids: strew.segment_reduce(x, ids, 6, reduce="last", default_value=WORDS[2]),
    "gather": lambda x, ids: strew.gather(x, ids * 4),
    "raise": lambda x, ids: strew.sparse_to_dense(
        np.arange(len(WORDS))[::-1] * 3, x.reshape(-1)[: len(WORDS)], (60,), reduce="raise"
    ),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("piece", [(), (1,), (2,)])
def test_long_strings_cross_chunks(name, piece):
    objects = np.resize(WORDS, (len(WORDS), *piece))
    lazy = da.from_array(objects.astype("T"), (5, *piece))
    got = CALLS[name](lazy, da.from_array(IDS, 5)).compute(scheduler="synchronous")
    assert got.tolist() == CALLS[name](objects, IDS).tolist()
