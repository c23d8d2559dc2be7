import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import strew

from ..support import assert_same, i64, raises_exactly

pytestmark = pytest.mark.falls_back_on("webgl")


def test_it_matches_a_pandas_index(backend):
    known = np.random.default_rng(0).permutation(60_000)[:20_000] << 30
    values = np.arange(60_000).reshape(-1, 3) << 30
    expected = pd.Index(known).get_indexer(values.ravel()).reshape(values.shape)
    assert_same(strew.lookup(values, strew.Vocabulary(known)), expected)


def test_one_vocabulary_serves_every_dtype(backend):
    vocabulary = strew.Vocabulary([300, 0.5, np.nan, 44, -0.0, 44])
    for _ in range(2):
        assert_same(strew.lookup(np.uint8([44, 0, 1]), vocabulary), i64([3, 4, -1]))
        assert_same(strew.lookup(np.float32([np.nan, 0.5]), vocabulary), i64([2, 1]))
        assert_same(strew.lookup([300 + 0j, 1j], vocabulary, default_value=9), i64([0, 9]))
        assert_same(strew.lookup([True], vocabulary), i64([-1]))
    with pytest.raises(TypeError, match="can never equal"):
        strew.lookup(["a"], vocabulary)


def test_repeated_calls_tell_vocabularies_apart():
    ids, vocabularies = i64([1, 2]), [strew.Vocabulary([1, 2]), strew.Vocabulary([2, 1])]
    for n in range(200):
        assert strew.lookup(ids, vocabularies[n // 100]).tolist() == [n // 100, 1 - n // 100]


def test_tensors_and_empty_arrays(backend):
    with strew.tidy():
        found = strew.lookup(strew.tensor(i64([5])), strew.Vocabulary(strew.tensor(i64([4, 5]))))
        assert (found.backend, found.numpy().tolist()) == (backend, [1])
    assert_same(strew.lookup(["a"], strew.Vocabulary([])), i64([-1]))
    assert_same(strew.lookup([], strew.Vocabulary(["a"])), i64([]))


def test_objects_that_are_not_strings():
    vocabulary = strew.Vocabulary(np.array(["a", None, "\udcff"], object))
    assert_same(strew.lookup([b"\xff", b"a"], vocabulary), i64([2, 0]))
    assert_same(strew.lookup(np.array([None, "a"]), strew.Vocabulary(["a"])), i64([-1, 0]))


@pytest.mark.parametrize("values", [np.array([4, 5, 4], ">i4"), np.array(["4", "5", "4"], object)])
def test_it_keeps_its_own_read_only_copy(backend, values):
    given = values.copy()
    vocabulary = strew.Vocabulary(given)
    given[:] = given[1]
    assert (len(vocabulary), vocabulary.values.tolist()) == (3, values.tolist())
    with pytest.raises(ValueError, match="WRITEABLE"):
        vocabulary.values.flags.writeable = True
    for same in vocabulary, pickle.loads(pickle.dumps(vocabulary)), copy.deepcopy(vocabulary):
        assert_same(strew.lookup(values, same), i64([0, 1, 0]))


def test_a_pickle_names_a_stable_function():
    assert b"strew._pickles\nvocabulary_v1\n" in pickle.dumps(strew.Vocabulary([1]), 0)


def test_what_it_refuses():
    with pytest.raises(ValueError, match=r"Vocabulary: values has shape \(1, 1\)"):
        strew.Vocabulary([[1]])
    with raises_exactly(ValueError, "Vocabulary: values[1] is null. Fill or remove nulls first."):
        strew.Vocabulary(pd.Categorical(["a", None]))
