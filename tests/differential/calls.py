"""For each op, a function that draws one call."""

import numpy as np

from ..support import NUMBERS
from .draw import MODES, Call


def scatter_nd(draw):
    dims = draw.dims(draw.pick(1, 1, 2, 3, 4, 0))
    count, piece = draw.count_and_piece(np.prod(dims))
    reduce, dtype = draw.reduction()
    lead = (count // 3, 3) if count % 3 == 0 and draw.chance(2) else (count,)
    indices = draw.layout(draw.coordinates(count, dims).reshape(*lead, len(dims)))
    updates = draw.values(() if draw.chance(6) else lead + piece, dtype)
    cast = draw.pick(*NUMBERS) if draw.chance(5) else None
    options = {
        "shape": dims + piece,
        "reduce": reduce,
        "default_value": draw.default(dtype if cast is None else cast),
        "mode": draw.pick(*MODES),
        "dtype": cast,
    }
    return Call("scatter_nd", {"indices": indices, "updates": updates}, options, takes_out=True)


def sparse_to_dense(draw):
    dims = draw.dims(draw.pick(1, 2, 2, 3))
    count, _ = draw.count_and_piece()
    reduce, dtype = draw.reduction("raise", "last")
    arrays = {
        "indices": draw.layout(draw.coordinates(count, dims)),
        "values": draw.values(() if draw.chance(6) else (count,), dtype),
    }
    options = {"shape": dims, "default_value": draw.default(dtype), "reduce": reduce}
    return Call("sparse_to_dense", arrays, options | {"mode": draw.pick(*MODES)}, takes_out=True)


def one_hot(draw):
    shape = draw.small_shape(3) if draw.chance(2) else (draw.count_and_piece()[0], draw.pick(1, 3))
    depth, dtype = draw.pick(0, 1, 2, 3, 4, 10, 37), draw.dtype()
    options = {
        "depth": depth,
        "on_value": draw.values((), dtype)[()],
        "off_value": draw.values((), dtype)[()],
        "axis": draw.random.randint(-len(shape) - 1, len(shape)),
        "mode": draw.pick(*MODES),
    }
    return Call("one_hot", {"indices": draw.ids(shape, depth)}, options, takes_out=True)


def sparse_fill_empty_rows(draw):
    dims = draw.dims(1) + draw.dims(draw.pick(1, 1, 0, 2))
    count, dtype = draw.count_and_piece()[0], draw.dtype()
    arrays = {
        "indices": draw.layout(draw.coordinates(count, dims)),
        "values": draw.values((count,), dtype),
    }
    options = {"shape": dims, "default_value": draw.default(dtype)}
    return Call("sparse_fill_empty_rows", arrays, options)


def reshape(draw):
    shape = draw.small_shape(4)
    new = [*draw.rng.permutation(shape).astype(int)][: draw.pick(0, 1, 2, 3)]
    new.insert(draw.random.randint(0, len(new)), -1)
    return Call("reshape", {"x": draw.values(shape, draw.dtype())}, {"shape": new})


CALLS = [scatter_nd, sparse_to_dense, one_hot, sparse_fill_empty_rows, reshape]
