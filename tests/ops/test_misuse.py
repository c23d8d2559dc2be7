"""Arguments that are nothing like what an op takes get an error in the op's own words."""

import inspect

import numpy as np
import pytest
import scipy.sparse

import strew

ONES, IDS, SPLITS = np.ones(2), np.array([0, 1]), np.array([0, 2])
CALLS = {
    "bincount": (IDS, 2),
    "dense_to_sparse": (ONES,),
    "gather": (ONES, IDS),
    "gather_dot": (ONES[:, None], IDS, ONES[:, None], IDS),
    "gather_nd": (ONES, IDS[:1]),
    "lookup": (IDS, IDS),
    "multi_hot": (IDS, SPLITS, 2),
    "one_hot": (IDS, 2),
    "ragged_gather": (ONES, SPLITS, IDS[:1]),
    "ragged_range": (IDS, IDS),
    "ragged_to_dense": (ONES, SPLITS),
    "reshape": (ONES, 2),
    "scatter_along_axis": (ONES, IDS, ONES, 0),
    "scatter_nd": (IDS, ONES, 2),
    "scatter_update": (ONES, IDS, ONES),
    "segment_argsort": (ONES, IDS),
    "segment_rank": (ONES, IDS),
    "segment_rolling": (ONES, IDS),
    "segment_shift": (ONES, IDS),
    "segment_reduce": (ONES, IDS),
    "segment_scan": (ONES, IDS),
    "segment_softmax": (ONES, IDS),
    "segment_top_k": (ONES, IDS),
    "sparse_coalesce": (IDS, ONES, 2),
    "sparse_fill_empty_rows": (IDS[:, None], ONES, 2, 0),
    "sparse_reshape": (IDS, 2, 2),
    "sparse_segment_reduce": (ONES, IDS, IDS),
    "sparse_to_dense": (IDS, ONES, 2),
    "string_ngrams": (["a", "b"], SPLITS, 2),
    "string_split": (["a"],),
    "string_to_hash_bucket": (["a"], 2),
    "unique": (IDS,),
}


def needed(name, reduce=None):
    """The keywords that a call cannot do without."""
    if name in ("segment_top_k", "top_positions"):
        return {"k": 1}
    if name == "segment_rolling":
        return {"window": 2}
    if reduce in ("cov", "corr"):
        return {"other": CALLS[name][0] ** 2}
    return {"q": 0.25} if reduce == "quantile" else {}


def nested(depth):
    item = [0]
    for _ in range(depth):
        item = [item]
    return item


def holding_itself():
    items = [0]
    items.append(items)
    return items


ODD = {
    "a list": ["sum"],
    "a dict": {"a": 1},
    "a set": {1},
    "an array of strings": np.array(["sum", "max"]),
    "a tuple that holds a list": (["sum"],),
    "deep lists": nested(5000),
    "deep lists after a number": [0, nested(5000)],
    "a list that holds itself": holding_itself(),
    "a huge range": range(10**12),
    "a range beyond len": range(10**30),
    "a huge range in a list": [range(10**12)],
    "a SciPy matrix": scipy.sparse.csr_matrix(np.eye(2)),
}


@pytest.mark.parametrize("name", CALLS)
def test_any_argument_is_taken_or_refused_by_name(name):
    op = getattr(strew, name)
    good = inspect.signature(op).bind(*CALLS[name], **needed(name)).arguments
    op(**good)
    unnamed = []
    for argument in inspect.signature(op).parameters:
        for kind, value in ODD.items():
            try:
                op(**good | {argument: value})
            except (IndexError, TypeError, ValueError, MemoryError) as error:
                if not str(error).startswith(f"{name}: "):
                    unnamed.append(f"{argument} is {kind}: {error!r}")
            except strew.BackendError:
                assert argument == "backend"
    assert not unnamed, unnamed


@pytest.mark.parametrize("make", [strew.tensor, strew.Segments, strew.Ragged.from_lists])
@pytest.mark.parametrize("kind", ["deep lists", "a huge range in a list"])
def test_so_is_an_argument_of_a_constructor(make, kind):
    with pytest.raises((ValueError, MemoryError), match=f"^{make.__qualname__}: "):
        make(ODD[kind])


def test_errors_name_the_cause_or_the_way_out():
    with pytest.raises(ValueError, match="indices has lists nested over 64 deep"):
        strew.gather([1], nested(5000))
    with pytest.raises(MemoryError, match=r"indices needs 7\.3 TiB"):
        strew.gather([1], range(10**12))
    with pytest.raises(TypeError, match=r"use strew\.Sparse\.from_scipy"):
        strew.gather(scipy.sparse.dok_array(np.eye(2)), IDS)
    with pytest.raises(TypeError, match=r"To turn strings into ids, use strew\.unique"):
        strew.segment_reduce(ONES, ["a", "b"])


@pytest.mark.parametrize("x", [range(5, -4, -3), range(2**63, 2**63 + 2), range(0)])
def test_a_range_is_its_list(x):
    got, want = strew.reshape(x, -1), strew.reshape(list(x), -1)
    assert (got.dtype, got.tolist()) == (want.dtype, want.tolist())


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ns]"])
@pytest.mark.parametrize("nat", ["NaT", "nat", b"NaT"])
def test_nat_by_name_takes_the_datas_unit(dtype, nat):
    assert np.isnat(strew.gather(np.zeros(1, dtype), [1], mode="drop", default_value=nat))
