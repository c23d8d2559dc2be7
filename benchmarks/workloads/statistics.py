"""Statistics by segment, as users of tables, cubes and matrices ask for them."""

import numpy as np

import strew

from ..peers import ak, in_torch, numbagg, numpy_groupies, pd, pl, scipy, torch
from .case import Case, draw_ids, draw_values, generator


def _column(count, dtype):
    """Reversed, since values drawn from the same seed as the ids would follow them."""
    return draw_values(count, dtype=dtype)[::-1].copy()


def _with_nans(values):
    values[generator().random(values.shape) < 0.1] = np.nan
    return values


def _in_polars(expressions, **columns):
    frame = pl.DataFrame(columns, nan_to_null=True)
    return lambda: frame.group_by("id").agg(expressions)


def _from_frames(segments):
    def adapt(peer, result):
        if peer == "Polars":
            result = result.to_pandas().set_index("id")
        if not isinstance(result, pd.DataFrame | pd.Series):
            return result
        table = pd.DataFrame(result).reindex(range(segments), fill_value=0).to_numpy(float)
        return tuple(table.T)

    return adapt


def one_dimensional(count, segments, reduce, dtype=np.float64, pattern="uniform", nans=False):
    # Every segment has a value, since the peers differ in what an empty one holds.
    ids, values = draw_ids(count, segments, pattern), _column(count, dtype)
    values = _with_nans(values) if nans else values
    ids[:segments], values[:segments] = np.arange(segments), 0.5
    if pattern == "sorted":
        ids.sort()
    name, ddof = "nan" * nans + reduce, {"ddof": 0} if reduce == "std" else {}
    grouped, column = getattr(numbagg, f"group_nan{reduce}"), pd.Series(values)
    peers = {
        "numpy_groupies": lambda: numpy_groupies.aggregate_nb(ids, values, name, segments),
        "numbagg": lambda: grouped(values, ids, num_labels=segments, **ddof),
        "pandas": lambda: column.groupby(ids).agg(reduce.replace("arg", "idx"), **ddof),
    }
    if reduce != "argmax":  # Polars gives positions within the group.
        peers["Polars"] = _in_polars(getattr(pl.col("x"), reduce)(**ddof), id=ids, x=values)
    return Case(
        lambda: strew.segment_reduce(values, ids, segments, reduce=reduce, skip_nan=nans),
        peers,
        ids.nbytes + values.nbytes,
        _from_frames(segments),
    )


def _regions(pixels, segments, pattern):
    """With "patches", neighbouring pixels mostly share a region, as on a map."""
    if pattern == "patches":
        return draw_ids(pixels // 30 + 1, segments).repeat(30)[:pixels]
    return draw_ids(pixels, segments, pattern)


def last_axis(times, pixels, segments, reduce, pattern="uniform"):
    ids, cube = _regions(pixels, segments, pattern), draw_values(times, pixels)
    cube = _with_nans(cube) if reduce == "mean" else cube
    grouped = getattr(numbagg, f"group_nan{reduce}")
    peers = {
        "numbagg": lambda: grouped(cube, ids, axis=-1, num_labels=segments),
        "numpy_groupies": lambda: numpy_groupies.aggregate_nb(
            ids, cube, "nanmean" if reduce == "mean" else reduce, segments, axis=1
        ),
    }
    if reduce == "sum":
        peers["torch"] = in_torch(
            lambda x, i: torch.zeros(times, segments).scatter_add_(1, i.expand_as(x), x), cube, ids
        )
    options = {"reduce": reduce, "axis": 1, "skip_nan": reduce == "mean"}
    return Case(lambda: strew.segment_reduce(cube, ids, segments, **options), peers, cube.nbytes)


def _splits(rows, longest):
    return np.cumsum(np.r_[0, generator().integers(1, longest + 1, rows)])


def matrix_times_vector(rows, longest):
    splits = _splits(rows, longest)
    columns = draw_ids(splits[-1], rows, dtype=np.int32)
    entries, vector = draw_values(splits[-1], dtype=np.float64), draw_values(rows, dtype=np.float64)
    matrix = scipy.sparse.csr_array((entries, columns, splits.astype(np.int32)), (rows, rows))
    by_row = strew.Segments.from_row_splits(splits)
    return Case(
        lambda: strew.sparse_segment_reduce(vector, columns, by_row, weights=entries),
        {"SciPy": lambda: matrix @ vector},
        columns.nbytes + entries.nbytes + vector.nbytes,
    )


def short_rows(rows, longest, reduce):
    """The `Segments` is made in each call. Positions are compared as counted within their row."""
    splits = _splits(rows, longest)
    values = draw_values(splits[-1])
    layout = ak.contents.ListOffsetArray(ak.index.Index(splits), ak.contents.NumpyArray(values))
    ragged, column = ak.Array(layout), pl.Series(ak.to_arrow(layout, extensionarray=False))
    peers = {
        "Awkward": lambda: getattr(ak, reduce)(ragged, axis=1),
        "Polars": column.list.sum if reduce == "sum" else column.list.arg_max,
    }
    if reduce == "sum":
        peers["NumPy"] = lambda: np.add.reduceat(values, splits[:-1])
    return Case(
        lambda: strew.segment_reduce(values, strew.Segments.from_row_splits(splits), reduce=reduce),
        peers,
        values.nbytes + splits.nbytes,
        lambda peer, result: np.asarray(result) + (splits[:-1] if reduce == "argmax" else 0),
    )


SIX = "sum", "mean", "min", "max", "std", "count"


def six_statistics(count, segments, pattern="uniform"):
    ids, values = draw_ids(count, segments, pattern), _column(count, np.float64)
    ids[: 2 * segments] = np.arange(2 * segments) // 2
    column, aggregate = pd.Series(values), numpy_groupies.aggregate_nb
    grouped = [getattr(numbagg, f"group_nan{name}") for name in SIX]
    return Case(
        lambda: strew.segment_reduce(values, ids, segments, reduce=SIX, ddof=1),
        {
            "Polars": _in_polars(
                [getattr(pl.col("x"), n)().alias(n) for n in SIX], id=ids, x=values
            ),
            "pandas": lambda: column.groupby(ids).agg(SIX),
            "numbagg": lambda: tuple(f(values, ids, num_labels=segments) for f in grouped),
            "numpy_groupies": lambda: tuple(
                aggregate(
                    ids,
                    values,
                    name.replace("count", "len"),
                    segments,
                    **({"ddof": 1} if name in ("var", "std") else {}),
                )
                for name in SIX
            ),
        },
        ids.nbytes + values.nbytes,
        _from_frames(segments),
    )


def weighted_cube(times, latitudes, longitudes, segments):
    """Means over regions by area, of a cube with gaps."""
    regions = _regions(latitudes * longitudes, segments, "patches").reshape(latitudes, longitudes)
    cube = _with_nans(draw_values(times, latitudes, longitudes))
    areas = np.cos(np.linspace(-1.5, 1.5, latitudes, dtype="f4")).repeat(longitudes)
    ids, flat = regions.ravel(), cube.reshape(times, -1)
    matrix = scipy.sparse.csr_array((areas, (np.arange(len(ids)), ids)))
    options = {"axis": 1, "weights": areas.reshape(regions.shape), "skip_nan": True}

    def total(x):
        return numbagg.group_nansum(x, ids, axis=-1, num_labels=segments)

    return Case(
        lambda: strew.segment_reduce(cube, regions, segments, reduce="mean", **options),
        {
            "numbagg": lambda: total(flat * areas) / total((flat == flat) * areas),
            "SciPy": lambda: (np.fmax(flat, 0) @ matrix) / ((flat == flat).astype("f4") @ matrix),
        },
        cube.nbytes,
    )


def from_keys(count, kind, distinct):
    """A whole group-by: from key columns to each group's sorted keys and its mean."""
    codes, values = draw_ids(count, distinct), draw_values(count, dtype=np.float64)
    if kind == "string":
        keys = {"name": pl.Series([f"customer {n}" for n in range(distinct)]).gather(codes)}
    else:
        keys = {"year": codes % 40 + 1980, "shop": codes // 40 * 7}
    frame = pl.DataFrame({**keys, "x": values})
    table, names = frame.to_pandas(), list(keys)
    columns = [table[name] for name in names]

    def ours():
        groups = strew.Segments.from_keys(*columns)
        return strew.segment_reduce(values, groups, reduce="mean")

    return Case(
        ours,
        {
            "Polars": lambda: frame.group_by(names).agg(pl.col("x").mean()).sort(names)["x"],
            "pandas": lambda: table.groupby(names).x.mean(),
        },
        frame.estimated_size(),
    )


def reassembly(side):
    """The entries of a square mesh's stiffness matrix, added into a pattern that is kept."""
    corners = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).reshape(-1, 1)
    nodes = corners + np.array([0, 1, side + 1, side + 2])
    pattern = strew.Segments.from_keys(nodes.repeat(4, 1).ravel(), np.tile(nodes, 4).ravel())
    ids, entries = np.array(pattern.ids), draw_values(nodes.size * 4, dtype=np.float64)
    return Case(
        lambda: strew.segment_reduce(entries, pattern),
        {"NumPy": lambda: np.bincount(ids, entries, pattern.num_segments)},
        ids.nbytes // 2 + entries.nbytes,
    )
