"""Keys as users hold them, and the assembly of sparse matrices."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse

import strew

from .case import Case, draw_ids, draw_values, generator

K, M = 1_000, 1_000_000


def draw_words(count, shortest, longest):
    """Distinct strings. Each ends in its own number, so none is shorter than that."""
    rng = generator()
    lengths = rng.integers(shortest, longest + 1, count).tolist()
    letters = rng.integers(97, 123, count + longest, np.uint8).tobytes().decode()
    words = [
        (letters[n : n + longest] + str(n))[-max(size, len(str(n)) + 1) :]
        for n, size in enumerate(lengths)
    ]
    return pa.array(words)


# How users hold a column of strings, from an Arrow array.
HOLDERS = {
    "Arrow": lambda column: column,
    "pandas": lambda column: pd.Series(column, dtype="string[pyarrow]"),
    "Polars": pl.Series,
    "objects": lambda column: column.to_numpy(zero_copy_only=False),
    "list": lambda column: column.to_pylist(),
}


def _as_factorized(peer, result):
    """As (values, inverse), numbered by first appearance."""
    if peer == "Arrow":
        result = result.indices, result.dictionary
    elif peer == "Polars":
        return pd.factorize(result.cast(pl.String).to_numpy())[::-1]
    return np.asarray(result[1], object), np.asarray(result[0])


def _encode_in_polars(series):
    """With categories of its own, since the shared ones would remember the last run's strings."""
    return series.cast(pl.Categorical(pl.Categories.random()))


def unique_strings(count, distinct, lengths, pattern="uniform", holder="Arrow"):
    column = draw_words(distinct, *lengths).take(draw_ids(count, distinct, pattern))
    x = HOLDERS[holder](column)
    if holder in ("objects", "list"):
        peers = {
            "Arrow": lambda: pa.array(x, pa.string()).dictionary_encode(),
            "pandas": lambda: pd.factorize(np.asarray(x, object)),
            "Polars": lambda: _encode_in_polars(pl.Series(x, dtype=pl.String)),
        }
    else:
        in_pandas, in_polars = HOLDERS["pandas"](column), pl.Series(column)
        peers = {
            "Arrow": column.dictionary_encode,
            "pandas": in_pandas.factorize,
            "Polars": lambda: _encode_in_polars(in_polars),
        }
    return Case(lambda: strew.unique(x), peers, column.nbytes, _as_factorized)


def _as_positions(peer, result):
    if peer == "Polars":
        return result.cast(pl.Int64).fill_null(-1).to_numpy()
    return result.fill_null(-1).to_numpy() if peer == "Arrow" else result


def lookup_strings(count, size, lengths, pattern="uniform", holder="Arrow"):
    """One value in eleven is not in the vocabulary."""
    words = draw_words(size + size // 10, *lengths)
    column, known = words.take(draw_ids(count, len(words), pattern)), words[:size]
    values, vocabulary = HOLDERS[holder](column), HOLDERS[holder](known)
    in_pandas, known_in_pandas = HOLDERS["pandas"](column), HOLDERS["pandas"](known)
    in_polars, known_in_polars = pl.Series(column), pl.Series(known)
    peers = {
        "Arrow": lambda: pc.index_in(column, known),
        "pandas": lambda: pd.Index(known_in_pandas).get_indexer(in_pandas),
        "Polars": lambda: in_polars.cast(pl.Enum(known_in_polars), strict=False).to_physical(),
    }
    read = column.nbytes + known.nbytes
    return Case(lambda: strew.lookup(values, vocabulary), peers, read, _as_positions)


def _categorical(count, distinct, pattern):
    categories = draw_words(distinct, 4, 12).to_pylist()
    return pd.Series(pd.Categorical.from_codes(draw_ids(count, distinct, pattern), categories))


def unique_categorical(count, distinct, pattern="uniform"):
    x = _categorical(count, distinct, pattern)
    return Case(
        lambda: strew.unique(x), {"pandas": x.factorize}, x.array.codes.nbytes, _as_factorized
    )


def lookup_categorical(count, distinct, pattern="uniform"):
    x = _categorical(count, distinct, pattern)
    known, codes = x.array.categories[::-2].to_series(), x.array.codes
    peers = {
        "pandas": lambda: x.array.set_categories(known).codes,
        "NumPy": lambda: pd.Index(known).get_indexer(x.array.categories).take(codes),
    }
    return Case(lambda: strew.lookup(x, known), peers, codes.nbytes)


def unique_voxels(count, side, dtype=np.int32, surface=True):
    """The voxels of a point cloud, which lies on a sphere or fills its cube."""
    rng = generator()
    points = rng.normal(size=(count, 3)) if surface else rng.uniform(-1, 1, (count, 3))
    if surface:
        points /= np.linalg.norm(points, axis=1, keepdims=True)
    x = np.floor(points * (side / 2 - 0.5)).astype(dtype)
    strides, lowest = np.array([side * side, side, 1]), -(side // 2)

    def with_pandas():
        """The user knows the grid, and so need not look for the range."""
        inverse, keys = pd.factorize(x[:, 0] * strides[0] + x[:, 1] * strides[1] + x[:, 2])
        cells = np.unravel_index(keys - lowest * strides.sum(), (side,) * 3)
        return np.stack(cells, axis=1) + lowest, inverse

    return Case(lambda: strew.unique(x, axis=0), {"pandas": with_pandas}, x.nbytes)


def lookup_kept(count, size, strings=False):
    """A batch of ids in a large vocabulary whose table has been built."""
    rng = generator()
    known = rng.permutation(np.unique(rng.integers(0, 2**62, size)))
    if strings:
        known = draw_words(size, 4, 20).to_numpy(zero_copy_only=False)
    values = known[draw_ids(count, len(known))]
    vocabulary, index = strew.Vocabulary(known), pd.Index(known, dtype=known.dtype)
    target = pd.Index(values, dtype=known.dtype)
    peers = {"pandas": lambda: index.get_indexer(target)}
    return Case(lambda: strew.lookup(values, vocabulary), peers, values.nbytes)


def mesh(cells, kind):
    """The nodes of each element of a grid of triangles, quadrilaterals or hexahedra."""
    axes = 3 if kind == "hexahedra" else 2
    side = round(cells ** (1 / axes))
    nodes = np.arange((side + 1) ** axes).reshape((side + 1,) * axes)
    corners = [
        nodes[tuple(slice(n, n + side) for n in corner)] for corner in np.ndindex((2,) * axes)
    ]
    elements = np.stack(corners, axis=-1).reshape(-1, 2**axes)
    if kind == "triangles":
        elements = elements[:, [0, 1, 2, 1, 3, 2]].reshape(-1, 3)
    return elements, nodes.size


def _triplets(cells, kind, shuffled=False):
    elements, nodes = mesh(cells, kind)
    if shuffled:  # As a mesher leaves them: neighbours are near each other, in no fixed pattern.
        rng = generator()
        elements = elements[
            np.argsort(np.arange(len(elements)) + rng.normal(0, 200, len(elements)))
        ]
        elements = np.argsort(np.arange(nodes) + rng.normal(0, 200, nodes))[elements]
    size = elements.shape[1]
    rows, columns = elements.repeat(size, axis=1).ravel(), np.tile(elements, size).ravel()
    return rows, columns, draw_values(len(rows), dtype=np.float64), (nodes, nodes)


def assemble(cells, kind, shuffled=False):
    rows, columns, values, shape = _triplets(cells, kind, shuffled)
    indices = np.stack([rows, columns], axis=1)
    entries = scipy.sparse.coo_array((values, (rows.astype("i4"), columns.astype("i4"))), shape)

    def adapt(peer, result):
        return np.stack(result.tocoo().coords, axis=1), result.data

    read = indices.nbytes + values.nbytes
    peers = {"SciPy": entries.tocsr}
    return Case(lambda: strew.sparse_coalesce(indices, values, shape)[:2], peers, read, adapt)


def to_csr(cells):
    rows, columns, values, shape = _triplets(cells, "triangles")
    sparse = strew.sparse_coalesce(np.stack([rows, columns], axis=1), values, shape)

    def parts(matrix):
        return matrix.data, matrix.indices, matrix.indptr

    def with_scipy():
        return parts(scipy.sparse.csr_array((sparse.values, tuple(sparse.indices.T)), shape))

    read = sparse.indices.nbytes + sparse.values.nbytes
    return Case(lambda: parts(sparse.to_scipy().tocsr()), {"SciPy": with_scipy}, read)


EVERYDAY = {
    "unique, 2M Arrow strings, 1k distinct": lambda: unique_strings(2 * M, K, (4, 12)),
    "unique, 1M Arrow strings of 20 to 80 bytes, Zipf of 300k": lambda: unique_strings(
        M, 300 * K, (20, 80), "zipf"
    ),
    "lookup, 2M Arrow strings in 50k": lambda: lookup_strings(2 * M, 50 * K, (4, 20)),
    "unique, 5M categorical, 200 categories": lambda: unique_categorical(5 * M, 200),
    "unique, 2M voxel rows in 256^3": lambda: unique_voxels(2 * M, 256),
    "lookup, 1k ids in a Vocabulary of 1M": lambda: lookup_kept(K, M),
    "sparse_coalesce, 4.5M triplets of a triangle mesh": lambda: assemble(250 * K, "triangles"),
    "Sparse.to_scipy, 1.8M ordered entries on to CSR": lambda: to_csr(250 * K),
}
