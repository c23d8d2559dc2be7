"""Order within groups: medians, running sums, sorting and the top few."""

import functools

import numpy as np

import strew

from ..peers import ak, numpy_groupies, pd, pl
from .case import Case, draw_ids

K, M = 1_000, 1_000_000


class Table:
    """A column of ids and one of values, as each library holds them. No group is empty."""

    def __init__(self, count, groups, pattern, dtype):
        rng = np.random.default_rng(1)
        self.ids, self.groups = draw_ids(count, groups, pattern), groups
        if pattern == "sorted":
            self.ids = np.sort(np.concatenate([np.arange(groups), self.ids[groups:]]))
        else:
            self.ids[rng.choice(count, groups, replace=False)] = np.arange(groups)
        self.values = rng.normal(10, 20, count).astype(dtype)
        self.is_sorted = pattern == "sorted"
        self.read_bytes = self.ids.nbytes + self.values.nbytes
        self.polars = pl.DataFrame({"id": self.ids, "x": self.values}).with_row_index("row")
        if self.is_sorted:
            self.polars = self.polars.set_sorted("id")
        self.series = pd.Series(self.values)
        self.categories = pd.Categorical.from_codes(self.ids, range(groups))

    def pandas_groups(self):
        return self.series.groupby(self.categories, observed=False)

    def counts(self):
        return np.bincount(self.ids, minlength=self.groups)

    def grouped(self, order):
        """`order`, sorted stably by id. NumPy's fastest way is to sort ids and places together."""
        packed = self.ids[order] << 32 | np.arange(len(order))
        packed.sort()
        return order[packed & 0xFFFFFFFF]

    def numpy_order(self, descending=False):
        return self.grouped(np.argsort(-self.values if descending else self.values))

    def awkward_rows(self):
        """The values as a list for each group, and each one's row in the table, if it moved."""
        if self.is_sorted:
            return ak.unflatten(self.values, self.counts()), None
        order = self.grouped(np.arange(len(self.ids)))
        return ak.unflatten(self.values[order], self.counts()), order


def median(table):
    def with_numpy():
        counts = table.counts()
        starts = counts.cumsum() - counts
        if table.values.dtype == np.float32:  # A float's bits fit beside its id, for one SIMD sort.
            bits = table.values.view(np.int32)
            packed = (table.ids << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))
            packed.sort()
            low, high = (
                packed[starts + n].astype(np.int32) for n in ((counts - 1) // 2, counts // 2)
            )
            low, high = ((x ^ (x >> 31 & 0x7FFFFFFF)).view(np.float32) for x in (low, high))
        else:
            order = table.numpy_order()
            low, high = (table.values[order[starts + n]] for n in ((counts - 1) // 2, counts // 2))
        return (low + high) / 2

    peers = {
        "NumPy": with_numpy,
        "Polars": lambda: table.polars.group_by("id").agg(pl.col("x").median()),
        "pandas": lambda: table.pandas_groups().median(),
    }
    return Case(
        lambda: strew.segment_reduce(table.values, table.ids, table.groups, reduce="median"),
        peers,
        table.read_bytes,
        lambda peer, result: result.sort("id")["x"] if peer == "Polars" else result,
    )


def running_sum(table):
    # Whole numbers, whose sums are exact in any order.
    values = np.sign(table.values - 10)
    frame, series = table.polars.with_columns(x=values), pd.Series(values)
    peers = {
        "Polars": lambda: frame.select(pl.col("x").cum_sum().over("id")).to_series(),
        "pandas": lambda: series.groupby(table.categories, observed=False).cumsum(),
        "numpy_groupies": lambda: numpy_groupies.aggregate_nb(
            table.ids, values, "cumsum", size=table.groups
        ),
    }
    return Case(
        lambda: strew.segment_scan(values, table.ids, table.groups), peers, table.read_bytes
    )


def argsort(table):
    def with_awkward():
        rows, order = table.awkward_rows()
        counts = ak.num(rows).to_numpy()
        places = ak.flatten(ak.argsort(rows) + (counts.cumsum() - counts)).to_numpy()
        return places if order is None else order[places]

    def with_ties_in_order(peer, result):
        """The peers' fastest sorts are not stable, and Polars gives groups in any order."""
        if peer == "Polars, by group":
            result = result.sort("id")["row"].explode()
        order = np.asarray(result)
        ids, values = table.ids[order], table.values[order]
        runs = np.cumsum(np.r_[False, (ids[1:] != ids[:-1]) | (values[1:] != values[:-1])])
        return np.sort(runs << 32 | order) & 0xFFFFFFFF

    frame = table.polars
    peers = {
        "NumPy": table.numpy_order,
        "Polars": lambda: frame.select(pl.arg_sort_by("id", "x")).to_series(),
        "Polars, by group": lambda: frame.group_by("id").agg(pl.col("row").sort_by("x")),
        "Awkward": with_awkward,
    }
    return Case(
        lambda: strew.segment_argsort(table.values, table.ids, table.groups).values,
        peers,
        table.read_bytes,
        with_ties_in_order,
    )


def top_k(table, k=3):
    """The peers give only the values, though strew finds their positions too."""

    def with_numpy():
        counts, order = table.counts()[:, None], table.numpy_order(descending=True)
        places = counts.cumsum()[:, None] - counts + np.arange(k)
        return np.where(np.arange(k) < counts, table.values[order.take(places, mode="clip")], 0)

    def as_matrix(peer, result):
        if peer == "Polars":
            result = ak.from_arrow(result.sort("id")["x"].list.sort(descending=True).to_arrow())
        if peer == "NumPy":
            return result
        return ak.to_numpy(ak.fill_none(ak.pad_none(result, k, clip=True), 0))

    peers = {
        "NumPy": with_numpy,
        "Polars": lambda: table.polars.group_by("id").agg(pl.col("x").top_k(k)),
        "Awkward": lambda: ak.sort(table.awkward_rows()[0], ascending=False, stable=False)[:, :k],
    }
    return Case(
        lambda: strew.segment_top_k(table.values, table.ids, table.groups, k=k).values,
        peers,
        table.read_bytes,
        as_matrix,
        np.nan_to_num,
    )


def _case(job, table):
    return job(Table(*table))


_JOBS = {"median": median, "running sum": running_sum, "argsort": argsort, "top 3": top_k}
_TABLES = {
    "4M in 3k groups": (4 * M, 3 * K, "uniform", np.float64),
    "3M float32 in 600k groups": (3 * M, 600 * K, "uniform", np.float32),
    "3M sorted in 600k groups": (3 * M, 600 * K, "sorted", np.float64),
    "3M in 20k groups, one hot": (3 * M, 20 * K, "hot", np.float64),
}
GROUP_BY = {
    f"{name}, {title}": functools.partial(_case, job, table)
    for name, job in _JOBS.items()
    for title, table in _TABLES.items()
}
