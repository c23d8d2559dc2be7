"""For each op, a function that draws one call."""

import numpy as np

import strew
from strew._base.dtypes import native

from ..support import FLOATS, INTEGERS, NUMBERS
from .draw import COUNTS, MODES, REDUCTIONS, Call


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


def scatter_update(draw):
    call = scatter_nd(draw)
    options, updates = call.options, call.arrays["updates"]
    x = draw.values(options["shape"], options["dtype"] or native(updates.dtype))
    options = {"reduce": options["reduce"], "mode": options["mode"], "include_self": draw.chance(2)}
    return Call("scatter_update", {"x": x} | call.arrays, options, takes_out=True)


def scatter_along_axis(draw):
    before, (size,), after = draw.small_shape(), draw.dims(1), draw.small_shape()
    reduce, dtype = draw.reduction()
    shape = (*before, draw.pick(0, 1, 2, 9, 130), *after)
    narrow = tuple(1 if draw.chance(6) else size for size in shape)
    arrays = {
        "x": draw.values((*before, min(size, 100), *after), dtype),
        "indices": draw.ids(narrow, min(size, 100)),
        "updates": draw.values(draw.pick(narrow, narrow, (), narrow[-1:]), dtype),
    }
    options = {"axis": len(before), "reduce": reduce, "mode": draw.pick(*MODES)}
    return Call("scatter_along_axis", arrays, options | {"include_self": draw.chance(2)}, True)


def _gather_options(draw, batch, dtype):
    return {
        "batch_dims": len(batch),
        "mode": draw.pick(*MODES),
        "default_value": draw.default(dtype),
    }


def gather(draw):
    batch, outer, dims = draw.small_shape(1), draw.small_shape(1), draw.dims(1)
    count, piece = draw.count_and_piece(dims[0] * 25)
    count, dtype = count if len(piece) == 0 else min(count, 65), draw.dtype()
    arrays = {
        "x": draw.values(batch + outer + dims + piece, dtype),
        "indices": draw.ids(batch + draw.pick((), (count,), (count,), (2, count)), dims[0]),
    }
    options = _gather_options(draw, batch, dtype) | {"axis": len(batch + outer)}
    return Call("gather", arrays, options, takes_out=True)


def gather_nd(draw):
    batch, dims, dtype = draw.small_shape(1), draw.dims(draw.pick(1, 2, 3, 0)), draw.dtype()
    count, piece = draw.count_and_piece(np.prod(dims) * 5)
    lead = batch + draw.pick((), (count,), (count,))
    arrays = {
        "x": draw.values(batch + dims + piece, dtype),
        "indices": draw.coordinates(int(np.prod(lead)), dims).reshape(*lead, len(dims)),
    }
    return Call("gather_nd", arrays, _gather_options(draw, batch, dtype), takes_out=True)


def _with_ids(draw, call, shape, segments):
    """Adds segment ids: an array, with or without their number, or a Segments."""
    style = draw.pick("array", "array", "count them", "grouped")
    mode = call.options.get("mode", "raise")
    ids = draw.ids(
        shape, segments, bad=style == "array" or (style == "grouped" and mode != "raise")
    )
    if style == "grouped" and segments:
        call.options["segment_ids"] = strew.Segments(ids, segments, mode=mode)
    else:
        call.arrays["segment_ids"] = ids
        call.options["num_segments"] = None if style == "count them" else segments
    return call


def segment_reduce(draw):
    (segments,), outer = draw.dims(1), draw.small_shape(1) if draw.chance(3) else ()
    count, piece = draw.count_and_piece(segments)
    lead = (count // 3, 3) if count % 3 == 0 and draw.chance(2) else (count,)
    reduce, dtype = draw.reduction(
        "count", "argmin", "argmax", "var", "std", "logsumexp", "any", "all"
    )
    options = {
        "reduce": reduce,
        "axis": len(outer),
        "default_value": draw.pick(None, None, 1),
        "skip_nan": draw.chance(4),
        "ddof": draw.pick(0, 1, 2.5),
        "mode": draw.pick(*MODES),
        "dtype": draw.pick(*NUMBERS) if draw.chance(6) else None,
    }
    call = Call("segment_reduce", {"data": draw.values(outer + lead + piece, dtype)}, options, True)
    return _with_ids(draw, call, lead, segments)


def segment_statistics(draw):
    """`segment_reduce` with weights, several reductions, times, or many outer slices."""
    (segments,), outer = draw.dims(1), draw.pick((), (), (2,), (8,), (3, 7))
    count, piece = draw.count_and_piece(segments)
    if outer and (draw.chance(2) or max(count, segments) * np.prod(piece) > 7000):
        piece = ()
    weighted, names = draw.chance(2), [*REDUCTIONS, "count", "argmin", "argmax", "logsumexp"]
    names = ["sum", "mean", "var", "std", *([] if weighted else names)]
    reduce = tuple(draw.pick(*names) for _ in range(draw.pick(1, 2, 5)))
    arrays = {"data": draw.values((*outer, count, *piece), draw.dtype())}
    if weighted:
        shape = arrays["data"].shape if draw.chance(2) else (count,)
        arrays["weights"] = draw.values(shape, draw.dtype(NUMBERS[:-2]))
    options = {
        "reduce": reduce[0] if draw.chance(2) else reduce,
        "axis": len(outer),
        "default_value": draw.pick(None, None, 1),
        "skip_nan": draw.chance(2),
        "ddof": draw.pick(0, 1),
        "mode": draw.pick(*MODES),
    }
    return _with_ids(draw, Call("segment_reduce", arrays, options), (count,), segments)


def segment_softmax(draw):
    (segments,) = draw.dims(1)
    count, piece = draw.count_and_piece(segments)
    outer = draw.small_shape(1) if draw.chance(3) else ()
    data = draw.values((*outer, count, *piece), draw.dtype([*FLOATS, *NUMBERS]))
    options = {"log": draw.chance(3), "axis": len(outer), "mode": draw.pick(*MODES)}
    call = Call("segment_softmax", {"data": data}, options)
    return _with_ids(draw, call, (count,), segments)


def _in_segments(draw):
    """The number of segments, the axes before the ids', the ids' shape, and data with ties."""
    (segments,), outer = draw.dims(1), draw.small_shape(1) if draw.chance(3) else ()
    count, piece = draw.count_and_piece(segments * 5)
    lead = (count // 3, 3) if count % 3 == 0 and draw.chance(2) else (count,)
    shape, dtype = outer + lead + piece, draw.dtype()
    if draw.chance(2):
        return segments, outer, lead, draw.values(shape, dtype)
    return segments, outer, lead, _repeating(draw, int(np.prod(shape)), (), dtype).reshape(shape)


def segment_scan(draw):
    segments, outer, lead, data = _in_segments(draw)
    options = {name: draw.chance(3) for name in ("exclusive", "reverse", "skip_nan")}
    options["reduce"] = draw.pick("sum", "prod", "min", "max", "count", "last")
    options |= {
        "axis": len(outer),
        "mode": draw.pick(*MODES),
        "default_value": draw.pick(None, 1, 1),
    }
    return _with_ids(draw, Call("segment_scan", {"data": data}, options), lead, segments)


def segment_windows(draw):
    segments, outer, lead, data = _in_segments(draw)
    op = draw.pick("segment_rolling", "segment_rolling", "segment_shift", "segment_scan")
    arrays, options = {"data": data}, {"axis": len(outer), "mode": draw.pick(*MODES)}
    options["default_value"] = draw.pick(None, 1, 1)
    if op == "segment_shift":
        options["periods"] = draw.pick(1, -1, 0, 2, -3, 2**70)
    elif op == "segment_scan":
        options |= {"reduce": draw.pick("sum", "mean"), "decay": draw.pick(None, 0, 0.5, 1)}
        options |= {name: draw.chance(3) for name in ("exclusive", "reverse", "skip_nan")}
    else:
        options["reduce"] = draw.pick("sum", "mean", "min", "max", "count", "var", "std")
        options |= {"window": draw.pick(1, 3, 130, 999), "min_count": draw.pick(0, 1, 2)}
        options["skip_nan"] = draw.chance(2)
        if draw.chance(3):
            steps = draw.rng.integers(-draw.chance(9), 3, lead).cumsum().reshape(lead)
            arrays["by"] = steps.astype(draw.pick("i4", "f8"))
    return _with_ids(draw, Call(op, arrays, options), lead, segments)


def segment_rank(draw):
    options = {
        "ties": draw.pick("average", "min", "max", "first", "dense"),
        "descending": draw.chance(2),
    }
    return _sorting(draw, "segment_rank", draw.dtype(), options)


def order_statistics(draw):
    segments, outer, lead, data = _in_segments(draw)
    options = {
        "reduce": (reduce := draw.pick("median", "quantile", "nunique", "most_frequent")),
        "q": draw.pick(0, 0.1, 1 / 3, 0.5, 0.999, 1) if reduce == "quantile" else None,
        "axis": len(outer),
        "default_value": draw.pick(None, None, 1),
        "skip_nan": draw.chance(2),
        "mode": draw.pick(*MODES),
        "dtype": draw.pick(*NUMBERS) if draw.chance(6) else None,
    }
    return _with_ids(draw, Call("segment_reduce", {"data": data}, options, True), lead, segments)


def _sorting(draw, op, dtype, options):
    segments, count = draw.pick(0, 1, 2, 5, 100, 500, 5000), draw.pick(*COUNTS)
    data = _repeating(draw, count, (), dtype) if draw.chance(2) else draw.values((count,), dtype)
    call = Call(op, {"data": data}, options | {"mode": draw.pick(*MODES)})
    return _with_ids(draw, call, (count,), segments)


def segment_argsort(draw):
    return _sorting(draw, "segment_argsort", draw.dtype(), {"descending": draw.chance(2)})


def segment_top_k(draw):
    dtype, k = draw.dtype(), draw.pick(0, 1, 2, 3, 9, 40)
    options = {"k": k, "largest": draw.chance(2), "default_value": draw.default(dtype)}
    return _sorting(draw, "segment_top_k", dtype, options)


def from_segment_ids(draw):
    (segments,), (count, piece) = draw.dims(1), draw.count_and_piece()
    arrays = {"values": draw.values((count, *piece), draw.dtype())}
    call = Call("Ragged.from_segment_ids", arrays, {"mode": draw.pick(*MODES)})
    return _with_ids(draw, call, (count,), segments)


def sparse_segment_reduce(draw):
    (rows,), (segments,) = draw.dims(1), draw.dims(1)
    count, piece = draw.count_and_piece(max(rows, segments))
    reduce, dtype = draw.reduction("sqrtn", "sum", "mean")
    arrays = {"data": draw.values((rows, *piece), dtype), "indices": draw.ids((count,), rows)}
    if draw.chance(2):
        real = dtype.kind == "c" and reduce in ("mean", "sqrtn")
        shape = (count, *piece[:1]) if draw.chance(2) else (count,)
        arrays["weights"] = draw.values(shape, np.dtype("f4") if real else dtype)
    options = {"reduce": reduce, "default_value": draw.default(dtype), "mode": draw.pick(*MODES)}
    return _with_ids(draw, Call("sparse_segment_reduce", arrays, options, True), (count,), segments)


def gather_dot(draw):
    (rows,), (others,) = draw.dims(1), draw.dims(1)
    count, piece = draw.count_and_piece(max(rows, others))
    dtypes = [draw.pick(*[x for x in NUMBERS if x.kind != "c"]) for _ in range(2)]
    a, b = dtypes if draw.chance(4) else dtypes[:1] * 2
    arrays = {"a": draw.values((rows, *(piece or (5,))), a), "a_indices": draw.ids((count,), rows)}
    arrays |= {
        "b": draw.values((others, *(piece or (5,))), b),
        "b_indices": draw.ids((count,), others),
    }
    return Call("gather_dot", arrays, {"mode": draw.pick(*MODES)})


def _entries(draw):
    """Coordinates in a shape that is sometimes far too large to be dense."""
    dims = draw.dims(draw.pick(1, 2, 2, 3))
    count = draw.count_and_piece()[0]
    indices = draw.coordinates(count, dims)
    if draw.chance(3):
        stretch = draw.pick(1000, 2**20 + 1, 2**40)
        indices = indices.astype(np.int64) % 3001 * stretch
        dims = tuple(size * stretch for size in dims)
    return draw.layout(indices), dims


def sparse_reshape(draw):
    indices, dims = _entries(draw)
    new = draw.pick((-1,), dims[::-1], (1, -1, dims[0]), (2, -1))
    return Call("sparse_reshape", {"indices": indices}, {"shape": dims, "new_shape": new})


def sparse_coalesce(draw):
    (indices, dims), (reduce, dtype) = _entries(draw), draw.reduction("raise")
    arrays = {
        "indices": indices,
        "values": draw.values(() if draw.chance(9) else indices.shape[:1], dtype),
    }
    return Call("sparse_coalesce", arrays, {"shape": dims, "reduce": reduce})


def assemble(draw):
    """Entries of a matrix that has more of them than rows or columns."""
    count, dims = draw.pick(300, 1100, 9000), (draw.pick(1, 7, 290), draw.pick(1, 9, 290))
    indices = draw.rng.integers(0, dims, (count, 2)).astype(draw.pick("i8", "i4", "u8", "u2"))
    indices[-1, draw.pick(0, 1)] += 290 * draw.chance(9)
    arrays = {"indices": draw.layout(indices), "values": draw.values((count,), draw.reduction()[1])}
    return Call("sparse_coalesce", arrays, {"shape": dims, "reduce": "sum"})


def _repeating(draw, count, piece, dtype):
    """Rows drawn from a smaller set of them."""
    distinct = draw.values((draw.pick(1, 3, 40, count + 1), *piece), dtype)
    return draw.layout(distinct.take(draw.rng.integers(0, len(distinct), count), 0))


def dense_to_sparse(draw):
    shape = draw.small_shape() + draw.pick((), (1,), (70,), (600,)) + draw.small_shape(1)
    x = _repeating(draw, int(np.prod(shape)), (), draw.dtype()).reshape(shape)
    default = x.flat[0] if x.size and draw.chance(2) else None
    return Call("dense_to_sparse", {"x": x}, {"default_value": default})


def unique(draw):
    count, piece = draw.pick(*COUNTS), draw.small_shape() if draw.chance(2) else ()
    axis = draw.random.randint(0, len(piece))
    x = np.moveaxis(_repeating(draw, count, piece, draw.dtype()), 0, axis)
    options = {"axis": axis, "return_index": draw.chance(2), "return_counts": draw.chance(2)}
    return Call("unique", {"x": x}, options)


def lookup(draw):
    count, dtype = draw.pick(*COUNTS), draw.dtype()
    pool = _repeating(draw, count + draw.pick(*COUNTS), (), dtype)
    vocabulary = draw.values((40,), draw.dtype()) if draw.chance(4) else pool[count:]
    arrays = {
        "values": pool[:count].reshape(draw.pick((-1,), (count, 1))),
        "vocabulary": vocabulary,
    }
    return Call("lookup", arrays, {"default_value": draw.pick(-1, 2**40)})


def _words(draw, count):
    """Strings that differ in one place, around the sizes at which the kernels change course."""
    sizes = draw.rng.integers(0, draw.pick(3, 18, 70), draw.pick(1, 40, count + 1))
    pool = ["a" * int(draw.rng.integers(size + 1)) + draw.pick("b", "é", "") for size in sizes]
    words = [pool[n].ljust(sizes[n], "a") for n in draw.rng.integers(0, len(pool), count)]
    if draw.chance(4):
        return np.array([word.encode() for word in words], draw.pick("S", "O"))
    return np.array(words, draw.pick("U", "O", "T"))


def unique_strings(draw):
    return Call("unique", {"x": _words(draw, draw.pick(*COUNTS))}, {"return_counts": True})


def lookup_strings(draw):
    arrays = {name: _words(draw, draw.pick(*COUNTS)) for name in ("values", "vocabulary")}
    return Call("lookup", arrays, {"default_value": draw.pick(-1, 2**40)})


def lookup_in_vocabulary(draw):
    call = draw.pick(lookup, lookup_strings)(draw)
    call.options["vocabulary"] = strew.Vocabulary(call.arrays.pop("vocabulary"))
    return call


def _splits(draw, total):
    inner = draw.rng.integers(0, total + 1, draw.pick(0, 1, 4, 30, 700))
    splits = np.concatenate([[0], np.sort(inner), [total + draw.chance(30)]])
    return splits.astype(draw.pick("i8", "i4", "u8", "u2"))


def ragged_to_dense(draw):
    count, piece, dtype = draw.pick(*COUNTS[:12]), draw.small_shape(), draw.dtype()
    arrays = {"values": draw.values((count, *piece), dtype), "row_splits": _splits(draw, count)}
    options, rank = {"default_value": draw.default(dtype)}, 2 + len(piece)
    if draw.chance(3):
        inner = arrays.pop("row_splits")
        options["row_splits"], rank = (
            [_splits(draw, len(inner) - 1)[:: draw.pick(1, 1, 1, 1, -1)], inner],
            rank + 1,
        )
    if draw.chance(2):
        options["shape"] = [draw.pick(-1, -1, -1, 0, 1, 3, 6) for _ in range(rank)]
    if draw.chance(3):
        options["side"] = "left"
    return Call("ragged_to_dense", arrays, options)


def ragged_gather(draw):
    count = draw.pick(*COUNTS[:11])
    splits = _splits(draw, count)
    arrays = {
        "values": draw.values((count, *draw.small_shape()), draw.dtype()),
        "row_splits": splits,
        "indices": draw.ids((draw.pick(*COUNTS[:12]),), len(splits) - 1),
    }
    return Call("ragged_gather", arrays)


def ragged_range(draw):
    rows, dtype = draw.pick(*COUNTS[:12]), draw.dtype([*INTEGERS, *FLOATS])
    starts, limits = (draw.rng.random((2, rows)) * 100).astype(dtype)
    steps = (
        [1, 3, 7]
        + [-1, -4] * (dtype.kind != "u")
        + [0.3] * (dtype in FLOATS)
        + [0] * draw.chance(9)
    )
    deltas = draw.rng.choice(steps, draw.pick((), (rows,))).astype(dtype)
    return Call("ragged_range", {"starts": starts, "limits": limits, "deltas": np.asarray(deltas)})


def multi_hot(draw):
    count, depth = draw.pick(*COUNTS), draw.pick(0, 1, 3, 17, 100)
    arrays = {"values": draw.ids((count,), depth), "row_splits": _splits(draw, count)}
    return Call(
        "multi_hot",
        arrays,
        {"depth": depth, "dtype": draw.dtype(NUMBERS), "mode": draw.pick(*MODES)},
    )


def bincount(draw):
    (size,), shape = draw.dims(1), (*draw.small_shape(1), draw.pick(*COUNTS))
    given = not draw.chance(3)
    arrays, options = {"x": draw.ids(shape, size, bad=given)}, {"size": size if given else None}
    if draw.chance(2):
        arrays["weights"] = draw.values(shape, draw.dtype(NUMBERS))
    else:
        options["binary"] = draw.chance(3)
    return Call("bincount", arrays, options | {"mode": draw.pick(*MODES)})


CALLS = [
    segment_windows,
    segment_rank,
    gather_dot,
    *(scatter_nd, sparse_to_dense, one_hot, sparse_fill_empty_rows, reshape),
    *(scatter_update, scatter_along_axis, gather, gather_nd),
    *(segment_reduce, segment_statistics, segment_softmax, sparse_segment_reduce),
    *(segment_scan, order_statistics, segment_argsort, segment_top_k, from_segment_ids),
    *(sparse_reshape, sparse_coalesce, dense_to_sparse, unique, lookup),
    *(assemble, unique_strings, lookup_strings, lookup_in_vocabulary),
    *(ragged_to_dense, ragged_gather, ragged_range, multi_hot, bincount),
]
