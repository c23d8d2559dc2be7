"""What version 0.1.0 pickled still opens. stored.pickle holds one object of each format."""

import pickle
from pathlib import Path

import pytest

import strew

from ..support import assert_same, f32, i64, run_python

STORED = Path(__file__).with_name("stored.pickle")


@pytest.fixture
def stored():
    return pickle.loads(STORED.read_bytes())


def test_a_tensor(stored):
    assert isinstance(stored["Tensor"], strew.Tensor)
    assert stored["Tensor"].backend == "reference"
    assert_same(stored["Tensor"], f32([1, 2]))


def test_segments(stored):
    assert isinstance(stored["Segments"], strew.Segments)
    assert strew.segment_reduce([1, 2, 3], stored["Segments"]).tolist() == [2, 4, 0]


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("Sparse", {"indices": i64([[1]]), "values": i64([5]), "shape": (2,)}),
        ("Ragged", {"values": i64([0, 1, 1]), "row_splits": i64([0, 2, 3])}),
        ("sparse_reshape", {"indices": i64([[1, 1]]), "shape": (2, 2)}),
        (
            "sparse_fill_empty_rows",
            {
                "indices": i64([[0, 0], [1, 0]]),
                "values": i64([7, 4]),
                "empty_row_indicator": [True, False],
                "reverse_index_map": i64([1]),
            },
        ),
    ],
)
def test_a_named_tuple(stored, name, fields):
    assert stored[name]._fields == tuple(fields)
    assert_same(stored[name], tuple(fields.values()))


def test_public_names(stored):
    assert stored["gather"] is strew.gather
    for name in "Sparse", "Ragged", "BackendError":
        assert type(stored[name]) is getattr(strew, name)


def test_they_open_before_strew_is_imported():
    code = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))['Ragged'].to_lists())"
    assert run_python(code, STORED) == "[[0, 1], [1]]"


def test_keys_a_vocabulary_and_top_k():
    stored = pickle.loads(STORED.with_name("stored-d985eaf.pickle").read_bytes())
    assert stored["Segments"].ids.tolist() == [1, -1, 0]
    assert stored["Segments"].keys[0].tolist() == [3.0, 7.0]
    assert strew.lookup(["b"], stored["Vocabulary"]).tolist() == [1]
    for top in stored["TopK"], pickle.loads(STORED.with_name("top_k_v1.pickle").read_bytes()):
        assert (top.values.tolist(), top.indices.tolist()) == ([[9]], [[1]])


def test_a_jax_program_that_takes_segments():
    import jax

    segments = strew.Segments([1, 0, 1], 2)
    program = jax.export.deserialize(
        bytearray(STORED.with_name("segments-d985eaf.jax").read_bytes())
    )
    assert program.call(f32([1, 2, 4]), segments).tolist() == [2, 5]


def test_bins():
    bins = pickle.loads(STORED.with_name("binned_v1.pickle").read_bytes())
    assert (bins.ids.tolist(), bins.shape) == ([0, 3, -1], (2, 2))
    assert [edges.tolist() for edges in bins.edges] == [[0, 1, 2], [0, 5, 10]]


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")
def test_the_classes_that_an_accelerated_model_names():
    """The rest of such a pickle is PyG's."""
    from torch_geometric import nn

    layers = pickle.loads(STORED.with_name("pyg_layers.pickle").read_bytes())
    assert len(layers) == 10
    assert all(layer.stock is getattr(nn, name) for name, layer in layers.items())
